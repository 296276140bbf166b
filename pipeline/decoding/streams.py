"""Opens a file's video stream, and nothing else that the file may name."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video import VideoStream

from pipeline.decoding.errors import NotAVideo, NoVideo, VideoError
from pipeline.decoding.hardware import hardware
from pipeline.messages import Settings

AnyPath = str | bytes | os.PathLike[str]
Packet: TypeAlias = "av.Packet[VideoStream]"

MAX_PIXELS = 40_000_000  # 8K is 35 million
# FFmpeg's demuxers for recordings. Playlists, concat lists and still pictures are left out.
FORMATS = (
    "asf,av1,avi,dhav,dv,flv,h261,h263,h264,hevc,ifv,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,mxg,nut,obu,ogg,rm,vc1,vvc,wtv,yuv4mpegpipe"
)
BARE_JPEG_SUFFIXES = (".mjpeg", ".mjpg")  # only its name tells such a stream from one photograph
JPEG_START = b"\xff\xd8"
MAX_READ_ERRORS = 100  # in a row, before the rest of a file is given up


@contextmanager
def open_video(path: AnyPath, settings: Settings | None = None) -> Iterator[VideoStream]:
    """FFmpeg gets a descriptor and no name, so content decides, and it can open nothing more."""
    file = Path(os.fsdecode(path))
    accelerator = hardware(settings.hwaccel) if settings else None
    with ExitStack() as stack:
        try:
            if not stat.S_ISREG(file.stat().st_mode):
                raise NotAVideo("it is not a regular file")
            descriptor = stack.enter_context(file.open("rb", buffering=0)).fileno()
            options = {
                "fd": str(descriptor),
                "protocol_whitelist": "fd",
                "format_whitelist": FORMATS,
                "max_pixels": str(MAX_PIXELS),
            }
            is_jpeg = os.pread(descriptor, len(JPEG_START), 0) == JPEG_START
            forced = "mjpeg" if is_jpeg and file.suffix.lower() in BARE_JPEG_SUFFIXES else None
            container = av.open("fd:", "r", forced, options, hwaccel=accelerator)
        except av.FFmpegError:
            raise _unopened(file) from None
        except OSError as error:
            raise VideoError(f"it cannot be read: {error.strerror}") from None
        stack.enter_context(container)
        chosen = video_stream(container)
        for stream in container.streams:
            if stream is not chosen:
                stream.discard = Discard.all
        yield chosen


def video_stream(container: InputContainer) -> VideoStream:
    """The largest moving picture in a container, set up to decode on one thread."""
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not moving:
        raise NoVideo("it has no video")
    decodable = [stream for stream in moving if stream.codec_context is not None]
    if not decodable:
        raise VideoError("its video is in a codec that PyAV cannot decode")
    stream = max(decodable, key=lambda each: each.codec_context.width * each.codec_context.height)
    check_size(stream.codec_context.width, stream.codec_context.height)
    if not stream.codec_context.is_open:
        stream.codec_context.thread_count = 1
        stream.codec_context.options["max_pixels"] = str(MAX_PIXELS)
    return stream


def check_size(width: int, height: int, what: str = "its picture") -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(
            f"{what} is {width}x{height}, past the limit of {MAX_PIXELS // 10**6} megapixels"
        )


class Packets:
    """A stream's packets from where its container stands, read on past whatever is unreadable."""

    def __init__(self, stream: VideoStream) -> None:
        assert isinstance(stream.container, InputContainer)
        self._demux = partial(stream.container.demux, stream)
        self._packets: Iterator[Packet] = self._demux()
        self.errors = self._errors_in_a_row = 0

    def __iter__(self) -> "Packets":
        return self

    def __next__(self) -> Packet:
        while self._errors_in_a_row < MAX_READ_ERRORS:
            try:
                packet = next(self._packets)
            except av.FFmpegError:
                self.errors += 1
                self._errors_in_a_row += 1
                self._packets = self._demux()
            else:
                if packet.size:
                    self._errors_in_a_row = 0
                    return packet
        raise StopIteration

    def put_back(self, packet: Packet) -> None:
        self._packets = chain([packet], self._packets)


def _unopened(file: Path) -> VideoError:
    with file.open("rb") as opened:
        head = opened.read(12)
    if not head:
        return NotAVideo("it is empty")
    if head[4:8] == b"ftyp":
        return VideoError("it is an MP4 file whose index is missing or damaged, as when cut short")
    return NotAVideo("it is not a video, or its header is damaged")
