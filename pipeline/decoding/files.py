"""A file as segments, each of which can be read alone and gives the same looks wherever it is."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from av.video import VideoStream

from detector.kernels import Bytes
from pipeline.decoding.decoder import Decoded, Decoder
from pipeline.decoding.entries import entry_at, packets_from
from pipeline.decoding.errors import VideoError
from pipeline.decoding.hardware import hardware
from pipeline.decoding.looks import LookMaker
from pipeline.decoding.streams import AnyPath, Packets, open_video
from pipeline.decoding.timeline import HIDDEN, Placed, Timeline
from pipeline.decoding.truncation import is_cut_short
from pipeline.decoding.upright import Upright
from pipeline.messages import Ending, Entry, Look, Segment, Settings, Source

SEGMENT_S = 180.0  # at least; each starts awake and repeats an overlap, which costs about 3%
OVERLAP_S = 4.0  # at least; long enough for a face that crosses a cut to be accepted on both sides
LEAST_BREAK_S = 1.0


@dataclass(frozen=True)
class Recording:
    segments: tuple[Segment, ...]
    frames: int
    duration_s: float
    display_size: tuple[int, int]  # of the first frame
    created: datetime | None  # as the container states it, in UTC
    breaks: list[tuple[float, float]]  # from each offset on, the seconds that offsets leave out


class Frame(NamedTuple):
    number: int
    offset: float
    bgr: Bytes  # as displayed


class _Cut(NamedTuple):
    frame: int
    offset: float
    entry: Entry | None


def plan(path: AnyPath, settings: Settings, segment_s: float = SEGMENT_S) -> Recording:
    """Reads every packet and decodes one frame. Raises `VideoError` if there is nothing to scan."""
    hardware(settings.hwaccel)
    with open_video(path) as stream:
        upright, decoder = Upright(stream, settings.min_face), Decoder(stream)
        timeline, packets, cutter = Timeline(stream), Packets(stream), _Cutter(segment_s)
        first: list[Decoded] = []
        shifts: list[tuple[float, float]] = []
        for placed in timeline.place_all(packets):
            first = first or decoder.decode(placed)
            if placed.number != HIDDEN and (not shifts or _breaks_from(shifts[-1], placed)):
                shifts.append((placed.offset, placed.shift))
            if placed.is_keyframe:
                cutter.take(placed)
        if not (first := first or decoder.drain()):
            raise VideoError("none of its frames can be decoded")
        upright.size(first[0].frame)
        clock = timeline.clock
        duration_s = clock.offset + clock.step
        return Recording(
            segments=_segments(path, cutter.cuts, duration_s),
            frames=clock.number,
            duration_s=duration_s,
            display_size=upright.geometry(first[0].frame).display_size,
            created=_created(stream),
            breaks=[(offset, shifts[0][1] - shift) for offset, shift in shifts[1:]],
        )


def _breaks_from(last: tuple[float, float], placed: Placed) -> bool:
    return placed.offset > last[0] and abs(placed.shift - last[1]) > LEAST_BREAK_S


def segment_looks(source: Source) -> Iterator[Look]:
    """From the segment's overlap to its end. The last look has no patch, and has the `ending`."""
    segment = source.segment
    assert segment is not None
    maker = LookMaker(source)
    with _entered(segment, source.settings) as (stream, packets, placed):
        maker.start(stream)
        yield from maker.take_placed(_until(segment.end_frame, placed))
        yield from maker.finish()
        damage = _damage(segment, stream.container.format.name, maker, packets.errors)
    yield maker.status(ending=Ending(frames=maker.frames, offset=maker.offset, damage=damage))


def frames(path: AnyPath, start_s: float = 0.0) -> Iterator[Frame]:
    """Every frame that can be decoded from `start_s` on, numbered and timed as the looks are."""
    whole = Segment(path=os.fsencode(path), index=0, first_frame=0, end_frame=None)
    segments = plan(path, Settings(), segment_s=30).segments if start_s > 0 else (whole,)
    segment = [each for each in segments if each.start_s <= max(start_s, 0)][-1]
    with _entered(segment, Settings()) as (stream, _, placed):
        upright = Upright(stream)
        for decoded in Decoder(stream).decode_all(placed):
            if decoded.offset >= start_s:
                yield Frame(decoded.number, decoded.offset, upright.bgr(decoded.frame))


class _Cutter:
    """Takes a file's keyframes in order, and remembers only those that an overlap could reach."""

    def __init__(self, segment_s: float) -> None:
        self.cuts = [_Cut(0, 0.0, None)]
        self._segment_s = segment_s
        self._recent: deque[Placed] = deque()

    def take(self, keyframe: Placed) -> None:
        if keyframe.number == HIDDEN:
            return
        # In MPEG-PS only some keyframes have a position. One without is slow to find again.
        far = not self._recent or keyframe.offset - self._recent[-1].offset > self._segment_s / 6
        if keyframe.packet.pos is not None or far:
            self._recent.append(keyframe)
        while len(self._recent) > 1 and self._recent[1].offset <= keyframe.offset - OVERLAP_S:
            self._recent.popleft()
        if keyframe.offset >= self.cuts[-1].offset + self._segment_s:
            entry = entry_at(self._recent[0]) if self._recent[0].group else None
            self.cuts.append(_Cut(keyframe.group, keyframe.offset, entry))


def _segments(path: AnyPath, cuts: list[_Cut], duration_s: float) -> tuple[Segment, ...]:
    ends = [*((cut.frame, cut.offset) for cut in cuts[1:]), (None, duration_s)]
    return tuple(
        Segment(
            path=os.fsencode(Path(os.fsdecode(path)).absolute()),
            index=index,
            first_frame=cut.frame,
            end_frame=end_frame,
            start_s=cut.offset,
            end_s=end_s,
            entry=cut.entry,
        )
        for index, (cut, (end_frame, end_s)) in enumerate(zip(cuts, ends, strict=True))
    )


def _created(stream: VideoStream) -> datetime | None:
    try:
        stated = datetime.fromisoformat(stream.container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    # With no zone, it is some program's own note of a local time; 1970 is a clock never set.
    return stated.astimezone(UTC) if stated.tzinfo and stated.year > 1970 else None


@contextmanager
def _entered(
    segment: Segment, settings: Settings
) -> Iterator[tuple[VideoStream, Packets, Iterator[Placed]]]:
    with packets_from(segment.path, segment.entry, settings) as (stream, packets):
        timeline = Timeline(stream, segment.entry.clock if segment.entry else None)
        yield stream, packets, timeline.place_all(packets)


def _until(end_frame: int | None, packets: Iterable[Placed]) -> Iterator[Placed]:
    """Stops at a cut, and sees to it that the last packet is decoded."""
    last = None
    for placed in packets:
        if end_frame is not None and placed.group >= end_frame:
            break
        if last:
            yield last
        last = placed
    if last:
        last.on_beat = True
        yield last


def _damage(segment: Segment, format_name: str, maker: LookMaker, read_errors: int) -> str | None:
    if segment.end_frame is not None:
        if maker.frames < segment.end_frame:
            return "it changed while it was being read"
    elif is_cut_short(Path(os.fsdecode(segment.path)), format_name):
        return "it is cut short, or has a gap"
    if maker.damaged_packets or read_errors:
        return "some of its frames are damaged or incomplete"
    return None
