"""Video in, appearances out: `for event in scan("lobby.mp4"): ...`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.bulk.api import ScanIncomplete, scan

__all__ = ["ScanIncomplete", "scan"]


def __getattr__(name: str) -> object:
    # Every command and worker imports this package, and most of them never scan.
    if name in __all__:
        return getattr(import_module("pipeline.bulk.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
