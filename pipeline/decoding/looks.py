"""Packets in, looks out: the one loop under files and cameras."""

import math
import secrets
import time
from collections.abc import Callable, Iterable, Iterator

from av.video import VideoStream
from av.video.frame import PictureType

from pipeline.decoding.decoder import Decoded, Decoder
from pipeline.decoding.gate import Change, Gate
from pipeline.decoding.sampling import beat
from pipeline.decoding.sleep import ONSET_S, SLEEPING_CODECS, Sleep
from pipeline.decoding.stillness import Stillness
from pipeline.decoding.streams import Packet
from pipeline.decoding.timeline import HIDDEN, Placed, Timeline
from pipeline.decoding.upright import Upright
from pipeline.messages import CameraState, Clock, DecoderCounts, Ending, Look, Patch, Source
from pipeline.tiles import Planes, grid_shape

WHOLE_EVERY_S = 30.0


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
        self._busy = busy
        self._run, self._number = secrets.token_hex(8), 0
        self._frame, self._looked_s = 0, 0.0  # of the last look
        self._arrived: float | None = None  # the time of the newest packet
        self._stream: VideoStream | None = None
        self._timeline: Timeline | None = None
        self._gate: Gate | None = None
        self._wants_whole = True
        self._whole_s = -math.inf

    def start(self, stream: VideoStream) -> None:
        """Begins on a stream at its next keyframe. Numbers and offsets go on from the last."""
        self._collect()
        self._stream, self._timeline = stream, None
        self._decoder = Decoder(stream)
        self._upright = Upright(stream, self.source.settings.min_face)
        self._sleep = Sleep()
        self._sleeps = self.source.settings.sleep and stream.codec_context.name in SLEEPING_CODECS
        self._keyframes_stand_alone = False
        self._beat: int | None = None
        self._unseen: Decoded | None = None  # the latest frame, unless it was looked at
        self._wants_whole = True

    def request_whole(self) -> None:
        """Makes the next patch a whole one. Any thread may call this."""
        self._wants_whole = True

    def take(self, packet: Packet, arrived: float | None = None) -> Iterator[Look]:
        """The looks that this packet completes. `arrived` is its Unix time, for a camera."""
        if not packet.size:
            return iter(())
        if self._timeline is None:
            assert self._stream is not None
            clock = self._clock_after_break(arrived)
            self._timeline = Timeline(self._stream, clock, live=arrived is not None)
        self._arrived = arrived
        return self.take_placed(self._timeline.place(packet, arrived))

    def take_placed(self, packets: Iterable[Placed]) -> Iterator[Look]:
        return self._timed(look for placed in packets for look in self._advance(placed))

    def skip(self) -> Iterator[Look]:
        """Packets were dropped, and the next is a keyframe. Gives the looks up to the gap."""
        yield from self._timed(self._empty_out())
        self._sleep = Sleep()

    def finish(self) -> Iterator[Look]:
        """The looks still held, down to the last frame. Call it while the stream is open."""
        if self._stream is not None:
            yield from self._timed(self._empty_out())
            if self._unseen:
                yield from self._timed(self._look_at(self._unseen))
            self._collect()

    def status(
        self, state: CameraState = "up", problem: str | None = None, ending: Ending | None = None
    ) -> Look:
        """A look with no patch, at the moment of the last one, since packets may be held."""
        return self._look(self._arrived, None, state, problem, ending)

    def _clock_after_break(self, arrived: float | None) -> Clock:
        away_s = max(0.0, arrived - self._arrived) if arrived and self._arrived else 0.0
        return Clock(self.frames, self.offset + away_s) if self.frames else Clock()

    def _empty_out(self) -> Iterator[Look]:
        for placed in self._timeline.finish() if self._timeline else ():
            yield from self._advance(placed)
        yield from self._wake()
        yield from self._sample(self._decoder.drain())

    def _advance(self, placed: Placed) -> Iterator[Look]:
        if placed.number != HIDDEN:
            self.counts.frames += 1
            self.frames = max(self.frames, placed.number + 1)
            self.offset = max(self.offset, placed.offset)
        self._decoder.damaged += placed.packet.is_corrupt
        skippable = self._sleeps and self._sleep.allows_skipping(placed) and not self._wants_whole
        if skippable and placed.before is None:
            self._sleep.held.append(placed)
            return
        if skippable and self._keyframes_stand_alone and not self._decoder.numbers_need_decoding:
            yield from self._doze(placed)
            return
        yield from self._wake()
        yield from self._sample(self._decoder.decode(placed, placed.on_beat or self._beat is None))

    def _doze(self, keyframe: Placed) -> Iterator[Look]:
        """Looks at a keyframe alone. If nothing stirs, the packets held before it are let go."""
        yield from self._sample(self._decoder.drain())
        if decoded := self._decoder.peek(keyframe):
            gate, planes = self._gate, self._upright.planes(decoded.frame)
            if gate and gate.size == planes.size:
                change = gate.compare(planes)
                if not (change.relit or self._stillness.is_stirred_by(change)):
                    self._sleep.held = [keyframe]
                    self._decoder.pass_over(keyframe.number)
                    self._beat, self._unseen = beat(keyframe.offset), None
                    yield self._send(decoded, gate, planes, change)
                    return
        yield from self._wake()
        yield from self._sample(self._decoder.decode(keyframe))

    def _wake(self) -> Iterator[Look]:
        for placed in self._sleep.wake():
            yield from self._sample(self._decoder.decode(placed, placed.on_beat))

    def _sample(self, frames: list[Decoded]) -> Iterator[Look]:
        for decoded in frames:
            if (
                decoded.frame.key_frame
            ):  # with intra refresh, a keyframe is only where a sweep starts
                self._keyframes_stand_alone = decoded.frame.pict_type == PictureType.I
            self._unseen = decoded
            if self._beat == (now := beat(decoded.offset)):
                continue
            self._beat = now
            if not self._busy():
                yield from self._look_at(decoded)
                continue
            dropped = self.counts.dropped_looks
            dropped["overload"] = dropped.get("overload", 0) + 1
            if decoded.offset - self._looked_s > ONSET_S:  # too long unseen to count as idle
                self._sleep.stir(decoded.offset)

    def _look_at(self, decoded: Decoded) -> Iterator[Look]:
        self._unseen = None
        planes = self._upright.planes(decoded.frame)
        sizes = planes.size, self._upright.geometry(decoded.frame).display_size
        if self._gate is None or (self._gate.size, self._gate.display_size) != sizes:
            if self._gate is not None:
                self._sleep = Sleep()
            self._gate = Gate(*sizes, self.source.settings.ignore)
            self._stillness = Stillness(grid_shape(planes.size))
        change = self._gate.compare(planes)
        if self._sleeps:
            self._stillness.note(change, decoded.offset)
            if self._stillness.is_stirred_by(change):
                self._sleep.stir(decoded.offset)
        yield self._send(decoded, self._gate, planes, change)

    def _send(self, decoded: Decoded, gate: Gate, planes: Planes, change: Change) -> Look:
        whole = decoded.offset - self._whole_s >= WHOLE_EVERY_S
        if self._wants_whole:
            self._wants_whole, whole = False, True
        patch = gate.send(planes, change, whole)
        if patch and patch.whole:
            self._whole_s = decoded.offset
        self._frame, self._looked_s = decoded.number, decoded.offset
        return self._look(decoded.time, patch)

    def _look(
        self,
        arrived: float | None,
        patch: Patch | None,
        state: CameraState = "up",
        problem: str | None = None,
        ending: Ending | None = None,
    ) -> Look:
        self._collect()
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

    def _collect(self) -> None:
        if self._stream is not None:
            decoder = self._decoder
            self.counts.decoded += decoder.decoded
            self.counts.damaged_packets += decoder.damaged
            self.damaged_packets += decoder.damaged
            decoder.decoded = decoder.damaged = 0

    def _timed(self, looks: Iterator[Look]) -> Iterator[Look]:
        """Counts the time spent making the looks, and not the time spent on them by others."""
        started = time.perf_counter()
        for look in looks:
            look.counts.seconds += time.perf_counter() - started
            yield look
            started = time.perf_counter()
        self.counts.seconds += time.perf_counter() - started
