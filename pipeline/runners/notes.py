"""What a command and its worker processes say to each other.

Orders hold passwords, so they go over a private socket and nowhere else.
"""

import json
import secrets
from collections.abc import Iterable
from typing import Literal, Self

import msgspec
from msgspec import Struct, field

from pipeline.config import Camera
from pipeline.messages import Report, Source
from pipeline.runners.segments import SegmentResult


class Role(Struct, frozen=True, kw_only=True, tag=True):
    """A worker's first order: what it is to be."""

    name: Literal["cameras", "segments", "decoder", "detector"]
    redis: str = ""
    cluster: str = ""
    models: frozenset[str] = frozenset()  # to load before it takes any camera
    scan: str | None = None  # a scan's own workers serve that scan alone
    takes_segments: bool = True
    # A replacement has the same, so it can free what its predecessor held without waiting.
    identity: str = field(default_factory=lambda: secrets.token_hex(8))


class Watch(Struct, frozen=True, tag=True):
    """All the cameras that a worker has, or may take, from now on."""

    packed: str  # as JSON, whose escapes can hold a file's name that is not UTF-8

    @classmethod
    def of(cls, cameras: Iterable[Camera]) -> Self:
        return cls(json.dumps(msgspec.to_builtins(list(cameras))))

    @property
    def cameras(self) -> list[Camera]:
        return msgspec.convert(json.loads(self.packed), list[Camera])


class Search(Struct, frozen=True, tag=True):
    source: Source


class Pulse(Struct, frozen=True, tag=True):
    """The worker is alive."""


class Reported(Struct, frozen=True, tag=True):
    reports: list[Report]


class Searched(Struct, frozen=True, tag=True):
    result: SegmentResult


class Played(Struct, frozen=True, tag=True):
    """A file that stood in for a camera has ended."""

    camera: str
    error: str | None = None


class Refused(Struct, frozen=True, tag=True):
    """A setting that cannot work, such as a damaged model."""

    reason: str


class Lost(Struct, frozen=True, tag=True):
    """Said in a worker's stead when it has crashed or hung, before it is replaced."""


Note = Role | Watch | Search | Pulse | Reported | Searched | Played | Refused | Lost


class Envelope(Struct, frozen=True, array_like=True):
    note: Note
