"""The packets between a camera's socket and its decoder.

The socket is always drained, so the backlog's age is the whole delay, and it is cut here.
"""

import threading
from collections import deque
from dataclasses import dataclass, field
from time import monotonic, time

from pipeline.decoding.streams import Packet

LATE_S = 1.0  # leaves the queues and the detector another second before the delay reaches two
HOPELESS_S = 10.0  # this far behind with no keyframe to jump to, wait for the next
MAX_BYTES = 32 * 2**20  # ten seconds of a 25 Mbit/s camera


@dataclass(slots=True)
class Arrival:
    packet: Packet
    time: float = field(default_factory=time)
    clock: float = field(default_factory=monotonic)  # which never jumps
    dropped_before: int = 0

    @property
    def age_s(self) -> float:
        return monotonic() - self.clock


class Backlog:
    """A queue for one writer and one reader, which only ever resumes at a keyframe."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[Arrival] = deque()
        self._newest_keyframe: Arrival | None = None  # among those waiting
        self._bytes = 0
        self._dropped = 0
        self._needs_keyframe = False
        self._closed = False

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if arrival.packet.is_keyframe:
                self._newest_keyframe, self._needs_keyframe = arrival, False
            if self._needs_keyframe:
                self._dropped += 1
                return
            self._waiting.append(arrival)
            self._bytes += arrival.packet.size
            self._catch_up()
            self._changed.notify()

    def wait(self, timeout_s: float) -> bool:
        """Whether a packet is there, or comes in this time."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed, timeout_s)
            return bool(self._waiting)

    def get(self) -> Arrival | None:
        with self._changed:
            self._catch_up()
            if not self._waiting:
                return None
            arrival = self._pop()
            arrival.dropped_before, self._dropped = self._dropped, 0
            return arrival

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    @property
    def finished(self) -> bool:
        with self._changed:
            return self._closed and not self._waiting

    @property
    def is_late(self) -> bool:
        with self._changed:
            self._catch_up()
            return self._is_past(LATE_S)

    def _catch_up(self) -> None:
        if self._newest_keyframe and self._is_past(LATE_S):
            self._drop_until(self._newest_keyframe)
        if self._is_past(HOPELESS_S):
            self._drop_until(None)
            self._needs_keyframe = True

    def _is_past(self, age_s: float) -> bool:
        return bool(self._waiting) and (self._waiting[0].age_s > age_s or self._bytes > MAX_BYTES)

    def _drop_until(self, kept: Arrival | None) -> None:
        while self._waiting and self._waiting[0] is not kept:
            self._pop()
            self._dropped += 1

    def _pop(self) -> Arrival:
        arrival = self._waiting.popleft()
        self._bytes -= arrival.packet.size
        if arrival is self._newest_keyframe:
            self._newest_keyframe = None
        return arrival
