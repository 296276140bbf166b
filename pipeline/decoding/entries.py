"""Finds a keyframe again in a file that has been opened anew."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer
from av.video import VideoStream

from pipeline.decoding.streams import AnyPath, Packet, Packets, open_video
from pipeline.decoding.timeline import Placed
from pipeline.messages import Entry, Settings

# These have no index and their timestamps may repeat, so they are entered by position.
UNINDEXED = ("h264", "hevc", "m4v", "mjpeg", "mpeg", "mpegts", "mpegvideo")
# MPEG-PS packs do not start where frames do, so it takes some frames to find their edges, and even
# then a packet's stated position depends on where reading began.
RUN_UP_BYTES = 2**21
POSITION_SLACK = 2**16


def entry_at(keyframe: Placed) -> Entry:
    assert keyframe.before is not None
    return Entry(
        keyframe.index, keyframe.packet.pos, keyframe.pts, keyframe.packet.size, keyframe.before
    )


@contextmanager
def packets_from(
    path: AnyPath, entry: Entry | None, settings: Settings
) -> Iterator[tuple[VideoStream, Packets]]:
    """Seeks to the entry; or, if that does not land on the very packet, counts from the start."""
    if entry is not None:
        with open_video(path, settings) as stream:
            if packets := _sought(stream, entry):
                yield stream, packets
                return
    with open_video(path, settings) as stream:
        packets = Packets(stream)
        for _ in range(entry.packets_before if entry else 0):
            next(packets, None)
        packets.errors = 0
        yield stream, packets


def _sought(stream: VideoStream, entry: Entry) -> Packets | None:
    container = stream.container
    assert isinstance(container, InputContainer)
    if entry.position is None:
        return None
    try:
        if container.format.name in UNINDEXED:
            lead = RUN_UP_BYTES if container.format.name == "mpeg" else 0
            container.seek(max(0, entry.position - lead), unsupported_byte_offset=True)
        elif entry.pts is not None:
            # A little early, since some indexes go by the time of decoding.
            container.seek(entry.pts - round(1 / (stream.time_base or 1)), stream=stream)
    except av.FFmpegError:
        return None
    packets = Packets(stream)
    for packet in packets:
        if (packet.pos or 0) > entry.position + POSITION_SLACK:
            break
        if _is_at(entry, packet):
            packets.put_back(packet)
            return packets
    return None


def _is_at(entry: Entry, packet: Packet) -> bool:
    if (packet.pts, packet.size) != (entry.pts, entry.size) or not packet.is_keyframe:
        return False
    slack = 0 if entry.pts is None else POSITION_SLACK
    return abs((packet.pos or 0) - (entry.position or 0)) <= slack
