"""One window followed through time, and the evidence that it is a face."""

import math
from collections import deque

import numpy as np

from detector.kernels import Floats
from detector.picture import Picture
from detector.spot import Spot, distance, shift
from detector.timing import (
    BARE_S,
    DAZZLED_S,
    DOUBT_S,
    LONGEST_HIDDEN_S,
    OCCLUSION_S,
    REST_S,
    SETTLED_S,
)
from detector.windows import SCORE

EVIDENCE_LOOKS = 2  # running, whose mean score must reach the threshold
CERTAIN = 0.005  # one look is enough if it leaves this share of the doubt that the threshold allows

# Lengths are in face heights, which unlike widths stay the same as a head turns.
NUDGED_BY, WALKED_BY = 0.25, 0.6  # in place or size; a nudge must last to count
JITTER, SIZE_JITTER = 0.15, 0.13
FIRST_SPEED = 4.0, 1.0  # a second, across and down: someone who walks past covers about 7
SWERVE = 0.45, 0.5  # the same, once the speed is known
SWERVE_OF_SPEED = 0.2
GROWTH = 0.25  # in the logarithm of size, a second
RESTING_SPEED, RESTING_MARGIN = 1.5, 0.3  # at most, a second; at least, from the picture's edge
RESTING_SCORE = 0.99
FARTHEST_GUESS_S = 1.0
SMOOTHING = 0.3  # the share of the speed that a new sighting leaves as it was


class Track:
    def __init__(self, window: Floats, colours: Floats, offset: float) -> None:
        self.window = self.origin = window
        self.colours = colours
        self.first_s = self.seen_s = self.stirred_s = self._home_s = offset
        self.velocity: tuple[float, float] | None = None
        self.scores = deque([float(window[SCORE])], EVIDENCE_LOOKS)
        self.visible = True  # in the latest look
        self.accepted = self.moved = False
        self.spot: Spot | None = None  # while it is settled
        self.rests = False  # it was not sought in the latest look, so it must be in the next
        self.dazzled = False  # it went out of sight just as the light changed

    @property
    def settled(self) -> bool:
        return self.accepted and not self.moved and self.seen_s - self.first_s >= SETTLED_S

    def guess(self, offset: float) -> tuple[float, ...]:
        """Where it should be now and how surely, as `matching` takes it."""
        x, y, w, h = self.window[:4].tolist()
        ahead_s = min(offset - self.seen_s, FARTHEST_GUESS_S)
        if self.settled and not self.visible:  # a hidden poster must not take a passer-by's face
            ahead_s = 0
        across, down = self.velocity or (0, 0)
        swerve_x, swerve_y = SWERVE if self.velocity else FIRST_SPEED
        spread_x = h * JITTER + ahead_s * (h * swerve_x + SWERVE_OF_SPEED * abs(across))
        spread_y = h * JITTER + ahead_s * (h * swerve_y + SWERVE_OF_SPEED * abs(down))
        spreads = spread_x, spread_y, SIZE_JITTER + GROWTH * ahead_s
        return x + across * ahead_s, y + down * ahead_s, w, h, *spreads

    def can_rest(self, offset: float, size: tuple[int, int]) -> bool:
        """A clear, slow face that is well inside the picture need not be sought on every look."""
        if not (self.accepted and self.visible and self.velocity) or offset - self.seen_s > REST_S:
            return False
        x, y, w, h, score = self.window[: SCORE + 1].tolist()
        inside = min(x, y, size[0] - x - w, size[1] - y - h) > RESTING_MARGIN * h
        slow = math.hypot(*self.velocity) < RESTING_SPEED * h
        return bool(inside and slow and score >= RESTING_SCORE)

    def see(self, window: Floats, colours: Floats, offset: float) -> None:
        if self.spot:
            window = self.spot.take(window, colours, offset)
        if (elapsed_s := offset - self.seen_s) > 0:
            now = np.divide(shift(self.window, window), elapsed_s)
            across, down = (now + SMOOTHING * ((self.velocity or now) - now)).tolist()
            self.velocity = across, down
        self._note_movement(window, offset)
        self.window, self.colours = window, colours
        self.seen_s, self.visible = offset, True
        self.rests = self.dazzled = False
        self.scores.append(float(window[SCORE]))

    def stay(self, offset: float) -> None:
        """Its pixels have not changed, so a search would find what the last one did."""
        if self._home_s == self.seen_s:
            self._home_s = offset
        self.seen_s, self.velocity = offset, (0.0, 0.0)
        self.scores.append(self.scores[-1])

    def miss(self, relit: bool) -> None:
        self.dazzled = relit if self.visible else self.dazzled
        if self.spot:
            self.spot.miss()
        self.visible = False
        self.scores.append(0.0)

    def convinces(self, threshold: float) -> bool:
        certain = 1 - self.scores[-1] <= CERTAIN * (1 - threshold)
        return certain or sum(self.scores) >= threshold * EVIDENCE_LOOKS

    def note_place(self, picture: Picture, offset: float) -> None:
        if not self.settled:
            self.spot = None
        elif self.visible and (self.spot is None or self.spot.is_outdated(offset)):
            self.spot = Spot(picture, self.window, self.colours)

    def is_recent(self, offset: float) -> bool:
        """It has been unseen for no longer than a passer-by, or a change of light, accounts for."""
        return offset - self.seen_s <= (DAZZLED_S if self.dazzled else OCCLUSION_S)

    def is_lost(self, offset: float) -> bool:
        unseen_s = offset - self.seen_s
        if self.visible:
            return False
        if self.settled:
            return offset - max(self.stirred_s, self.seen_s) > BARE_S or unseen_s > LONGEST_HIDDEN_S
        return not self.is_recent(offset) if self.accepted else unseen_s > DOUBT_S

    def rescale(self, across: float, down: float) -> None:
        factors = np.array([across, down, across, down, 1, 1], np.float32)
        self.window, self.origin = self.window * factors, self.origin * factors
        self.velocity = None
        if self.spot:
            self.spot.window = self.spot.window * factors

    def _note_movement(self, window: Floats, offset: float) -> None:
        """Stray boxes, as when someone half covers a poster, are not movement."""
        away = distance(self.origin, window)
        if away <= NUDGED_BY or not self.visible:
            self._home_s = offset
        far = away > WALKED_BY and not (self.settled and self._home_s >= self.seen_s)
        self.moved |= far or offset - self._home_s >= SETTLED_S
