"""What the three stages say to each other: decoder, `Look`, detector, `Report`, sink.

Nothing here holds a URL or a password, since any of it may pass through Redis.
"""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from detector.errors import FacesieveError

VERSION = 1
TILE_PX = 32

Box = tuple[float, float, float, float]  # x, y, width, height in the picture as displayed
Fraction = Annotated[float, Meta(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Fraction, Fraction], ...], Meta(min_length=3, max_length=200)]
CameraState = Literal["connecting", "up", "down", "refused"]  # refused: a wrong password


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one source is searched."""

    model: str = "default"
    min_face: int = 24
    threshold: float | None = None  # None: the model's own
    skin: bool = True
    sleep: bool = True
    deep_sleep: bool = False  # also where packet sizes could hide a brief visit
    snapshots: bool = True
    hwaccel: str | None = None
    zones: dict[str, Polygon] = {}
    ignore: tuple[Polygon, ...] = ()


class Clock(Struct, frozen=True, array_like=True):
    """Where a stream's timing stands between two packets."""

    number: int = 0  # of the next frame
    offset: float = 0.0  # of the last one
    shift: float = 0.0  # from timestamp to offset
    stamp: float | None = None  # the last timestamp, in seconds
    step: float = 0.0  # seconds a frame, lately


class Entry(Struct, frozen=True, array_like=True):
    """A keyframe at which a file can be entered: how to find it, and the timing there."""

    packets_before: int
    position: int | None  # in bytes
    pts: int | None
    size: int
    clock: Clock


class Segment(Struct, frozen=True, kw_only=True):
    """A stretch of a file between keyframes: the unit of work, retry and commit."""

    path: bytes  # absolute, as the file system spells it
    index: int
    first_frame: int  # it answers for frames from here on; the overlap comes before
    end_frame: int | None  # None: to the end of the file
    start_s: float = 0.0  # the offsets that it answers for
    end_s: float = 0.0
    entry: Entry | None = None  # where its overlap starts; None: at the start of the file


class Source(Struct, frozen=True, kw_only=True):
    """What one decoder and one detector work through in order: a camera, or one segment."""

    name: str
    settings: Settings
    segment: Segment | None = None
    id_seed: str = ""  # for a file, the same on every run: appearance ids are derived from it


class Patch(Struct, frozen=True, kw_only=True):
    """Tiles of the upright 8-bit YUV 4:2:0 picture, scaled so that `min_face` is 24 px."""

    size: tuple[int, int]  # width and height of the picture that the tiles belong to
    display_size: tuple[int, int]  # the same picture as displayed, which boxes refer to
    whole: bool  # every tile is here, so it needs no earlier look
    relit: bool = False  # the exposure or the colour of the light has changed
    tiles: bytes  # uint32 tile numbers, counted row by row
    pixels: bytes  # for each tile, its Y, U and V samples


class DecoderCounts(Struct, kw_only=True, omit_defaults=True):
    """What a decoder did since its last look."""

    frames: int = 0  # received, decoded or not
    decoded: int = 0
    damaged_packets: int = 0
    reconnects: int = 0
    dropped_looks: dict[str, int] = {}  # by reason
    seconds: float = 0.0


class Ending(Struct, frozen=True, kw_only=True):
    """How a segment ended."""

    frames: int  # one past its last frame
    offset: float
    damage: str | None = None  # why some of it could not be read


class Look(Struct, frozen=True, kw_only=True):
    """One moment of a source. With no patch, nothing has changed or nothing can be seen."""

    source: Source
    run: str  # random for each decoder that takes the source on
    number: int  # counts from 0 within a run, so that a gap shows
    frame: int
    offset: float  # seconds into the file or the run; never goes back
    time: float | None = None  # Unix time of the frame's arrival; cameras only
    patch: Patch | None = None
    state: CameraState = "up"
    problem: str | None = None  # why the state is not "up"
    counts: DecoderCounts = field(default_factory=DecoderCounts)
    ending: Ending | None = None  # on a segment's last look


class Sighting(Struct, frozen=True, array_like=True):
    """A face in one frame."""

    frame: int
    offset: float
    time: float | None
    box: Box
    score: float
    was_hidden: bool = False  # since the sighting before, so no box belongs between the two


class Appearance(Struct, frozen=True, kw_only=True):
    """All that is known of one appearance so far, so that any revision can stand alone."""

    id: str
    revision: int  # 0 when accepted, and higher with each change
    ended: bool
    first: Sighting
    last: Sighting
    best: Sighting
    zones: tuple[str, ...]  # every zone that it has been in
    moved: bool  # False for a poster
    worth: float = 0.0  # how good a picture `best` makes, for choosing between two
    snapshot: bytes | None = None  # JPEG of `best`; None where an earlier revision had it
    path: tuple[Sighting, ...] = ()  # every sighting; files only


class DetectorCounts(Struct, kw_only=True, omit_defaults=True):
    """What a detector did for one look."""

    searched: bool = False
    windows: dict[str, tuple[int, int]] = {}  # in and out, by cascade stage
    seconds: float = 0.0


class Report(Struct, frozen=True, kw_only=True):
    """A detector's answer to one look.

    A camera's appearances are reported when accepted, when they change and when they end.
    A file's are reported once, ended, with their path and snapshot.
    """

    source: Source
    run: str  # random for each detector that takes the source on
    number: int  # counts from 0 within a run, so that a repeat shows
    offset: float
    time: float | None
    appearances: tuple[Appearance, ...] = ()
    present: dict[str, Sighting] = {}  # each open appearance's last sighting; cameras only
    display_size: tuple[int, int] | None = None
    preview: bytes | None = None  # a small JPEG, about once a second while it changes; cameras only
    state: CameraState = "up"
    problem: str | None = None
    decoder: DecoderCounts = field(default_factory=DecoderCounts)
    detector: DetectorCounts = field(default_factory=DetectorCounts)
    ending: Ending | None = None


class Health(Struct, frozen=True, kw_only=True):
    """What a runner knows of itself, for the sink to export."""

    workers: dict[str, int]  # live, by role
    queue_depth: dict[str, int] = {}  # by queue: "looks" or "reports"
    queue_bytes: dict[str, int] = {}
    queue_age_s: dict[str, float] = {}
    paused: bool = False  # detection is waiting for the sink
    malformed: int = 0  # messages skipped so far


class MalformedMessage(FacesieveError):
    """Bytes that are not a message of this version."""


Message = TypeVar("Message", bound=Struct)


def encode(message: Struct) -> bytes:
    return msgspec.msgpack.encode((VERSION, message))


def decode(data: bytes, kind: type[Message]) -> Message:
    try:
        version, body = msgspec.msgpack.decode(data, type=tuple[int, msgspec.Raw])
        if version != VERSION:
            raise MalformedMessage(f"a message has version {version}; this release reads {VERSION}")
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MalformedMessage(f"a message is not a {kind.__name__}: {error}") from None
