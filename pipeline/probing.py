"""Sampling a camera, to say what it sends and what it would cost to watch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from time import monotonic, process_time

from av.video import VideoStream
from msgspec import Struct, structs

from detector.errors import FacesieveError
from pipeline.config import Camera
from pipeline.decoding.camera_connection import Connection
from pipeline.decoding.errors import VideoError
from pipeline.decoding.looks import LookMaker
from pipeline.decoding.sleep import MAX_KEYFRAME_GAP_S
from pipeline.decoding.streams import Packet, Packets, open_video
from pipeline.decoding.timeline import Placed, Timeline
from pipeline.detecting import SourceDetector
from pipeline.messages import Patch
from pipeline.tiles import Canvas

LEAST_SAMPLE_S = 3.0
MAX_SAMPLE_BYTES = 256 * 2**20
GREY_SPREAD = 1.5  # of chroma; infrared pictures can be tinted, but evenly


class Findings(Struct, kw_only=True):
    source: str
    codec: str
    width: int
    height: int
    fps: float
    bitrate_kbps: int
    keyframe_gap_s: float | None  # None: no second keyframe came in the sample
    colour: bool
    damaged_packets: int
    sample_s: float
    cores: float  # to decode and search the sample, awake


def examine(camera: Camera, longest_s: float) -> Findings:
    try:
        with _packets(camera, longest_s) as (stream, packets):
            began_s = process_time()
            sample = _sample(Timeline(stream).place_all(packets), longest_s)
            return _measure(camera, stream, sample, receiving_s=process_time() - began_s)
    except VideoError as error:
        raise FacesieveError(f"{camera.name}: {error}") from None


@contextmanager
def _packets(camera: Camera, longest_s: float) -> Iterator[tuple[VideoStream, Iterable[Packet]]]:
    if camera.is_file:
        with open_video(camera.url, camera.settings) as stream:
            yield stream, Packets(stream)
        return
    with Connection(camera) as connection:
        first = _next_packet(connection)
        yield connection.stream, _from_camera(connection, first, monotonic() + longest_s)


def _from_camera(connection: Connection, packet: Packet, deadline: float) -> Iterator[Packet]:
    while monotonic() < deadline:
        yield packet
        packet = _next_packet(connection)


def _next_packet(connection: Connection) -> Packet:
    while not connection.backlog.finished:
        if connection.backlog.wait(1) and (arrival := connection.backlog.get()):
            return arrival.packet
    raise VideoError(connection.failure.problem)


def _sample(stream: Iterable[Placed], longest_s: float) -> list[Placed]:
    """From one keyframe up to and with a later one, so that the bit rate is a fair one."""
    sample, size = [], 0
    for placed in stream:
        sample.append(placed)
        size += placed.packet.size
        enough_s = min(LEAST_SAMPLE_S, longest_s) if placed.packet.is_keyframe else longest_s
        if placed.offset >= enough_s or size > MAX_SAMPLE_BYTES:
            break
    if len(sample) < 2:
        raise VideoError(f"no keyframe came in {longest_s:g} s: wait longer, with --seconds")
    return sample


def _measure(
    camera: Camera, stream: VideoStream, sample: list[Placed], receiving_s: float
) -> Findings:
    _search(camera, stream, sample)  # once untimed, to load the model and the compiled code
    patch, damaged, searching_s = _search(camera, stream, sample)
    sample_s = max(placed.offset for placed in sample)
    keyframes = [placed.offset for placed in sample if placed.packet.is_keyframe]
    gaps = [round(after - before, 2) for before, after in pairwise(keyframes)]
    return Findings(
        source=camera.name,
        codec=stream.codec_context.codec.canonical_name,
        width=patch.display_size[0],
        height=patch.display_size[1],
        fps=round((len(sample) - 1) / sample_s, 1),
        bitrate_kbps=round(sum(placed.packet.size for placed in sample[:-1]) / sample_s / 125),
        keyframe_gap_s=max(gaps, default=None),
        colour=_has_colour(patch),
        damaged_packets=damaged,
        sample_s=round(sample_s, 2),
        cores=round((receiving_s + searching_s) / sample_s, 4),
    )


def _search(camera: Camera, stream: VideoStream, sample: list[Placed]) -> tuple[Patch, int, float]:
    """The first picture, the number of damaged packets, and the CPU time after that picture."""
    source = structs.replace(camera.source, settings=structs.replace(camera.settings, sleep=False))
    maker, detector = LookMaker(source), SourceDetector(source)
    maker.start(stream)
    first, began_s = None, 0.0
    for looks in (maker.take_placed(sample), maker.finish()):
        for look in looks:
            detector.take(look)
            if first is None:
                first, began_s = look.patch, process_time()
    if first is None:
        raise VideoError("none of its video could be decoded")
    return first, maker.damaged_packets, process_time() - began_s


def _has_colour(patch: Patch) -> bool:
    canvas = Canvas()
    canvas.apply(patch)
    return bool(max(canvas.u.std(), canvas.v.std()) > GREY_SPREAD)


def describe(found: Findings) -> str:
    gap_s = found.keyframe_gap_s
    keyframes = f"every {gap_s:g} s" if gap_s else f"more than {found.sample_s:g} s apart"
    if (gap_s or found.sample_s) > MAX_KEYFRAME_GAP_S:
        keyframes += ": set 1 or 2 s on the camera, so that idle scenes cost less"
    rows = {
        "Source": found.source,
        "Video": f"{found.codec}, {found.width}x{found.height}, {found.fps:g} frames a second",
        "Bit rate": f"{found.bitrate_kbps} kbit/s",
        "Keyframes": keyframes,
        "Picture": "colour" if found.colour else "grey or infrared",
        "Damaged": f"{found.damaged_packets} packets in {found.sample_s:g} s",
        "Cost": f"{found.cores:.1%} of one core, for this scene and without sleep",
    }
    return "\n".join(f"{label:<10} {text}" for label, text in rows.items())
