"""Gives each packet its frame number and offset, without decoding it.

Frames count from the first keyframe, in the order they are displayed. Offsets follow the
timestamps where those make sense and the frame rate where they do not, and always rise.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
from av.video import VideoStream

from pipeline.decoding.beats import beat
from pipeline.decoding.streams import Packet
from pipeline.messages import Clock

MAX_REORDER = 16  # no codec moves a frame further than this from its place
JUMP_S = 10.0  # a longer step between timestamps is a break, where the format allows for breaks
JITTER_S = 0.5  # timestamps that lag the offsets by less than this are left to catch up
LEAST_STEP_S = 1 / 1000
MAX_RATE = 250  # containers that claim more are quoting their time base
DEFAULT_RATE = 25

HIDDEN = -1  # the number of a packet that is decoded but never shown, as an edit list may ask
UNPLACED = -2  # only inside the timeline


@dataclass(slots=True)
class Placed:
    """A packet, and the moment that it shows."""

    packet: Packet
    index: int  # among the packets given to the timeline
    pts: int | None  # as it came: the decoder puts the packet's own to another use
    time: float | None  # of arrival
    reordered: bool = False  # timestamps have been seen to give the order of display
    number: int = UNPLACED
    offset: float = 0.0
    shift: float = 0.0  # from timestamp to offset; it changes where timestamps jump
    on_beat: bool = True  # the first frame of its beat, and so the one to look at
    group: int = 0  # the first frame number among the packets from its keyframe to the next
    before: Clock | None = None  # on a keyframe: where a timeline that starts here has to stand

    @property
    def is_keyframe(self) -> bool:
        return self.before is not None


class Timeline:
    """Packets go in and come out in decoding order, delayed until their place is known."""

    def __init__(self, stream: VideoStream, clock: Clock | None = None, live: bool = False) -> None:
        self._context, self._live = stream.codec_context, live
        self._tick_s = float(stream.time_base or 0)
        breaks = stream.container.format.flags & av.format.Flags.ts_discont.value
        self._jump_s = JUMP_S if live or breaks else float("inf")
        clock = clock or Clock()
        self._number, self._offset, self._shift = clock.number, clock.offset, clock.shift
        self._stamp, self._step = clock.stamp, clock.step or _stated_step(stream)
        self._group = self._number
        self._beat = beat(self._offset) if self._number else -1
        self._queue: deque[Placed] = deque()
        self._unplaced: list[tuple[int, int, Placed]] = []  # a heap, by timestamp
        self._count = 0
        self._newest_pts: int | None = None
        self._reordered = False
        self._started = False
        self._skips_leading = live or not clock.number
        self._first_pts: int | None = None

    @property
    def clock(self) -> Clock:
        return Clock(self._number, self._offset, self._shift, self._stamp, self._step)

    def place_all(self, packets: Iterable[Packet]) -> Iterator[Placed]:
        for packet in packets:
            yield from self.place(packet)
        yield from self.finish()

    def place(self, packet: Packet, time: float | None = None) -> list[Placed]:
        pts = packet.pts
        placed = Placed(packet, self._count, pts, time)
        self._count += 1
        if packet.is_keyframe:
            self._settle(0)  # all that is decoded before a keyframe is shown before it
            self._first_pts = pts if self._skips_leading and not self._started else None
            self._started, self._group, self._newest_pts = True, self._number, pts
            placed.before = self.clock
        elif self._is_undecodable(pts):
            return []
        placed.group = self._group
        self._queue.append(placed)
        if packet.is_discard:
            placed.number = HIDDEN
        elif pts is None:
            self._settle(0)
            self._reordered, self._newest_pts = False, None
            self._assign(placed, None)
        else:
            self._enqueue(placed, pts)
        return self._release()

    def finish(self) -> list[Placed]:
        self._settle(0)
        return self._release()

    def _is_undecodable(self, pts: int | None) -> bool:
        """Before the first keyframe, or shown before it and so built on what came before that."""
        if self._first_pts is None or pts is None:
            return not self._started
        if 0 < (self._first_pts - pts) * self._tick_s <= MAX_REORDER * self._step:
            return True
        self._first_pts = None
        return False

    def _enqueue(self, placed: Placed, pts: int) -> None:
        depth = self._context.reorder_depth if self._live else MAX_REORDER
        if self._newest_pts is not None and pts < self._newest_pts:
            behind_s = (self._newest_pts - pts) * self._tick_s
            if behind_s > self._jump_s or not self._context.reorder_depth:
                self._settle(0)  # the timestamps have started again
            else:
                self._reordered = True
        self._newest_pts = pts
        heapq.heappush(self._unplaced, (pts, placed.index, placed))
        if len(self._unplaced) > depth:
            self._settle(depth)
        if len(self._queue) > 4 * MAX_REORDER:  # one wild timestamp must not hold up the rest
            self._settle(0)

    def _settle(self, keep: int) -> None:
        while len(self._unplaced) > keep:
            pts, _, placed = heapq.heappop(self._unplaced)
            self._assign(placed, pts * self._tick_s)

    def _assign(self, placed: Placed, stamp: float | None) -> None:
        if self._number:
            self._offset = self._next_offset(stamp, placed.packet)
        elif stamp is not None:
            self._shift = self._offset - stamp
        if stamp is not None:
            self._stamp = stamp
        placed.number, placed.offset, placed.shift = self._number, self._offset, self._shift
        previous, self._beat = self._beat, beat(self._offset)
        placed.on_beat = self._beat > previous
        self._number += 1

    def _next_offset(self, stamp: float | None, packet: Packet) -> float:
        if stamp is not None and self._stamp is not None and stamp != self._stamp:
            step, ahead = stamp - self._stamp, stamp + self._shift - self._offset
            if -JITTER_S < ahead <= self._jump_s:
                if 1 / MAX_RATE <= step <= JUMP_S and abs(step - ahead) < LEAST_STEP_S:
                    self._step = step
                # To the microsecond, since 1/30 + 2/30 is not 1/10 in floating point.
                caught_up = round((stamp + self._shift) * 1e6) / 1e6
                return caught_up if caught_up > self._offset else self._offset + LEAST_STEP_S
        duration = (packet.duration or 0) * self._tick_s
        offset = self._offset + (duration if 1 / MAX_RATE <= duration <= JUMP_S else self._step)
        if stamp is not None and stamp != self._stamp:
            self._shift = offset - stamp
        return round(offset, 6)

    def _release(self) -> list[Placed]:
        ready = []
        while self._queue and self._queue[0].number != UNPLACED:
            self._queue[0].reordered = self._reordered
            ready.append(self._queue.popleft())
        return ready


def _stated_step(stream: VideoStream) -> float:
    rates = stream.average_rate, stream.guessed_rate
    return 1 / float(next((rate for rate in rates if rate and rate <= MAX_RATE), DEFAULT_RATE))
