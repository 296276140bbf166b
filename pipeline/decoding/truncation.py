"""Whether a file is shorter than its own container says. FFmpeg mostly just stops there."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import av

H265_PARAMETERS = b"\x00\x00\x01\x40\x01"  # which come before a keyframe
TAIL_BYTES = 8 * 2**20
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
MATROSKA_CLUSTER = b"\x1f\x43\xb6\x75"
ASF_DATA_HEADER = 50
TS_SYNC = 0x47


def is_cut_short(path: Path, format_name: str) -> bool:
    """`format_name` is FFmpeg's. Formats that state no length show a cut in their last frame."""
    check = _CHECKS.get(format_name.partition(",")[0])
    if check is None:
        return False
    with path.open("rb") as file:
        return check(file, os.fstat(file.fileno()).st_size)


def _mp4(file: BinaryIO, size: int) -> bool:
    at = 0
    while len(header := _read(file, at, 16)) >= 8:
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8:  # 0 means "to the end"
            return False
        at += length
        if at > size or (at == size and kind == b"moof"):
            return kind in (b"mdat", b"moof", b"moov")  # else it is some maker's own trailer
    return False


def _avi(file: BinaryIO, size: int) -> bool:
    at = 0
    while (header := _read(file, at, 8)).startswith(b"RIFF"):
        at += 8 + int.from_bytes(header[4:], "little")
    return at > size


def _matroska(file: BinaryIO, size: int) -> bool:
    """Its demuxer steps over a gap in silence, so follow the chain of the segment's elements."""
    if (at := _read(file, 0, 256).find(MATROSKA_SEGMENT)) < 0:
        return False
    at, length = _ebml_element(file, at)
    end = size if length is None else at + length
    while at < end <= size and (kind := _read(file, at, 4))[0]:
        at, length = _ebml_element(file, at)
        at += 0 if kind == MATROSKA_CLUSTER else length or 0  # a cluster is entered
    return at != end or end > size


def _ebml_element(file: BinaryIO, at: int) -> tuple[int, int | None]:
    """Where its content starts, and how long that is."""
    header = _read(file, at, 18).ljust(18, b"\0")
    start = 9 - header[0].bit_length()
    digits = 9 - header[start].bit_length()
    unknown = (1 << 7 * digits) - 1
    length = int.from_bytes(header[start : start + digits]) & unknown
    return at + start + digits, None if length == unknown else length


def _asf(file: BinaryIO, size: int) -> bool:
    """Its data states its length, unless it was broadcast, and no packet of it is all zeros."""
    at = int.from_bytes(_read(file, 16, 8), "little")
    if not 0 < at < size:
        return False
    end = at + int.from_bytes(_read(file, at + 16, 8), "little")
    packets = int.from_bytes(_read(file, at + 40, 8), "little")
    if not packets or (step := (end - at - ASF_DATA_HEADER) // packets) <= 0:
        return False
    starts = range(at + ASF_DATA_HEADER, end, step)
    return end > size or not all(any(_read(file, start, 8)) for start in starts)


def _flv(file: BinaryIO, size: int) -> bool:
    """The last four bytes give the length of the last tag, whose header gives it too."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return length > size - 4 or int.from_bytes(_read(file, size - 3 - length, 3)) + 11 != length


def _transport_stream(file: BinaryIO, size: int) -> bool:
    """Whole ones end on a packet boundary, or in padding."""
    tail = _read(file, max(0, size - 3 * 204), 3 * 204)
    return any(tail[-204:]) and not any(
        len(tail) >= back + step and tail[-back] == tail[-back - step] == TS_SYNC
        for back, step in ((188, 188), (188, 192), (204, 204))
    )


def _raw_h265(file: BinaryIO, size: int) -> bool:
    """Its decoder reads past the end in silence. So see whether what comes after would matter."""
    tail = _read(file, max(0, size - TAIL_BYTES), TAIL_BYTES)
    if (at := tail.rfind(H265_PARAMETERS)) < 0:
        return False
    as_it_is = _h265_checksum(tail[at:])
    return as_it_is is None or as_it_is != _h265_checksum(tail[at:] + b"\x5a" * 64)


def _h265_checksum(data: bytes) -> int | None:
    """Of the decoded pictures; None if the last packet is refused."""
    decoder = av.CodecContext.create("hevc", "r")
    decoder.thread_count, decoder.options = 1, {"err_detect": "explode"}
    packets, checksum = decoder.parse(data) + decoder.parse(None), 0
    for packet in *packets, None:
        try:
            for frame in decoder.decode(packet):
                checksum = zlib.crc32(
                    frame.reformat(format="gray").to_ndarray().tobytes(), checksum
                )
        except av.FFmpegError:
            if packet is packets[-1]:
                return None
    return checksum


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "asf": _asf,
    "avi": _avi,
    "flv": _flv,
    "hevc": _raw_h265,
    "matroska": _matroska,
    "mov": _mp4,
    "mpegts": _transport_stream,
}
