"""Decides when a stream may go undecoded, and holds its packets meanwhile.

An idle stream whose packet sizes would show a visit sleeps from keyframe to keyframe. Any other
only naps, for the last moments before each keyframe, which are too short to hide a visit.
"""

import math

from pipeline.decoding.idle import Group, IdleLevel, Limits
from pipeline.decoding.timeline import Placed

SLEEPING_CODECS = ("h264", "hevc")  # those that sleep has been measured on
STILL_S = 2.5  # without a change, before sleeping
MAX_KEYFRAME_GAP_S = 5.1  # also the most that sleep can delay an event
MAX_HELD_BYTES = 16 * 2**20
MAX_HELD_PACKETS = 1200
LEAST_GROUP_PACKETS = 4  # with fewer there is little to save, and no pattern to learn
ONSET_S = 0.5  # a change can begin this long before a look shows it
SHORTEST_VISIT_S = 0.7
JITTER_S = 0.05  # in when a keyframe comes


class Sleep:
    """Hears of every packet and every stir, and keeps the packets of the latest two groups."""

    def __init__(self, trust_noisy: bool) -> None:
        self.asleep = False  # the decoder is empty, and would have to start from a held keyframe
        self._trust_noisy = trust_noisy
        self._idle = IdleLevel()
        self._limits: Limits | None = None
        self._keyframe_due_s: float | None = None  # if they come at a steady pace
        self._nap_from_s: float | None = None  # the last frame decoded before the present nap
        self._stirred_s = -math.inf
        self._group: list[Placed] = []  # from the latest keyframe on; empty once it is too long
        self._closed: list[Placed] = []  # the one before
        self._totals = [0]  # running sums of the sizes after the latest keyframe
        self._newest_s = self._gap_s = 0.0

    @property
    def is_armed(self) -> bool:
        """The latest keyframe allowed dozing, and nothing has stirred since."""
        return self._limits is not None or self._keyframe_due_s is not None

    def stir(self, offset: float) -> None:
        self._stirred_s, self._limits, self._keyframe_due_s = offset, None, None
        self._idle.forget_after(offset - ONSET_S)

    def allows_holding(self, placed: Placed) -> bool:
        """Takes a packet between keyframes. May it go undecoded for now?"""
        if not self._group:
            return False
        self._totals.append(self._totals[-1] + placed.packet.size)
        if (
            len(self._group) >= MAX_HELD_PACKETS
            or self._totals[-1] > MAX_HELD_BYTES
            or placed.offset - self._group[0].offset > MAX_KEYFRAME_GAP_S
        ):
            self._closed, self._group = self._group, []
            return False
        self._group.append(placed)
        newest_s, self._newest_s = self._newest_s, max(self._newest_s, placed.offset)
        if placed.packet.is_corrupt:
            return False
        if self._limits and self.asleep and self._nap_from_s is None:
            return not self._limits.are_passed_by(self._totals)
        return self._allows_napping(placed, newest_s)

    def _allows_napping(self, placed: Placed, newest_s: float) -> bool:
        if self._keyframe_due_s is None:
            return False
        if self._nap_from_s is not None:
            return self.asleep and not self._overslept(placed)
        is_near = self._keyframe_due_s - newest_s <= SHORTEST_VISIT_S - JITTER_S
        # Not at a B-frame, which is shown before a frame that has been decoded.
        if is_near and newest_s < placed.offset < self._keyframe_due_s:
            self._nap_from_s = newest_s
        return self._nap_from_s is not None

    def _overslept(self, placed: Placed) -> bool:
        return self._nap_from_s is not None and placed.offset - self._nap_from_s > SHORTEST_VISIT_S

    def allows_dozing(self, keyframe: Placed, pixels: int) -> bool:
        """Takes a keyframe. If its picture is unchanged, may the packets around it go undecoded?"""
        packet, group = keyframe.packet, _measured(self._group, keyframe.offset)
        self._closed, self._group, self._totals = self._group, [keyframe], [0]
        limits, overslept = self._limits, self._overslept(keyframe)
        self._limits = self._keyframe_due_s = self._nap_from_s = None
        self._newest_s, last_gap_s = keyframe.offset, self._gap_s
        self._gap_s = group.end_s - group.start_s if group else 0.0
        if group is None or self._stirred_s >= group.start_s:
            return False
        if limits and limits.is_undercut_by(group):
            self._idle = IdleLevel()
        self._idle.learn(group)
        # After new parameters, the decoder could not go back for the held packets.
        ordinary = not (packet.is_corrupt or packet.has_sidedata("new_extradata") or overslept)
        if ordinary and keyframe.offset - self._stirred_s >= STILL_S:
            self._limits = self._idle.limits(pixels, self._trust_noisy)
            if abs(self._gap_s - last_gap_s) <= JITTER_S:
                self._keyframe_due_s = keyframe.offset + self._gap_s
        return self.is_armed

    def held_before(self, placed: Placed | None) -> list[Placed]:
        """The packets from a keyframe up to the one just taken; with None, to the very last."""
        if placed is None:
            return self._group
        return self._group[:-1] or self._closed


def _measured(packets: list[Placed], end_s: float) -> Group | None:
    """A group that has just ended, if it is of a length that could be slept through."""
    if (
        len(packets) <= LEAST_GROUP_PACKETS
        or not 0 < end_s - packets[0].offset <= MAX_KEYFRAME_GAP_S
    ):
        return None
    keyframe_size, *sizes = (placed.packet.size for placed in packets)
    return Group(keyframe_size, sizes, packets[0].offset, end_s)
