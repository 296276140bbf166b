"""Decides when a stream may go undecoded, and holds its packets meanwhile."""

import math
from itertools import pairwise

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
    """Hears of every packet and every stir. A stream is asleep while it has packets `held`."""

    def __init__(self) -> None:
        self.held: list[Placed] = []  # a keyframe that has been looked at, and what followed it
        self._idle = IdleLevel()
        self._limits: Limits | None = None
        self._stirred_s = -math.inf
        self._keyframe: tuple[int, float] | None = None  # the size and offset of the latest
        self._totals = [0]  # running sums of the packet sizes since

    @property
    def is_armed(self) -> bool:
        """The latest keyframe allowed dozing, and nothing has stirred since."""
        return self._limits is not None

    def stir(self, offset: float) -> None:
        self._stirred_s, self._limits = offset, None
        self._idle.forget_after(offset - ONSET_S)

    def wake(self) -> list[Placed]:
        held, self.held = self.held, []
        return held

    def allows_holding(self, placed: Placed) -> bool:
        """Takes a packet between keyframes. May it join those that are held?"""
        if len(self._totals) > MAX_HELD_PACKETS:
            return False
        self._totals.append(self._totals[-1] + placed.packet.size)
        return bool(
            self.held
            and self._limits
            and not self._limits.are_passed_by(self._totals)
            and not placed.packet.is_corrupt
            and self._totals[-1] <= MAX_HELD_BYTES
            and placed.offset - self.held[0].offset <= MAX_KEYFRAME_GAP_S
        )

    def allows_dozing(self, keyframe: Placed, pixels: int) -> bool:
        """Takes a keyframe. If its picture is unchanged, may the packets around it go undecoded?"""
        packet, group = keyframe.packet, self._group_until(keyframe.offset)
        self._keyframe, self._totals = (packet.size, keyframe.offset), [0]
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

    def _group_until(self, end_s: float) -> Group | None:
        """The group that has just ended, if it is of a length that could be slept through."""
        if self._keyframe is None:
            return None
        size, start_s = self._keyframe
        sizes = [after - before for before, after in pairwise(self._totals)]
        fits = LEAST_GROUP_PACKETS <= len(sizes) < MAX_HELD_PACKETS
        fits &= 0 < end_s - start_s <= MAX_KEYFRAME_GAP_S
        return Group(size, sizes, start_s, end_s) if fits else None
