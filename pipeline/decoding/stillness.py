"""Tells a scene that stirs from one where only a clock ticks."""

import numpy as np
from numpy.typing import NDArray

from detector.kernels import Integers, Mask, kernel
from pipeline.decoding.beats import LOOKS_PER_SECOND
from pipeline.decoding.gate import Change

FAINT_SHARE = 0.01  # this share of the tiles, none of them clearly changed, may be noise
TICK_S = (0.7, 1.4)  # between two changes of a clock's last digit, as the looks see them
STOPPED_S = 12.0  # a tile that rests this long is no longer taken for one
LEARNING_TICKS = 2
MAX_CLOCK_TILES = 12  # that tick; any more is not a clock


class Stillness:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._changed_at = np.full(shape, -np.inf)
        self._ticks = np.zeros(shape, np.int64)
        self._clock = np.zeros(shape, np.bool_)
        self._looked_s = 0.0

    def is_stirred_by(self, change: Change) -> bool:
        return _stirs(change.moved, change.clear, self._clock)

    def note(self, change: Change, offset: float) -> None:
        # A change that is seen late, after a nap, must not make the next one seem too soon.
        earliest_s, self._looked_s = min(offset, self._looked_s + 1 / LOOKS_PER_SECOND), offset
        _note(change.moved, offset, earliest_s, self._changed_at, self._ticks, self._clock)


@kernel
def _stirs(moved: Mask, clear: Mask, clock: Mask) -> bool:
    watched = changed = clearly = 0
    for row in range(len(clock)):
        for column in range(clock.shape[1]):
            if not clock[row, column]:
                watched += 1
                changed += moved[row, column]
                clearly += clear[row, column]
    return clearly > 0 or changed > max(1, FAINT_SHARE * watched)


@kernel
def _note(
    moved: Mask,
    offset: float,
    earliest_s: float,
    changed_at: NDArray[np.float64],
    ticks: Integers,
    clock: Mask,
) -> None:
    """A tile ticks if it changes once a second; if it changes more often, it does not."""
    (rows, columns), ticking = moved.shape, 0
    for row in range(rows):
        for column in range(columns):
            gap = offset - changed_at[row, column]
            hasty = moved[row, column] and gap < TICK_S[0]
            clock[row, column] = not hasty
            if moved[row, column]:
                ticks[row, column] = 0 if hasty else ticks[row, column] + (gap <= TICK_S[1])
                changed_at[row, column] = earliest_s
            elif gap > STOPPED_S:
                ticks[row, column] = 0
            ticking += ticks[row, column] >= LEARNING_TICKS
    if ticking > MAX_CLOCK_TILES:
        ticks.fill(0)
    for row in range(rows):
        for column in range(columns):
            # The tiles on each side hold its other digits. Any more could hide a face.
            left, right = ticks[row, max(column - 1, 0)], ticks[row, min(column + 1, columns - 1)]
            clock[row, column] &= max(left, ticks[row, column], right) >= LEARNING_TICKS
