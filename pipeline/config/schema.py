"""The keys of the config file, with their bounds. None stands for a key that was left out."""

from typing import Annotated

from msgspec import Meta, Struct

from pipeline.config.model import Transport
from pipeline.messages import Polygon
from pipeline.outputs.settings import Keep, Outputs, Text

Name = Annotated[
    str,
    Meta(
        pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,100}\Z",
        description="a name of 1 to 100 characters, with no control character",
    ),
]
ClusterName = Annotated[
    str,
    Meta(pattern=r"^[\w.-]{1,64}\Z", description="up to 64 letters, digits, dots, - and _"),
]
Address = Annotated[
    str, Meta(pattern=r"^\S*:\d{1,5}\Z", description="HOST:PORT, such as 127.0.0.1:9470")
]
_CORNERS = "3 to 200 [x, y] corners in fractions of the picture, from 0 to 1"
Zone = Annotated[Polygon, Meta(description=f"a list of {_CORNERS}")]
Areas = Annotated[
    tuple[Polygon, ...],
    Meta(max_length=100, description=f"a list of up to 100 areas, each a list of {_CORNERS}"),
]


class CameraDefaults(Struct, kw_only=True):
    """Keys that stand under one camera, or at the top of the file for every source."""

    model: Text | None = None
    min_face: Annotated[int, Meta(ge=12, le=2000)] | None = None
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    skin: bool | None = None
    sleep: bool | None = None
    deep_sleep: bool | None = None
    snapshots: bool | None = None
    hwaccel: Text | None = None
    zones: dict[Name, Zone] | None = None
    ignore: Areas | None = None
    transport: Transport | None = None
    verify_tls: bool | None = None
    ca_file: Text | None = None
    timeout_s: Annotated[float, Meta(ge=0.5, le=120)] | None = None


class CameraTable(CameraDefaults, kw_only=True):
    url: Text
    username: Text | None = None
    password: Text | None = None


class FileTable(CameraDefaults, kw_only=True):
    out: Text | None = None
    redis: Text | None = None
    cluster: ClusterName | None = None
    listen: Address | None = None
    token: Text | None = None
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = None
    cameras: dict[Name, CameraTable] | None = None
    outputs: Outputs | None = None
    keep: Keep | None = None
