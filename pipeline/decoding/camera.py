"""A camera as an endless series of looks, whatever it or the network does."""

from collections.abc import Callable, Iterator
from functools import cache
from math import ceil, inf
from threading import Event
from time import monotonic, time

import numpy as np

from pipeline.config import Camera
from pipeline.decoding.beats import LOOKS_PER_SECOND
from pipeline.decoding.camera_backlog import LATE_S, Arrival
from pipeline.decoding.camera_connection import Connection
from pipeline.decoding.camera_health import CameraHealth, Failure
from pipeline.decoding.camera_turns import Turns
from pipeline.decoding.errors import VideoError
from pipeline.decoding.gate import Gate
from pipeline.decoding.looks import LookMaker
from pipeline.decoding.streams import Packets, open_video
from pipeline.messages import TILE_PX, Ending, Look
from pipeline.tiles import Canvas, Planes

HEARTBEAT_S = 1.0
POLL_S = 0.2  # how soon `stop` is noticed
TURN_S = 0.02  # after this, a camera with no look to show lets the others decode

# The first and the longest wait between two calls. A wait counts from the start of the call before,
# so a server that holds its video back until a keyframe is listened to almost all the time.
RETRY_S = 0.25, 3.0
REFUSED_RETRY_S = 60.0, 900.0  # cameras lock an account after a few wrong passwords
STEADY_S = 1.0  # video for this long starts the waits afresh

_turns = Turns()


class CameraFeed:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._maker = LookMaker(camera.source, busy=lambda: self._is_late() or self._busy())
        self._health = CameraHealth(camera.name)
        self._arrival: Arrival | None = None  # the packet in hand
        self._last_look = self._last_served = -inf

    def request_whole(self) -> None:
        """Make the next patch a whole one. Any thread may call this."""
        self._maker.request_whole()

    def looks(self, stop: Event, busy: Callable[[], bool]) -> Iterator[Look]:
        """Looks until `stop` is set or a file ends, about one a second at the least.

        While `busy()` is true, looks are skipped and counted.
        """
        self._stop, self._busy = stop, busy
        _load_kernels()
        for look in self._play_file() if self.camera.is_file else self._call_forever():
            self._last_look = monotonic()
            self._health.see(look)
            yield look

    def _play_file(self) -> Iterator[Look]:
        """At the file's own pace, or slower if need be: a file can wait."""
        maker = self._maker
        with open_video(self.camera.url, self.camera.settings) as stream:
            self._health.state = "up"
            maker.start(stream)
            began = monotonic()
            for packet in Packets(stream):
                yield from maker.take(packet, time())
                yield from self._idle_until(began + maker.offset)
                if self._stop.is_set():
                    return
            yield from maker.finish()
        yield maker.status(ending=Ending(frames=maker.frames, offset=maker.offset))

    def _call_forever(self) -> Iterator[Look]:
        retry_s = 0.0
        while not self._stop.is_set():
            called = monotonic()
            with Connection(self.camera) as connection:
                try:
                    yield from self._follow(connection)
                    failure = connection.failure
                except VideoError as error:
                    failure = Failure(str(error), unusable=True)
            if self._stop.is_set():
                return
            self._health.fail(failure)
            self._arrival = None
            first_s, longest_s = REFUSED_RETRY_S if failure.refused else RETRY_S
            was_steady = self._health.heard > called + STEADY_S and not failure.unusable
            retry_s = first_s if was_steady else min(max(first_s, 2 * retry_s), longest_s)
            yield from self._idle_until(called + retry_s)

    def _follow(self, connection: Connection) -> Iterator[Look]:
        while not connection.backlog.finished:
            if self._stop.is_set():
                return
            if self._health.is_blind:
                raise VideoError("it sends video, but no keyframe that can be decoded")
            if connection.backlog.wait(POLL_S):
                yield from self._take_a_turn(connection)
            yield from self._heartbeat()
        if self._arrival:
            yield from self._maker.finish()

    def _take_a_turn(self, connection: Connection) -> Iterator[Look]:
        """Whoever has waited longest for a look goes first. Catching up gets only spare time."""
        was_late, looks = connection.backlog.is_late, self._decode(connection)
        with _turns.wait((was_late, self._last_served), POLL_S) as granted:
            out_of_turn = connection.backlog.is_late and not was_late
            look = next(looks, None) if granted and not out_of_turn else None
        if look:
            self._last_served = monotonic()
            yield look
            yield from looks

    def _decode(self, connection: Connection) -> Iterator[Look]:
        ends = monotonic() + TURN_S
        while monotonic() < ends and (arrival := connection.backlog.get()):
            if self._arrival is None:
                self._maker.start(connection.stream)
                self._maker.counts.reconnects += self._health.heard > -inf
            yield from self._take(arrival)

    def _take(self, arrival: Arrival) -> Iterator[Look]:
        if arrival.dropped_before:
            yield from self._maker.finish()
            self._count_dropped(arrival)
        self._arrival = arrival
        self._health.hear(arrival.clock)
        yield from self._maker.take(arrival.packet, arrival.time)

    def _count_dropped(self, arrival: Arrival) -> None:
        packets = arrival.dropped_before
        self._maker.counts.frames += packets
        self._maker.count_overload(
            ceil(min(packets, (arrival.clock - self._health.heard) * LOOKS_PER_SECOND))
        )

    def _is_late(self) -> bool:
        return self._arrival is not None and self._arrival.age_s > LATE_S

    def _idle_until(self, moment: float) -> Iterator[Look]:
        yield from self._heartbeat()
        while (left_s := moment - monotonic()) > 0 and not self._stop.wait(min(left_s, POLL_S)):
            yield from self._heartbeat()

    def _heartbeat(self) -> Iterator[Look]:
        if self._health.worsens() or monotonic() - self._last_look > HEARTBEAT_S - POLL_S:
            yield self._maker.status(self._health.state, self._health.problem)


@cache
def _load_kernels() -> None:
    """A first run compiles for seconds, and a camera that is already connected will not wait."""
    luma, chroma = (
        np.frombuffer(bytes(side * side), np.uint8).reshape(side, side)
        for side in (TILE_PX, TILE_PX // 2)
    )
    planes = Planes(luma, chroma, chroma, (TILE_PX, TILE_PX), full_range=True)
    gate = Gate(planes.size, planes.size)
    for _ in range(2):  # the second has something to be compared with
        if patch := gate.send(planes, gate.compare(planes)):
            Canvas().apply(patch)
