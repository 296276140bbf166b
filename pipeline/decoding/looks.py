"""Packets in, looks out: the one loop under files and cameras."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator

from av.video import VideoStream

from pipeline.decoding.sampler import Sampler
from pipeline.decoding.streams import Packet
from pipeline.decoding.timeline import HIDDEN, Placed, Timeline
from pipeline.decoding.viewer import View
from pipeline.messages import CameraState, Clock, DecoderCounts, Ending, Look, Patch, Source

PATIENCE_S = 0.5  # in all, for a busy detector to take the looks of one waking
POLL_S = 0.005


class _Skipper:
    """Skips looks while the detector is busy, and counts them.

    It is apart from the `LookMaker` so that no reference cycle keeps a finished decoder's pictures.
    """

    def __init__(self, busy: Callable[[], bool]) -> None:
        self._busy, self._patience_s = busy, PATIENCE_S
        self.skipped = 0

    def __call__(self, was_held: bool) -> bool:
        """Held packets give their looks in a burst, which is no overload: wait a little."""
        if not was_held:
            self._patience_s = PATIENCE_S
        while (busy := self._busy()) and was_held and self._patience_s > 0:
            time.sleep(POLL_S)
            self._patience_s -= POLL_S
        self.skipped += busy
        return busy


class LookMaker:
    """One run of looks at one source, over any number of connections.

    `busy` says when to skip a look. It is skipped before the gate, so its changes go with the next.
    """

    def __init__(self, source: Source, busy: Callable[[], bool] = lambda: False) -> None:
        self.source = source
        self.counts = DecoderCounts()
        self.offset = 0.0  # of the newest packet
        self.frames = 0  # one past the highest frame number so far
        self.damaged_packets = 0  # in the whole run
        self._skipper = _Skipper(busy)
        self._run, self._number = secrets.token_hex(8), 0
        self._frame, self._looked_s = 0, 0.0  # of the last look
        self._arrived: float | None = None  # the time of the newest packet
        self._sampler: Sampler | None = None
        self._timeline: Timeline | None = None
        self._wants_whole = False

    def start(self, stream: VideoStream) -> None:
        """Begins on a stream at its next keyframe. Numbers and offsets go on from the last."""
        self._collect_counts()
        self._stream, self._timeline = stream, None
        self._sampler = Sampler(stream, self.source.settings, self._skipper)

    def request_whole(self) -> None:
        """Makes the next patch a whole one. Any thread may call this."""
        self._wants_whole = True

    def take(self, packet: Packet, arrived: float | None = None) -> Iterator[Look]:
        """The looks that this packet completes. `arrived` is its Unix time, for a camera."""
        if not packet.size:
            return iter(())
        if self._timeline is None:
            clock = self._clock_after_break(arrived)
            self._timeline = Timeline(self._stream, clock, live=arrived is not None)
        self._arrived = arrived
        return self.take_placed(self._timeline.place(packet, arrived))

    def take_placed(self, packets: Iterable[Placed]) -> Iterator[Look]:
        return self._looks(self._views(packets))

    def finish(self) -> Iterator[Look]:
        """The looks still held, while the stream is open: at its end, or before a gap in it."""
        if self._timeline:
            yield from self.take_placed(self._timeline.finish())
        if self._sampler:
            yield from self._looks(self._sampler.empty_out())
        self._collect_counts()

    def status(
        self, state: CameraState = "up", problem: str | None = None, ending: Ending | None = None
    ) -> Look:
        """A look with no patch, at the offset of the last one, since packets may be held."""
        return self._look(self._arrived, None, state, problem, ending)

    def _clock_after_break(self, arrived: float | None) -> Clock:
        away_s = max(0.0, arrived - self._arrived) if arrived and self._arrived else 0.0
        return Clock(self.frames, self.offset + away_s) if self.frames else Clock()

    def _views(self, packets: Iterable[Placed]) -> Iterator[View]:
        assert self._sampler is not None
        for placed in packets:
            if placed.number != HIDDEN:
                self.counts.frames += 1
                self.frames = max(self.frames, placed.number + 1)
                self.offset = max(self.offset, placed.offset)
            yield from self._sampler.take(placed, stay_awake=self._wants_whole)

    def _looks(self, views: Iterator[View]) -> Iterator[Look]:
        """Times the making of the looks, and not what is done with them."""
        assert self._sampler is not None
        started = time.perf_counter()
        for view in views:
            if whole := self._wants_whole:
                self._wants_whole = False
            patch = self._sampler.viewer.patch(view, whole)
            self._frame, self._looked_s = view.decoded.number, view.decoded.offset
            self.counts.seconds += time.perf_counter() - started
            yield self._look(view.decoded.time, patch)
            started = time.perf_counter()
        self.counts.seconds += time.perf_counter() - started

    def _look(
        self,
        arrived: float | None,
        patch: Patch | None,
        state: CameraState = "up",
        problem: str | None = None,
        ending: Ending | None = None,
    ) -> Look:
        self._collect_counts()
        counts, self.counts = self.counts, DecoderCounts()
        self._number += 1
        return Look(
            source=self.source,
            run=self._run,
            number=self._number - 1,
            frame=self._frame,
            offset=self._looked_s,
            time=arrived,
            patch=patch,
            state=state,
            problem=problem,
            counts=counts,
            ending=ending,
        )

    def count_overload(self, looks: int) -> None:
        dropped = self.counts.dropped_looks
        dropped["overload"] = dropped.get("overload", 0) + looks

    def _collect_counts(self) -> None:
        if self._skipper.skipped:
            self.count_overload(self._skipper.skipped)
            self._skipper.skipped = 0
        if self._sampler:
            decoded, damaged = self._sampler.decoder.take_counts()
            self.counts.decoded += decoded
            self.counts.damaged_packets += damaged
            self.damaged_packets += damaged
