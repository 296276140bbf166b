"""Decoded frames in, patches out."""

import math
from dataclasses import dataclass

from av.video import VideoStream

from pipeline.decoding.decoder import Decoded
from pipeline.decoding.gate import Change, Gate
from pipeline.decoding.stillness import Stillness
from pipeline.decoding.upright import Upright
from pipeline.messages import Patch, Settings
from pipeline.tiles import Planes, grid_shape

WHOLE_EVERY_S = 30.0  # so that a face missed once, which then never moves, is searched for again


@dataclass(frozen=True, slots=True)
class View:
    """A frame held against what the detector has."""

    decoded: Decoded
    planes: Planes
    change: Change
    stirs: bool  # something is happening, so the scene may not sleep


class Viewer:
    def __init__(self, stream: VideoStream, settings: Settings) -> None:
        self._upright = Upright(stream, settings.min_face)
        self._ignore = settings.ignore
        self._sizes: tuple[tuple[int, int], tuple[int, int]] | None = None
        self._whole_s = -math.inf

    def view(self, decoded: Decoded) -> View:
        planes = self._upright.planes(decoded.frame)
        sizes = planes.size, self._upright.geometry(decoded.frame).display_size
        resized = self._sizes not in (None, sizes)
        if sizes != self._sizes:
            self._sizes = sizes
            self._gate = Gate(*sizes, self._ignore)
            self._stillness = Stillness(grid_shape(planes.size))
        change = self._gate.compare(planes)
        return View(decoded, planes, change, resized or self._stillness.is_stirred_by(change))

    def patch(self, view: View, whole: bool) -> Patch | None:
        """What to send for the latest view."""
        offset = view.decoded.offset
        self._stillness.note(view.change, offset)
        whole = whole or offset - self._whole_s >= WHOLE_EVERY_S
        patch = self._gate.send(view.planes, view.change, whole)
        if patch and patch.whole:
            self._whole_s = offset
        return patch
