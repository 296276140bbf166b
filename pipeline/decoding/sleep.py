"""Decides when a stream may go undecoded, and holds its packets meanwhile."""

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


class Sleep:
    """Hears of every packet and every stir, and keeps the packets of the latest two groups."""

    def __init__(self) -> None:
        self.asleep = False  # nothing has been decoded since the last keyframe looked at alone
        self._idle = IdleLevel()
        self._limits: Limits | None = None
        self._stirred_s = -math.inf
        self._group: list[Placed] = []  # from the latest keyframe on; empty once it is too long
        self._closed: list[Placed] = []  # the one before
        self._totals = [0]  # running sums of the sizes after the latest keyframe

    @property
    def is_armed(self) -> bool:
        """The latest keyframe allowed dozing, and nothing has stirred since."""
        return self._limits is not None

    def stir(self, offset: float) -> None:
        self._stirred_s, self._limits = offset, None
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
        if not self.asleep or self._limits is None or placed.packet.is_corrupt:
            return False
        return not self._limits.are_passed_by(self._totals)

    def allows_dozing(self, keyframe: Placed, pixels: int) -> bool:
        """Takes a keyframe. If its picture is unchanged, may the packets around it go undecoded?"""
        packet, group = keyframe.packet, _measured(self._group, keyframe.offset)
        self._closed, self._group, self._totals = self._group, [keyframe], [0]
        limits, self._limits = self._limits, None
        if group is None or self._stirred_s >= group.start_s:
            return False
        if limits and limits.is_undercut_by(group):
            self._idle = IdleLevel()
        self._idle.learn(group)
        # After new parameters, the decoder could not go back for the held packets.
        ordinary = not (packet.is_corrupt or packet.has_sidedata("new_extradata"))
        if ordinary and keyframe.offset - self._stirred_s >= STILL_S:
            self._limits = self._idle.limits(pixels)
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
