"""One window followed through time, and the evidence that it is a face."""

import math
from collections import deque

import numpy as np

from detector.kernels import Floats
from detector.timing import BARE_S, DOUBT_S, LONGEST_HIDDEN_S, OCCLUSION_S, SETTLED_S
from detector.windows import SCORE, H, W, X, Y

EVIDENCE_LOOKS = 2  # running, whose mean score must reach the threshold
CERTAIN = 0.02  # one look is enough if it leaves this share of the doubt that the threshold allows
MOVED_BY = 0.25  # of its width, or as much in size: less is the detector's own jitter
FARTHEST_GUESS_S = 0.6


class Track:
    def __init__(self, window: Floats, offset: float) -> None:
        self.window, self.origin = window, window
        self.first_s = self.seen_s = self.stirred_s = offset
        self.velocity = np.zeros(2, np.float32)
        self.scores = deque([float(window[SCORE])], EVIDENCE_LOOKS)
        self.visible = True  # in the latest look
        self.accepted = self.moved = self._away = False

    @property
    def settled(self) -> bool:
        return self.accepted and not self.moved and self.seen_s - self.first_s >= SETTLED_S

    def expected(self, offset: float) -> Floats:
        window = self.window.copy()
        if not self.settled:
            window[:2] += self.velocity * min(offset - self.seen_s, FARTHEST_GUESS_S)
        return window

    def see(self, window: Floats, offset: float) -> None:
        if offset > self.seen_s:
            velocity = (centre(window) - centre(self.window)) / (offset - self.seen_s)
            first = self.seen_s == self.first_s
            self.velocity = velocity if first else 0.6 * velocity + 0.4 * self.velocity
        # One stray box, as when someone half covers a poster, is not movement.
        away = distance(window, self.origin) > MOVED_BY
        self.moved |= away and self._away
        self.window, self.seen_s, self.visible, self._away = window, offset, True, away
        self.scores.append(float(window[SCORE]))

    def stay(self, offset: float) -> None:
        """Its pixels have not changed, so a search would find what the last one did."""
        self.seen_s, self.velocity = offset, np.zeros(2, np.float32)
        self.scores.append(self.scores[-1])

    def miss(self) -> None:
        self.visible = False
        self.scores.append(0.0)

    def convinces(self, threshold: float) -> bool:
        certain = 1 - self.scores[-1] <= CERTAIN * (1 - threshold)
        return certain or sum(self.scores) >= threshold * EVIDENCE_LOOKS

    def is_lost(self, offset: float) -> bool:
        unseen_s = offset - self.seen_s
        if self.visible:
            return False
        if self.settled:
            return offset - max(self.stirred_s, self.seen_s) > BARE_S or unseen_s > LONGEST_HIDDEN_S
        return unseen_s > (OCCLUSION_S if self.accepted else DOUBT_S)

    def rescale(self, across: float, down: float) -> None:
        factors = np.array([across, down, across, down, 1, 1], np.float32)
        self.window, self.origin = self.window * factors, self.origin * factors
        self.velocity *= factors[:2]


def centre(window: Floats) -> Floats:
    return window[[X, Y]] + window[[W, H]] / 2


def distance(a: Floats, b: Floats) -> float:
    """How unlike two windows are in place and size, in face widths."""
    (ax, ay, aw, ah), (bx, by, bw, bh) = a[:4].tolist(), b[:4].tolist()
    apart = math.hypot(ax + aw / 2 - bx - bw / 2, ay + ah / 2 - by - bh / 2) / ((aw + bw) / 2)
    return math.hypot(apart, math.log(aw * ah / (bw * bh)) / 2)
