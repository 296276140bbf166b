"""A short clip of each appearance, made by copying the recording's own packets."""

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import chain, count
from pathlib import Path

import av
from av.video import VideoStream

from pipeline.decoding.streams import Packet, Packets, open_video
from pipeline.decoding.timeline import HIDDEN, Placed, Timeline
from pipeline.sink.records import Record

MARGIN_S = 2.0  # before and after; a clip can start only at a keyframe, which may be earlier
TIME_BASE = Fraction(1, 90_000)
SUFFIXES = {  # by codec; any other goes into Matroska
    **dict.fromkeys(("h264", "hevc", "mpeg4", "vp9", "av1"), "mp4"),
    **dict.fromkeys(("wmv1", "wmv2", "wmv3", "vc1"), "wmv"),
}
MUXERS = {".mp4": "mp4", ".wmv": "asf", ".mkv": "matroska"}


def clip_suffix(path: bytes) -> str:
    with open_video(path) as stream:
        return SUFFIXES.get(stream.codec_context.codec.canonical_name, "mkv")


@contextmanager
def writing_video(target: Path) -> Iterator[av.container.OutputContainer]:
    """A file that takes its name only once it is whole."""
    unfinished = target.with_name(f"{target.name}.part")
    try:
        with unfinished.open("wb") as file, av.open(file, "w", MUXERS[target.suffix]) as container:
            yield container
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def cut_clips(path: bytes, records: Mapping[Path, Record]) -> None:
    """Reads the recording twice, however many clips there are."""
    keyframes, is_ordered = _survey(path)
    starting = defaultdict(list)  # by the keyframe that they start at
    for target, record in records.items():
        keyframe = max(bisect_right(keyframes, record.first.offset - MARGIN_S) - 1, 0)
        starting[keyframe].append((target, record.last.offset + MARGIN_S))
    _copy_clips(path, starting)
    if not is_ordered:
        for target in records:
            _put_in_order(target)


def _survey(path: bytes) -> tuple[list[float], bool]:
    """The keyframes' offsets, and whether the frames' offsets give their order of display."""
    keyframes, reordered = [], False
    with open_video(path) as stream:
        for placed in Timeline(stream).place_all(Packets(stream)):
            reordered = placed.reordered
            if placed.packet.is_keyframe:
                keyframes.append(_offset(placed))
        return keyframes, reordered or not stream.codec_context.reorder_depth


def _copy_clips(path: bytes, starting: dict[int, list[tuple[Path, float]]]) -> None:
    clips: list[_Clip] = []
    keyframes = count()
    with open_video(path) as stream, ExitStack() as unfinished:
        for placed in Timeline(stream).place_all(Packets(stream)):
            offset = _offset(placed)
            for clip in [clip for clip in clips if offset > clip.end_s]:
                clips.remove(clip)
                clip.close()
            if placed.packet.is_keyframe:
                for target, end_s in starting.pop(next(keyframes), ()):
                    clips.append(unfinished.enter_context(_Clip(target, stream, offset, end_s)))
            for clip in clips:
                clip.copy(placed.packet, offset)
            if not clips and not starting:
                break


def _offset(placed: Placed) -> float:
    """A frame that an edit list hides has none of its own, but others are built on it."""
    return _seconds(placed.packet.pts, placed.packet) if placed.number == HIDDEN else placed.offset


def _seconds(ticks: int | None, packet: Packet) -> float:
    return float((ticks or 0) * (packet.time_base or 0))


def _put_in_order(target: Path) -> None:
    """Raw streams and AVI do not say when a B-frame is shown. Only a decoder can tell."""
    with open_video(target) as stream:
        shown = []
        for packet in chain(Packets(stream), [None]):
            with suppress(av.FFmpegError):
                shown += [frame.pts or 0 for frame in stream.decode(packet)]
    times = dict(zip(shown, sorted(shown), strict=True))
    with open_video(target) as stream, _Clip(target, stream, 0, math.inf) as clip:
        for packet in Packets(stream):
            clip.copy(packet, _seconds(times.get(packet.pts or 0, packet.pts), packet))


class _Clip(ExitStack):
    def __init__(self, target: Path, source: VideoStream, start_s: float, end_s: float) -> None:
        super().__init__()
        self._start_s, self.end_s = start_s, end_s
        with ExitStack() as opening:
            self._container = opening.enter_context(writing_video(target))
            self._stream = self._container.add_stream_from_template(source, opaque=True)
            self._stream.time_base = TIME_BASE
            self.push(opening.pop_all())
        # Many recordings have no decoding times, so they are made here: the times of display, in
        # order, and as many frames late as the codec may reorder.
        self._pending = list(range(-source.codec_context.reorder_depth, 0))
        self._dts = -len(self._pending) - 1

    def copy(self, original: Packet, offset: float) -> None:
        if offset < self._start_s:  # shown before the keyframe, so built on what came before it
            return
        pts = round((offset - self._start_s) / TIME_BASE)
        self._dts = max(heapq.heappushpop(self._pending, pts), self._dts + 1)
        packet = av.Packet(bytes(original))
        packet.stream, packet.time_base = self._stream, TIME_BASE
        packet.pts, packet.dts = max(pts, self._dts), self._dts
        packet.duration = round(_seconds(original.duration, original) / TIME_BASE)
        packet.is_keyframe = original.is_keyframe
        self._container.mux(packet)
