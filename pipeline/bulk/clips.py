"""A short clip of each appearance, made by copying the recording's own packets."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video import VideoStream

from pipeline.decoding.streams import Packets, open_video
from pipeline.decoding.timeline import HIDDEN, Placed, Timeline
from pipeline.sink.records import Record

MARGIN_S = 2.0  # before and after; a clip can start only at a keyframe, which may be earlier
TIME_BASE = Fraction(1, 90_000)
MP4_CODECS = {"h264", "hevc", "mpeg4", "vp9", "av1"}  # any other goes into Matroska


def clip_suffix(path: bytes) -> str:
    with open_video(path) as stream:
        return "mp4" if stream.codec_context.codec.canonical_name in MP4_CODECS else "mkv"


@contextmanager
def writing_video(target: Path) -> Iterator[av.container.OutputContainer]:
    """A file that takes its name only once it is whole."""
    unfinished = target.with_name(f"{target.name}.part")
    format = "mp4" if target.suffix == ".mp4" else "matroska"
    try:
        with unfinished.open("wb") as file, av.open(file, "w", format) as container:
            yield container
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def cut_clips(path: bytes, records: Mapping[Path, Record]) -> None:
    """Reads the recording twice, however many clips there are, and decodes none of it."""
    with open_video(path) as stream:
        keyframes = [placed.offset for placed in _placed(stream) if placed.packet.is_keyframe]
    starting = defaultdict(list)  # by the keyframe that they start at
    for target, record in records.items():
        keyframe = max(bisect_right(keyframes, record.first.offset - MARGIN_S) - 1, 0)
        starting[keyframe].append((target, record.last.offset + MARGIN_S))

    with open_video(path) as stream, ExitStack() as unfinished:
        clips: list[_Clip] = []
        keyframe = -1
        for placed in _placed(stream):
            if placed.packet.is_keyframe:
                keyframe += 1
                for target, end_s in starting.pop(keyframe, ()):
                    stack = unfinished.enter_context(ExitStack())
                    clips.append(_Clip(stack, target, stream, placed, end_s))
            clips = [clip for clip in clips if clip.take(placed)]
            if not clips and not starting:
                break


def _placed(stream: VideoStream) -> Iterator[Placed]:
    return Timeline(stream).place_all(Packets(stream))


class _Clip:
    def __init__(
        self, stack: ExitStack, target: Path, source: VideoStream, first: Placed, end_s: float
    ) -> None:
        self._stack, self._first, self._end_s = stack, first, end_s
        self._container = stack.enter_context(writing_video(target))
        self._stream = self._container.add_stream_from_template(source, opaque=True)
        self._stream.time_base = TIME_BASE
        # Many recordings have no decoding times, so they are made here: the times of display, in
        # order, and as many frames late as the codec may reorder.
        self._pending = list(range(-source.codec_context.reorder_depth, 0))
        self._dts = -len(self._pending) - 1

    def take(self, placed: Placed) -> bool:
        """Whether the clip goes on."""
        if placed.offset > self._end_s and placed is not self._first:
            self._stack.close()
            return False
        if HIDDEN < placed.number < self._first.number:  # built on frames before the keyframe
            return True
        pts = round(max(placed.offset - self._first.offset, 0) / TIME_BASE)
        self._dts = max(heapq.heappushpop(self._pending, pts), self._dts + 1)
        packet = av.Packet(bytes(placed.packet))
        packet.stream, packet.time_base = self._stream, TIME_BASE
        packet.pts, packet.dts = max(pts, self._dts), self._dts
        packet.duration = round((placed.packet.duration or 0) * placed.packet.time_base / TIME_BASE)
        packet.is_keyframe = placed.packet.is_keyframe
        self._container.mux(packet)
        return True
