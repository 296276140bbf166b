"""The checked settings that the program runs on. Secrets stay out of their `repr`."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from pipeline.messages import Settings, Source
from pipeline.outputs.settings import Keep, Outputs
from pipeline.secrets import redact

Transport = Literal["tcp", "udp"]


class Camera(Struct, frozen=True, kw_only=True):
    """One camera. Two are equal when nothing about them has changed."""

    name: str
    url: str  # with its credentials, escaped; or the path of a file
    transport: Transport = "tcp"
    verify_tls: bool = True
    ca_file: str | None = None
    timeout_s: float = 5.0  # of silence, before it is given up and called again
    settings: Settings = Settings()

    @property
    def source(self) -> Source:
        return Source(name=self.name, settings=self.settings)

    @property
    def is_file(self) -> bool:
        return "://" not in self.url

    def __repr__(self) -> str:
        return f"Camera({self.name!r}, {redact(self.url)!r})"


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Config(Struct, frozen=True, kw_only=True):
    out: Path = Path("facesieve-out")
    redis: str | None = None  # with its credentials, escaped
    cluster: str = "default"
    listen: str = "127.0.0.1:9470"
    token: str | None = None
    workers: int = field(default_factory=usable_cores)
    settings: Settings = Settings()  # for files; each camera has its own
    cameras: dict[str, Camera] = {}  # by name
    outputs: Outputs = field(default_factory=Outputs)
    keep: Keep = Keep()

    def __repr__(self) -> str:
        return f"Config(out={str(self.out)!r}, cameras={list(self.cameras.values())})"
