"""What a stream's packet sizes are while nothing happens, and whether they can be relied on.

A group is a keyframe and the packets up to the next. Sizes are compared over several spans, since a
person stepping into view shows in one packet, and a distant one only in the sum of many.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

Sizes = NDArray[np.float64]

LEAST_GROUPS, MOST_GROUPS = 3, 16  # of idle ones, to learn from
SPANS_S = (0.0, 0.2, 0.6)  # one packet; a step into view; most of the shortest visit
DEVIATIONS = 4.5
WORST_SEEN_FACTOR = 1.3  # for sizes with rare spikes, which deviations understate
LEAST_MARGIN_BYTES = 24.0  # a packet's header alone varies by a few
KEYFRAME_TOLERANCE = 0.12
# The smallest face takes about 200 bytes to come into view. So an idle packet must be well under
# that, and any that is this much over the usual wakes the stream, whatever its scatter.
MAX_IDLE_BYTES = MAX_MARGIN_BYTES = 100
TYPICAL_PLACES = 80  # percent: the few packets that refine a keyframe or a clock may be larger
CLEAN_SHARE = 0.5  # of its keyframe, for all the other packets of a group together
# From group to group. An encoder that holds its rate constant has to let its quality swing instead.
LEAST_RATE_SWING = MAX_KEYFRAME_SWING = 0.025
MAX_BYTES_A_PIXEL = 0.005  # above this noise is being coded, and a visitor only takes its place
MAX_BLIND_SHARE = 0.06  # of a keyframe: the most that a visit may add to each packet unnoticed
LOW_SHARE = 0.75  # a group this far below the idle level means that the level has changed


@dataclass(frozen=True, slots=True)
class Group:
    keyframe_size: int
    sizes: Sequence[int]  # of the other packets
    start_s: float
    end_s: float


class Limits:
    """The most that an idle group's packets come to, by span and by place in the group."""

    def __init__(self, groups: Sequence[Group], max_margin: float) -> None:
        length = min(len(group.sizes) for group in groups)
        sizes = np.array([group.sizes[:length] for group in groups], np.float64)
        rate = (len(groups[-1].sizes) + 1) / (groups[-1].end_s - groups[-1].start_s)
        spans = sorted({min(max(1, round(span_s * rate)), length) for span_s in SPANS_S})
        self._length = length
        self._level = float(sizes.mean())
        typical = np.median(sizes, axis=0)
        self.idle_bytes = float(np.percentile(typical, TYPICAL_PLACES))
        self._limits = [(1, (typical + max_margin).tolist())]
        for span in spans:
            usual, limits = _limits(_sums(sizes, span))
            self._limits.append((span, limits.tolist()))
        keyframe = np.mean([group.keyframe_size for group in groups])
        self.blind_share = float(np.mean(limits - usual) / spans[-1] / keyframe)

    def are_passed_by(self, totals: Sequence[int]) -> bool:
        """`totals` holds the running sums of a group's sizes so far, starting with 0."""
        count = len(totals) - 1
        place = min(count, self._length) - 1
        return any(
            totals[count] - totals[max(0, count - span)] > limits[place]
            for span, limits in self._limits
        )

    def is_undercut_by(self, group: Group) -> bool:
        return sum(group.sizes) < (LOW_SHARE * self._level - LEAST_MARGIN_BYTES) * len(group.sizes)


class IdleLevel:
    """The latest groups in which nothing happened."""

    def __init__(self) -> None:
        self._groups: deque[Group] = deque(maxlen=MOST_GROUPS)

    def learn(self, group: Group) -> None:
        self._groups.append(group)

    def forget_after(self, offset: float) -> None:
        while self._groups and self._groups[-1].end_s > offset:
            self._groups.pop()

    def limits(self, pixels: int, trust_noisy: bool) -> Limits | None:
        """None unless the sizes, of pictures with this many pixels, would show a visit."""
        groups = self._of_one_quality()
        if not groups or not (_is_clean(groups) or (trust_noisy and _is_free(groups, pixels))):
            return None
        limits = Limits(groups, math.inf if trust_noisy else MAX_MARGIN_BYTES)
        if limits.idle_bytes > MAX_IDLE_BYTES and not trust_noisy:
            return None
        return limits if limits.blind_share <= MAX_BLIND_SHARE else None

    def _of_one_quality(self) -> list[Group]:
        """None at all while quality is changing, which shows in an unchanged keyframe's size."""
        if len(self._groups) < LEAST_GROUPS:
            return []
        usual = median(group.keyframe_size for group in self._groups)
        alike = [abs(g.keyframe_size / usual - 1) <= KEYFRAME_TOLERANCE for g in self._groups]
        return list(compress(self._groups, alike)) if all(alike[-LEAST_GROUPS:]) else []


def _is_clean(groups: Sequence[Group]) -> bool:
    """Next to nothing is spent between keyframes, so a visit cannot be paid for out of that."""
    return all(sum(group.sizes) <= CLEAN_SHARE * group.keyframe_size for group in groups)


def _is_free(groups: Sequence[Group], pixels: int) -> bool:
    """The bit rate is seen to vary while quality does not, and little of it goes on noise."""
    rates = [(g.keyframe_size + sum(g.sizes)) / (len(g.sizes) + 1) for g in groups]
    return (
        _swing(rates) >= LEAST_RATE_SWING
        and _swing([group.keyframe_size for group in groups]) <= MAX_KEYFRAME_SWING
        and median(rates) <= MAX_BYTES_A_PIXEL * pixels
    )


def _swing(values: Sequence[float]) -> float:
    return median(abs(later / earlier - 1) for earlier, later in pairwise(values))


def _sums(sizes: Sizes, span: int) -> Sizes:
    """At each place in each group, the sum of the `span` sizes that end there."""
    totals = np.cumsum(sizes, axis=1)
    return np.hstack([totals[:, :span], totals[:, span:] - totals[:, :-span]])


def _limits(sums: Sizes) -> tuple[Sizes, Sizes]:
    """The usual sum at each place, and the lower of two limits: one by place, one for any place."""
    usual = sums.mean(axis=0)
    excess = (sums - usual) * len(sums) / (len(sums) - 1)  # each against the mean of the others
    deviation = float(excess.std())
    margin = max(DEVIATIONS * deviation, WORST_SEEN_FACTOR * float(excess.max()))
    return usual, np.minimum(usual + margin, sums.max() + deviation) + LEAST_MARGIN_BYTES
