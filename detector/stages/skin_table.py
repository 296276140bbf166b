"""A learned table of the colours that faces have, whatever the brightness."""

import numpy as np

from detector.crops import BLACK, NEUTRAL
from detector.kernels import Bytes, Floats, Integers, Mask, kernel
from detector.picture import OCTAVES, Picture, U, V, plane_at
from detector.stages.base import Stage
from detector.windows import W, Windows, X, Y, octave_of

BINS = 64
BINS_PER_UNIT = 64  # of chroma over brightness
TOO_DARK = BLACK + 6  # colour says nothing below this level
TOO_BRIGHT = 228  # nor above this one
BLOCK_OCTAVES = 2  # colour is looked up on blocks of 4x4 pixels of a level
CAST_OCTAVE = 4


class SkinTable(Stage, tag="skin_table"):
    uses_skin = True

    is_skin: np.ndarray  # (BINS, BINS), by U and V
    least_blocks: int  # of the 4x4 under a window
    least_spread: float  # of a picture's colours, in bins; below it the picture is grey or infrared
    greatest_cast: float  # of its mean colour from grey, in bins; above it the light is coloured

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        if not picture.derived("colour is telling", lambda: self._can_judge(picture)):
            return windows
        keep = _on_skin(picture.pixels, picture.layout, windows, self.is_skin, self.least_blocks)
        return windows[keep]

    def _can_judge(self, picture: Picture) -> bool:
        cast, spread = colour_cast(picture.pixels, picture.layout)
        return spread >= self.least_spread and cast <= self.greatest_cast


@kernel
def colour_bin(y: int, chroma: int) -> int:
    ratio = (np.int64(chroma) - NEUTRAL) / (max(np.int64(y) - BLACK, 0) + 4)
    return int(min(max(ratio * BINS_PER_UNIT + BINS / 2 + 0.5, 0), BINS - 1))


@kernel
def colour_cast(pixels: Bytes, layout: Integers) -> tuple[float, float]:
    """How far a picture's mean colour is from grey, and how far its colours are from that mean."""
    y = plane_at(pixels, layout, 0, CAST_OCTAVE).ravel()
    cast = variance = 0.0
    for channel in (U, V):
        chroma = plane_at(pixels, layout, channel, CAST_OCTAVE).ravel()
        total = squares = 0.0
        for i in range(len(y)):
            colour = colour_bin(y[i], chroma[i]) - BINS // 2
            total, squares = total + colour, squares + colour * colour
        cast += (total / len(y)) ** 2
        variance += squares / len(y) - (total / len(y)) ** 2
    return np.sqrt(cast), np.sqrt(max(variance, 0.0))


@kernel
def _on_skin(
    pixels: Bytes, layout: Integers, windows: Floats, is_skin: Mask, least_blocks: int
) -> Mask:
    keep = np.empty(len(windows), np.bool_)
    for i, window in enumerate(windows):
        octave = min(octave_of(window) + BLOCK_OCTAVES, OCTAVES - 1)
        height, width = layout[0, octave, 1], layout[0, octave, 2]
        left = int((window[X] + window[W] / 2) / (1 << octave) + 0.5) - 2
        top = int((window[Y] + window[W] / 2) / (1 << octave) + 0.5) - 2
        blocks = 0
        for row in range(max(top, 0), min(top + 4, height)):
            for at in range(row * width + max(left, 0), row * width + min(left + 4, width)):
                y = pixels[layout[0, octave, 0] + at]
                u, v = pixels[layout[U, octave, 0] + at], pixels[layout[V, octave, 0] + at]
                blocks += (
                    not TOO_DARK <= y <= TOO_BRIGHT or is_skin[colour_bin(y, u), colour_bin(y, v)]
                )
            if blocks >= least_blocks:
                break
        keep[i] = blocks >= least_blocks
    return keep
