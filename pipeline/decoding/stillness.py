"""Tells a scene that stirs from one where only a clock ticks."""

import cv2
import numpy as np

from pipeline.decoding.beats import LOOKS_PER_SECOND
from pipeline.decoding.gate import Change

FAINT_SHARE = 0.01  # this share of the tiles, none of them clearly changed, may be noise
TICK_S = (0.7, 1.4)  # between two changes of a clock's last digit, as the looks see them
STOPPED_S = 12.0  # a tile that rests this long is no longer taken for one
LEARNING_TICKS = 2
MAX_CLOCK_TILES = 12  # that tick; any more is not a clock
OTHER_DIGITS = np.ones((1, 3), np.uint8)  # beside the tiles that tick; more could hide a face


class Stillness:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._changed_at = np.full(shape, -np.inf)
        self._ticks = np.zeros(shape, np.int64)
        self._clock = np.zeros(shape, np.bool_)
        self._looked_s = 0.0

    def is_stirred_by(self, change: Change) -> bool:
        elsewhere = ~self._clock
        moved = np.count_nonzero(change.moved & elsewhere)
        return bool(
            moved > max(1, FAINT_SHARE * elsewhere.size)
            or (moved and (change.clear & elsewhere).any())
        )

    def note(self, change: Change, offset: float) -> None:
        """A tile ticks if it changes once a second; if it changes more often, it does not."""
        # A change that is seen late, after a nap, must not make the next one seem too soon.
        earliest_s, self._looked_s = min(offset, self._looked_s + 1 / LOOKS_PER_SECOND), offset
        if not (change.moved.any() or self._clock.any()):
            return
        gap = offset - self._changed_at
        self._ticks += change.moved & (gap >= TICK_S[0]) & (gap <= TICK_S[1])
        hasty = change.moved & (gap < TICK_S[0])
        self._ticks[hasty | (~change.moved & (gap > STOPPED_S))] = 0
        self._changed_at[change.moved] = earliest_s
        ticking = self._ticks >= LEARNING_TICKS
        if np.count_nonzero(ticking) > MAX_CLOCK_TILES:
            self._ticks[:], ticking[:] = 0, False
        self._clock = cv2.dilate(ticking.view(np.uint8), OTHER_DIGITS).astype(np.bool_) & ~hasty
