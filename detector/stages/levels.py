"""What the papers' stages share: they judge 20x20 windows on the grey levels of the pyramid."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.picture import Picture
from detector.stages.base import Stage
from detector.windows import SCALE, SCORE, Windows, X, Y

WINDOW_PX = 20
REJECTED = -1.0

Corners = Integers  # (n, 2): the left and top of each window, in pixels of its level


class LevelStage(Stage):
    def scores(self, plane: Bytes, corners: Corners) -> Floats:
        """From 0 to 1 for each window that passes, and below 0 for the rest."""
        raise NotImplementedError

    def parts(self) -> list["LevelStage"]:
        """Stages that do in turn what this one does at once, for those who count each step."""
        return [self]

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        scores = np.concatenate([self.scores(*level) for level in levels(picture, windows)])
        kept = np.flatnonzero(scores >= 0)
        passed = windows.take(kept, axis=0)
        passed[:, SCORE] = scores[kept]
        return passed


def levels(picture: Picture, windows: Windows) -> Iterator[tuple[Bytes, Corners]]:
    """Each run of windows that are on one level, as that level and their corners on it."""
    for start, end in _runs(windows[:, SCALE]):
        plane = picture.grey(float(windows[start, SCALE]))
        if min(plane.shape) < WINDOW_PX:  # rounding can leave the smallest level a pixel short
            plane = np.pad(plane, (0, WINDOW_PX - min(plane.shape)), mode="edge")
        yield plane, _corners(windows[start:end], *plane.shape)


def tiles(corners: Corners, tile_px: int, cell_px: int = 1) -> Iterator[Integers]:
    """The indices of the windows, grouped by tile and by their place within a cell."""
    keys = _tile_keys(corners, tile_px, cell_px)
    order = np.argsort(keys, kind="stable")
    return (order[start:end] for start, end in _runs(keys[order]))


@kernel
def extent(corners: Corners) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the rectangle that holds these windows."""
    xs, ys = corners[:, 0], corners[:, 1]
    return xs.min(), ys.min(), xs.max() + WINDOW_PX, ys.max() + WINDOW_PX


def _runs(values: np.ndarray) -> Iterator[tuple[int, int]]:
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return pairwise([0, *changes.tolist(), len(values)] if len(values) else [])


@kernel
def _corners(windows: Windows, height: int, width: int) -> Corners:
    corners = np.empty((len(windows), 2), np.int64)
    for i in range(len(windows)):
        x, y = windows[i, X] * windows[i, SCALE], windows[i, Y] * windows[i, SCALE]
        corners[i, 0] = min(max(int(x + 0.5), 0), width - WINDOW_PX)
        corners[i, 1] = min(max(int(y + 0.5), 0), height - WINDOW_PX)
    return corners


@kernel
def _tile_keys(corners: Corners, tile_px: int, cell_px: int) -> Integers:
    keys = np.empty(len(corners), np.int64)
    for i in range(len(corners)):
        x, y = corners[i, 0], corners[i, 1]
        phase = y % cell_px * cell_px + x % cell_px
        keys[i] = (y // tile_px << 32) + (x // tile_px << 8) + phase
    return keys
