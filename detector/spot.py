"""The place of a face that has not moved, and the picture that it showed there.

A poster comes out from behind people as the very same picture, and another person in its place does
not. So its track can outlast any crowd without taking a passer-by's face.
"""

import math

import cv2
import numpy as np

from detector.crops import Cut, cut_plane
from detector.kernels import Floats
from detector.picture import Picture, Y
from detector.timing import SETTLED_S
from detector.windows import Windows

SIDE = 16
SLACK = 1  # each way, for a camera that sways
INNER = 0.9  # of the face's width, which leaves the background out
SAME = 0.9  # correlation; two people who face the camera can reach 0.85
ALIKE = 0.15  # the most that a face's colours change from one look to the next
HOME, OVERLAPPING = 0.35, 0.6  # in face heights; a box on a half-covered face is that far off
FIRST_CLAIM = -100.0  # below any cost of a match

_HALF = SIDE // 2
_HALVES = (0, 0, _HALF, SIDE), (_HALF, 0, SIDE, SIDE), (0, 0, SIDE, _HALF), (0, _HALF, SIDE, SIDE)


class Spot:
    def __init__(self, picture: Picture, window: Floats, colours: Floats) -> None:
        self.window, self._colours = window, colours
        self._detail = _detail(picture, window)
        self._unchanged = False  # in the latest look that had a window here
        self._strange_s = math.inf  # since when the face here has not looked as it did

    def costs(self, picture: Picture, windows: Windows, colours: Floats, recent: bool) -> Floats:
        """What to add to the cost of matching each window. `recent`: the face was seen just now."""
        away = np.array([distance(self.window, window) for window in windows])
        could_be = (away <= HOME) | self._are_alike(colours)
        costs = np.where(could_be & recent, 0, np.inf).astype(np.float32)
        if away[nearest := away.argmin()] <= OVERLAPPING:
            self._unchanged = self._shows(picture, self.window)
            if self._unchanged or (
                away[nearest] <= HOME and self._shows(picture, windows[nearest])
            ):
                costs[nearest] = FIRST_CLAIM
        return costs

    def take(self, window: Floats, colours: Floats, offset: float) -> Floats:
        """Notes the window that was matched, and returns where the face really is."""
        unchanged, self._unchanged = self._unchanged, False
        if alike := self._are_alike(colours):
            self._colours = colours
        self._strange_s = math.inf if alike and unchanged else min(self._strange_s, offset)
        return np.concatenate([self.window[:4], window[4:]]) if unchanged else window

    def miss(self) -> None:
        self._unchanged, self._strange_s = False, math.inf

    def is_outdated(self, offset: float) -> bool:
        """A passer-by is gone sooner. This is new lighting, or someone who has turned."""
        return offset - self._strange_s >= SETTLED_S

    def _are_alike(self, colours: Floats) -> np.ndarray:
        return np.asarray(abs(colours - self._colours).mean(axis=-1) <= ALIKE)

    def _shows(self, picture: Picture, window: Floats) -> bool:
        """Any half of the picture will do, since someone may stand before the rest."""
        before, now = self._detail[SLACK:-SLACK, SLACK:-SLACK], _detail(picture, window)
        return any(
            cv2.matchTemplate(
                now[top : bottom + 2 * SLACK, left : right + 2 * SLACK],
                before[top:bottom, left:right],
                cv2.TM_CCOEFF_NORMED,
            ).max()
            >= SAME
            for top, left, bottom, right in _HALVES
            if before[top:bottom, left:right].any()  # OpenCV finds a blank patch everywhere
        )


def distance(start: Floats, end: Floats) -> float:
    """Between two windows, in place and size together, in face heights."""
    return math.hypot(math.hypot(*shift(start, end)) / end[3], math.log(end[3] / start[3]))


def shift(start: Floats, end: Floats) -> tuple[float, float]:
    """From one window's centre to another's."""
    x, y, w, h = (end[:4] - start[:4]).tolist()
    return x + w / 2, y + h / 2


def _detail(picture: Picture, window: Floats) -> Floats:
    """The fine pattern of brightness inside a window, without the light that falls on it."""
    x, y, w, h = window[:4].tolist()
    patch = np.empty((SIDE + 2 * SLACK,) * 2, np.float32)
    cut = Cut(x + w / 2, y + h / 2, INNER * w * len(patch) / SIDE, 0.0)
    cut_plane(picture.pixels, picture.layout, Y, cut, patch)
    return np.asarray(patch - cv2.blur(patch, (7, 7)), np.float32)
