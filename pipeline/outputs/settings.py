"""The config file's `[outputs.NAME]` and `[keep]` tables.

Keys ending in `_env` are read only when an output starts, so that a decoder which shares the
config file does not need the sink's secrets.
"""

import os
from typing import Annotated, Literal

from msgspec import Meta, Struct

from detector.errors import UsageError

EventType = Literal["start", "update", "end"]
Topic = Annotated[str, Meta(pattern=r"^[\w.-]+(/[\w.-]+)*\Z", max_length=200)]


class _Output(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    url: str | None = None
    url_env: str | None = None
    events: Annotated[tuple[EventType, ...], Meta(min_length=1)] = ("start", "update", "end")
    files: bool = False  # also send what `scan` finds
    ca_file: str | None = None  # certificates to trust in place of the usual ones

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give one of `url` and `url_env`")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # any field may hold a secret

    def resolve(self, key: str) -> str | None:
        """The value of `key`, or of the environment variable that `key_env` names."""
        variable = getattr(self, f"{key}_env")
        if variable is None:
            value: str | None = getattr(self, key)
            return value
        if not os.environ.get(variable):
            raise UsageError(f"`{key}_env` names the variable {variable}, which is not set")
        return os.environ[variable]


class Webhook(_Output, frozen=True, kw_only=True, tag="webhook"):
    secret: str | None = None  # signs each request
    secret_env: str | None = None
    snapshots: bool = False  # put the picture in the body


class Mqtt(_Output, frozen=True, kw_only=True, tag="mqtt"):
    username: str | None = None
    password: str | None = None
    password_env: str | None = None
    topic: Topic = "facesieve"
    snapshots: bool = True  # keep each camera's latest picture on the broker
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"


class RedisStream(_Output, frozen=True, kw_only=True, tag="redis"):
    stream: Annotated[str, Meta(min_length=1, max_length=200)] = "facesieve-events"
    max_length: Annotated[int, Meta(ge=1, le=10**9)] = 100_000


Output = Webhook | Mqtt | RedisStream


class Keep(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How much is kept under `--out`. With no limit, nothing is deleted."""

    days: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    gigabytes: Annotated[float, Meta(gt=0, le=10**6)] | None = None
    min_free_mb: Annotated[int, Meta(ge=0)] = 200  # with less free disk, snapshots stop
