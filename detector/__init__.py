"""Pictures in, faces out: `Detector().detect(bgr)`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detector.stills import Detector, Face

__all__ = ["Detector", "Face"]


def __getattr__(name: str) -> object:
    # Numba takes half a second to import, which `facesieve --help` should not wait for.
    if name in __all__:
        return getattr(import_module("detector.stills"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
