"""The change gate: which tiles differ from what the detector already has."""

from dataclasses import dataclass

import numpy as np

from detector.kernels import Floats, Mask, kernel
from pipeline.areas import ignored_tiles
from pipeline.decoding.cells import CELLS, LEVEL, Cells, U, V
from pipeline.messages import Patch, Polygon
from pipeline.tiles import Planes, TileMask, TileNumbers, grid_shape, pack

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

# A tile's measures: how far the pattern within it has changed, in grey levels; how much its
# contrast excuses; its change as a whole, where 1 is the threshold; its worst cell, with nothing
# allowed for; and its change of colour.
PATTERN, TEXTURE, FLAT, PLAIN, TINT = MEASURES = range(5)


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
        self._differences = np.zeros((len(MEASURES), *grid_shape(size)), np.float32)
        self._noise = 0.0
        self._blank = True

    def compare(self, planes: Planes) -> Change:
        """What was sent stays as it is, until `send` is given the result."""
        self._cells.measure(planes)
        now, sent = self._cells.values, self._sent
        if self._blank:
            nothing = np.zeros_like(self._watched)
            return Change(nothing, nothing, nothing, exposure=1.0, relit=True)
        exposures, highlight = _exposures(now, sent, self._sent_exposure)
        exposure = _typical(exposures, self._watched, otherwise=1.0)
        _differ(now, sent, exposure / self._sent_exposure, highlight, self._differences)
        noise, tint = (_typical(self._differences[k], self._watched) for k in (PATTERN, TINT))
        self._noise = max(noise, NOISE_MEMORY * self._noise)
        threshold = min(max(NOISE_FACTOR * self._noise, LEAST_THRESHOLD), MOST_THRESHOLD)
        moved, clear, stale = _judge(self._differences, threshold, self._watched)
        relit = tint > RELIT_TINT or not 1 / RELIT_EXPOSURE < exposure < RELIT_EXPOSURE
        return Change(moved, clear, stale, exposure, relit)

    def send(self, planes: Planes, change: Change, whole: bool = False) -> Patch | None:
        """The patch for the picture last compared, or None if there is nothing to send."""
        whole = whole or change.relit
        tiles = _chosen(change.moved, change.stale, whole)
        if not len(tiles):
            return None
        exposure, self._blank = 1.0 if whole else change.exposure, False
        _keep(tiles, self._cells.values, exposure, self._sent, self._sent_exposure)
        return Patch(
            size=self.size,
            display_size=self.display_size,
            whole=whole,
            relit=change.relit,
            tiles=tiles.tobytes(),
            pixels=pack(planes, tiles).tobytes(),
        )


def _typical(values: Floats, watched: Mask, otherwise: float = 0.0) -> float:
    """The median over watched tiles."""
    kept = values[watched]
    if not len(kept):
        return otherwise
    kept.partition(len(kept) // 2)
    return float(kept[len(kept) // 2])


@kernel
def _exposures(now: Floats, sent: Floats, sent_exposure: Floats) -> tuple[Floats, float]:
    """Each tile's exposure, and the level above which cells may be clipped."""
    exposures, brightest = np.empty_like(sent_exposure), 0.0
    for row in range(len(exposures)):
        for column in range(exposures.shape[1]):
            level, before = now[row, column, LEVEL], sent[row, column, LEVEL]
            exposures[row, column] = sent_exposure[row, column] * (level + 1) / (before + 1)
            brightest = max(brightest, level)
    return exposures, HIGHLIGHT_SHARE * brightest


@kernel
def _judge(differences: Floats, threshold: float, watched: Mask) -> tuple[Mask, Mask, Mask]:
    """The tiles that have moved, those that clearly have, and those that are stale."""
    moved, clear, stale = watched.copy(), watched.copy(), watched.copy()
    for row in range(len(watched)):
        for column in range(watched.shape[1]):
            tile = differences[:, row, column]
            strength = max((tile[PATTERN] - tile[TEXTURE]) / threshold, tile[FLAT])
            moved[row, column] &= strength > 1
            clear[row, column] &= strength > CLEAR_FACTOR
            stale[row, column] &= tile[PLAIN] > threshold
    return moved, clear, stale


@kernel
def _chosen(moved: Mask, stale: Mask, whole: bool) -> TileNumbers:
    """Moved tiles go with their stale neighbours, so that no seam runs through a face."""
    (rows, columns), tiles, count = moved.shape, np.empty(moved.size, np.uint32), 0
    for row in range(rows):
        for column in range(columns):
            chosen = whole or moved[row, column]
            if not chosen and stale[row, column]:
                for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                    for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                        chosen |= moved[near_row, near_column]
            tiles[count] = row * columns + column
            count += chosen
    return tiles[:count]


@kernel
def _keep(
    tiles: TileNumbers, now: Floats, exposure: float, sent: Floats, sent_exposure: Floats
) -> None:
    for tile in tiles:
        row, column = tile // now.shape[1], tile % now.shape[1]
        sent_exposure[row, column] = exposure
        for value in range(now.shape[2]):
            sent[row, column, value] = now[row, column, value]


@kernel
def _differ(now: Floats, sent: Floats, gains: Floats, highlight: float, out: Floats) -> None:
    """Fills `out` with each tile's measures, given the change of exposure since it was sent."""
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
            out[PATTERN, row, column] = pattern
            out[TEXTURE, row, column] = (CONTRAST_SLACK + slack) * (brightest - darkest)
            out[FLAT, row, column] = max(abs(shift) - slack * old[LEVEL], colour) / FLAT_THRESHOLD
            out[PLAIN, row, column] = plain
            out[TINT, row, column] = abs(new[U] - old[U]) + abs(new[V] - old[V])
