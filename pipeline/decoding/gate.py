"""The change gate: which tiles differ from what the detector already has."""

from dataclasses import dataclass

import cv2
import numpy as np

from detector.kernels import Floats, kernel
from pipeline.areas import ignored_tiles
from pipeline.decoding.cells import CELLS, LEVEL, Cells, U, V
from pipeline.messages import Patch, Polygon
from pipeline.tiles import Planes, TileMask, grid_shape, pack

# A tile has changed when one of its cells is off by this many times the typical tile's worst cell.
NOISE_FACTOR = 4.5
NOISE_MEMORY = 0.95  # a look; an encoder that repeats a picture hides its noise only for a while
# In grey levels: the floor keeps out a clean picture's keyframe pulse, and the ceiling keeps a
# picture that moves all over from passing for noise.
LEAST_THRESHOLD, MOST_THRESHOLD = 4.0, 7.0
CONTRAST_SLACK = 0.04  # encoders are least exact where contrast is high
EXPOSURE_SLACK = 0.25  # exposure does not scale all of a picture alike
HIGHLIGHT_SHARE = 0.85  # of the brightest tile: cells above it may be clipped, and ignore exposure
BLOOM_FACTOR = 2.0  # and their glare spreads as exposure rises
FLAT_THRESHOLD = 20.0  # for a tile that changes all alike, as under a shadow, or only in colour
CLEAR_FACTOR = 1.5  # this far past the threshold, even one tile is no accident of noise

RELIT_EXPOSURE = 1.3  # a whole picture follows a change of exposure by this factor
RELIT_TINT = 6.0  # or of the typical tile's colour by this much, as with a switch to infrared

NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class Change:
    """How a picture differs from what was sent."""

    moved: TileMask
    clear: TileMask  # those of `moved` that are well past the threshold
    stale: TileMask  # differs at all, if only by exposure
    exposure: float  # relative to the last whole picture
    relit: bool


class Gate:
    """Compares pictures of one size with what was last sent, so that slow change adds up."""

    def __init__(
        self, size: tuple[int, int], display_size: tuple[int, int], ignore: tuple[Polygon, ...] = ()
    ) -> None:
        self.size, self.display_size = size, display_size
        self._watched = ~ignored_tiles(ignore, size)
        self._cells = Cells(size)
        self._sent = np.zeros_like(self._cells.values)
        self._sent_exposure = np.ones(grid_shape(size), np.float32)
        self._differences = np.zeros((4, *grid_shape(size)), np.float32)
        self._noise = 0.0
        self._blank = True

    def compare(self, planes: Planes) -> Change:
        """What was sent stays as it is, until `send` is given the result."""
        self._cells.measure(planes)
        now, sent = self._cells.values, self._sent
        if self._blank:
            nothing = np.zeros_like(self._watched)
            return Change(nothing, nothing, nothing, exposure=1.0, relit=True)
        gains = (now[..., LEVEL] + 1) / (sent[..., LEVEL] + 1)
        exposure = self._typical(self._sent_exposure * gains, otherwise=1.0)
        highlight = HIGHLIGHT_SHARE * float(now[..., LEVEL].max())
        _differ(now, sent, exposure / self._sent_exposure, highlight, self._differences)
        pattern, texture, flat, plain = self._differences
        noise = max(self._typical(pattern), NOISE_MEMORY * self._noise)
        self._noise = noise
        threshold = min(max(NOISE_FACTOR * noise, LEAST_THRESHOLD), MOST_THRESHOLD)
        strength = np.maximum((pattern - texture) / threshold, flat) * self._watched
        tint = self._typical(abs(now[..., U] - sent[..., U]) + abs(now[..., V] - sent[..., V]))
        return Change(
            moved=strength > 1,
            clear=strength > CLEAR_FACTOR,
            stale=(plain > threshold) & self._watched,
            exposure=exposure,
            relit=tint > RELIT_TINT or not 1 / RELIT_EXPOSURE < exposure < RELIT_EXPOSURE,
        )

    def send(self, planes: Planes, change: Change, whole: bool = False) -> Patch | None:
        """The patch for the picture last compared, or None if there is nothing to send."""
        whole = whole or change.relit
        if whole:
            chosen = np.ones_like(self._watched)
        elif change.moved.any():
            # With the neighbours that differ a little, so that no seam runs through a face.
            near = cv2.dilate(change.moved.view(np.uint8), NEIGHBOURS).view(np.bool_)
            chosen = change.moved | (near & change.stale)
        else:
            return None
        self._sent[chosen] = self._cells.values[chosen]
        self._sent_exposure[chosen] = 1.0 if whole else change.exposure
        self._blank = False
        tiles = np.flatnonzero(chosen).astype(np.uint32)
        return Patch(
            size=self.size,
            display_size=self.display_size,
            whole=whole,
            relit=change.relit,
            tiles=tiles.tobytes(),
            pixels=pack(planes, tiles).tobytes(),
        )

    def _typical(self, values: Floats, otherwise: float = 0.0) -> float:
        """The median over watched tiles."""
        watched = values[self._watched]
        if not len(watched):
            return otherwise
        watched.partition(len(watched) // 2)
        return float(watched[len(watched) // 2])


@kernel
def _differ(now: Floats, sent: Floats, gains: Floats, highlight: float, out: Floats) -> None:
    """Fills `out` with four measures of each tile, given the change of exposure since it was sent.

    How far the pattern within it has changed, in grey levels; how much its contrast excuses;
    its change as a whole, where 1 is the threshold; and its worst cell, with nothing allowed for.
    """
    left_over = np.empty(CELLS, np.float32)
    for row in range(now.shape[0]):
        for column in range(now.shape[1]):
            new, old, gain = now[row, column], sent[row, column], gains[row, column]
            darkest, brightest, peak, plain = old[0], old[0], new[0], np.float32(0)
            for cell in range(CELLS):
                darkest, brightest = min(darkest, old[cell]), max(brightest, old[cell])
                peak, plain = max(peak, new[cell]), max(plain, abs(new[cell] - old[cell]))
            least, most, slack = gain, gain, EXPOSURE_SLACK * abs(gain - 1)
            if max(brightest, peak) > highlight:
                least, most = min(gain, np.float32(1)), max(gain, np.float32(1))
                slack *= BLOOM_FACTOR
            shift = pattern = np.float32(0)
            for cell in range(CELLS):
                expected = min(max(new[cell], old[cell] * least), old[cell] * most)
                left_over[cell] = new[cell] - expected
                shift += left_over[cell] / np.float32(CELLS)
            for cell in range(CELLS):
                pattern = max(pattern, abs(left_over[cell] - shift))
            colour = max(abs(new[U] - old[U]), abs(new[V] - old[V]))
            out[0, row, column] = pattern
            out[1, row, column] = (CONTRAST_SLACK + slack) * (brightest - darkest)
            out[2, row, column] = max(abs(shift) - slack * old[LEVEL], colour) / FLAT_THRESHOLD
            out[3, row, column] = plain
