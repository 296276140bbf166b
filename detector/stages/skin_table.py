"""A learned table of the colours that faces have, whatever the brightness."""

import numpy as np

from detector.crops import BLACK, NEUTRAL
from detector.kernels import Bytes, Floats, Integers, Mask, kernel
from detector.picture import OCTAVES, Picture, U, V, plane_at
from detector.stages.base import Stage
from detector.windows import W, Windows, X, Y, octave_of

BINS = 64
TOO_DARK, TOO_BRIGHT = BLACK + 4, 230  # colour says nothing outside these levels
BLOCK_OCTAVES = 2  # colour is looked up on blocks of 4x4 pixels of a level
FINEST_OCTAVE = 3
CAST_OCTAVE = 5

# By brightness and chroma: the bin of the one over the other.
_ratios = (np.arange(256) - NEUTRAL) / (np.maximum(np.arange(256)[:, None] - BLACK, 0) + 4)
COLOUR_BIN = np.clip(np.rint(BINS * (_ratios + 0.5)), 0, BINS - 1).astype(np.uint8)


class SkinTable(Stage, tag="skin_table"):
    uses_skin = True

    is_skin: np.ndarray  # (BINS, BINS), by U and V
    least_blocks: int  # of the 4x4 under a window
    least_spread: float  # of a picture's colours, in bins; below it the picture is grey or infrared
    greatest_cast: float  # of its mean colour from grey, in bins; above it the light is coloured

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        blocks = picture.derived("skin blocks", lambda: self._blocks(picture))
        if blocks is None:
            return windows
        return windows[_on_skin(blocks, picture.layout, windows, self.least_blocks)]

    def _blocks(self, picture: Picture) -> Bytes | None:
        """None where the table steps aside."""
        cast, spread = _colour_cast(picture.pixels, picture.layout, COLOUR_BIN)
        if spread < self.least_spread or cast > self.greatest_cast:
            return None
        return _skin_blocks(picture.pixels, picture.layout, COLOUR_BIN, self.is_skin)


@kernel
def _colour_cast(pixels: Bytes, layout: Integers, bins: Bytes) -> tuple[float, float]:
    """How far a picture's mean colour is from grey, and how far its colours are from that mean."""
    y = plane_at(pixels, layout, 0, CAST_OCTAVE).ravel()
    cast = variance = 0.0
    for channel in (U, V):
        chroma = plane_at(pixels, layout, channel, CAST_OCTAVE).ravel()
        total = squares = 0.0
        for i in range(len(y)):
            colour = bins[y[i], chroma[i]] - BINS / 2
            total, squares = total + colour, squares + colour * colour
        cast += (total / len(y)) ** 2
        variance += squares / len(y) - (total / len(y)) ** 2
    return np.sqrt(cast), np.sqrt(max(variance, 0.0))


@kernel
def _skin_blocks(pixels: Bytes, layout: Integers, bins: Bytes, is_skin: Mask) -> Bytes:
    """1 for each pixel that may be skin, in every octave from the finest, end to end."""
    y_at, u_at, v_at = layout[:, FINEST_OCTAVE, 0]
    blocks = np.empty(layout[U, 1, 0] - y_at, np.uint8)
    y, u, v = pixels[y_at:], pixels[u_at:], pixels[v_at:]
    for i in range(len(blocks)):
        unknown = (y[i] < TOO_DARK) | (y[i] > TOO_BRIGHT)
        blocks[i] = unknown | is_skin[bins[y[i], u[i]], bins[y[i], v[i]]]
    return blocks


@kernel
def _on_skin(blocks: Bytes, layout: Integers, windows: Floats, least_blocks: int) -> Mask:
    keep = np.empty(len(windows), np.bool_)
    for i in range(len(windows)):
        octave = min(max(octave_of(windows[i]) + BLOCK_OCTAVES, FINEST_OCTAVE), OCTAVES - 1)
        start = layout[0, octave, 0] - layout[0, FINEST_OCTAVE, 0]
        height, width = layout[0, octave, 1], layout[0, octave, 2]
        left = int((windows[i, X] + windows[i, W] / 2) / (1 << octave) + 0.5) - 2
        top = int((windows[i, Y] + windows[i, W] / 2) / (1 << octave) + 0.5) - 2
        count = 0
        for row in range(max(top, 0), min(top + 4, height)):
            for column in range(max(left, 0), min(left + 4, width)):
                count += blocks[np.uint64(start + row * width + column)]
        keep[i] = count >= least_blocks
    return keep
