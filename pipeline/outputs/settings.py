"""The config file's `[outputs.KIND.NAME]` and `[keep]` tables."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

Name = Annotated[
    str, Meta(pattern=r"^[\w-]{1,40}\Z", description="up to 40 letters, digits, - and _")
]
Text = Annotated[str, Meta(pattern=r"^[^\0]{1,4096}\Z", description="text in quotes, not empty")]
Topic = Annotated[
    str,
    Meta(
        pattern=r"^[\w.-]+(/[\w.-]+)*\Z",
        max_length=100,
        description="up to 100 letters, digits, dots, - and _, with / between levels",
    ),
]
EventType = Literal["start", "update", "end"]


class Output(Struct, frozen=True, kw_only=True):
    """What every kind of output has."""

    schemes: ClassVar[tuple[str, ...]]

    url: Text
    events: tuple[EventType, ...] = ("start", "update", "end")
    files: bool = False  # also send what `scan` finds
    ca_file: Text | None = None  # certificates to trust in place of the usual ones

    def __post_init__(self) -> None:
        if not self.url.startswith(self.schemes):
            raise ValueError(f"its url must begin with {' or '.join(self.schemes)}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # the URL is a secret too


class Webhook(Output, frozen=True, kw_only=True):
    schemes = ("http://", "https://")

    secret: Text | None = None  # signs each request
    snapshots: bool = False  # put the picture in the body


class Mqtt(Output, frozen=True, kw_only=True):
    schemes = ("mqtt://", "mqtts://")

    username: Text | None = None
    password: Text | None = None
    topic: Topic = "facesieve"
    snapshots: bool = True  # keep each camera's latest picture on the broker
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"


class RedisStream(Output, frozen=True, kw_only=True):
    schemes = ("redis://", "rediss://", "unix://")

    stream: Text = "facesieve-events"
    max_length: Annotated[int, Meta(ge=1, le=10**9)] = 100_000


class Outputs(Struct, frozen=True, kw_only=True):
    webhook: dict[Name, Webhook] = {}
    mqtt: dict[Name, Mqtt] = {}
    redis: dict[Name, RedisStream] = {}

    def by_name(self) -> dict[str, Output]:
        """Each output as `KIND.NAME`, which is all that logs, metrics and the store know of it."""
        return {
            f"{kind}.{name}": output
            for kind in self.__struct_fields__
            for name, output in getattr(self, kind).items()
        }


class Keep(Struct, frozen=True, kw_only=True):
    """How much is kept under `--out`. With no limit, nothing is deleted."""

    days: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    gigabytes: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    min_free_mb: Annotated[int, Meta(ge=0)] = 200  # with less free disk, snapshots stop
