"""Made-up footage for the demo and the tests: a portrait walks across a patterned wall.

The pictures come with scikit-image: NASA's portrait of Eileen Collins, and textures under CC0.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.errors import UsageError
from pipeline.messages import Box

Bgr = NDArray[np.uint8]
Point = tuple[float, float]  # fractions of the picture's width and height

NOISE_MARGIN_PX = 64  # each frame's noise is a different window on one field this much larger


@dataclass(frozen=True, eq=False)
class Portrait:
    """A head, and the box of the face in it."""

    bgr: Bgr
    face: Box


@cache
def astronaut() -> Portrait:
    return Portrait(_sample("astronaut.png")[:250, 126:326], face=(52, 68, 92, 110))


@dataclass(frozen=True)
class Visit:
    """A face that is in view from `start_s` until just before `end_s`, on a straight walk."""

    start_s: float
    end_s: float
    face_px: int = 56  # its width
    start_at: Point = (0.35, 0.5)  # its centre; the same at both ends for a poster
    end_at: Point = (0.65, 0.5)
    gain: float = 1.0  # below 1, it is in shadow
    portrait: Portrait = field(default_factory=astronaut, repr=False)

    def box(self, offset: float, size: tuple[int, int]) -> Box | None:
        if not self.start_s <= offset < self.end_s:
            return None
        walked = (offset - self.start_s) / (self.end_s - self.start_s)
        x, y = (
            side * (start + walked * (end - start))
            for side, start, end in zip(size, self.start_at, self.end_at, strict=True)
        )
        height = self.face_px * self.portrait.face[3] / self.portrait.face[2]
        return x - self.face_px / 2, y - height / 2, self.face_px, height

    @cached_property
    def _head(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The portrait at its size in the scene, and its opacity: an oval with a soft edge."""
        scale = self.face_px / self.portrait.face[2]
        head = cv2.resize(self.portrait.bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        down, across = (np.linspace(-1, 1, side) for side in head.shape[:2])
        opacity = np.clip(8 * (1 - np.hypot(down[:, None], across)), 0, 1)
        return (head * self.gain).astype(np.float32), opacity.astype(np.float32)

    def draw(self, bgr: Bgr, offset: float) -> None:
        if (box := self.box(offset, (bgr.shape[1], bgr.shape[0]))) is None:
            return
        head, opacity = self._head
        scale = self.face_px / self.portrait.face[2]
        x, y = box[0] - scale * self.portrait.face[0], box[1] - scale * self.portrait.face[1]
        left, top = max(0, int(x)), max(0, int(y))
        bottom, right = max(0, int(y) + head.shape[0] + 1), max(0, int(x) + head.shape[1] + 1)
        behind = bgr[top:bottom, left:right]
        if behind.size:
            shift, size = np.array([[1, 0, x - left], [0, 1, y - top]]), behind.shape[1::-1]
            cover = cv2.warpAffine(opacity, shift, size)[..., None]
            blend = cv2.warpAffine(head, shift, size) * cover + behind * (1 - cover)
            behind[:] = np.clip(blend + 0.5, 0, 255)


@dataclass(frozen=True, eq=False)
class Scene:
    """What a fixed camera sees. A moment's picture is the same whenever it is asked for."""

    visits: tuple[Visit, ...] = ()
    size: tuple[int, int] = (320, 240)
    noise: float = 0.0  # the sensor's, as a standard deviation in grey levels
    clock: bool = False  # an on-screen clock in the top left corner
    background: Bgr | None = field(default=None, repr=False)  # in place of the wall

    def bgr(self, offset: float) -> Bgr:
        picture = self._backdrop.copy()
        for visit in self.visits:
            visit.draw(picture, offset)
        if self.noise:
            cv2.add(picture, self._noise_at(offset), picture, dtype=cv2.CV_8U)
        if self.clock:
            minutes, seconds = divmod(int(offset), 60)
            text, scale = f"12:{minutes % 60:02}:{seconds:02}", self.size[1] / 540
            origin = 8, 8 + round(24 * scale)
            cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,) * 3, 2)
        return picture

    def boxes(self, offset: float) -> list[Box]:
        return [box for visit in self.visits if (box := visit.box(offset, self.size))]

    @cached_property
    def _backdrop(self) -> Bgr:
        picture = _wall() if self.background is None else self.background
        return np.asarray(cv2.resize(picture, self.size, interpolation=cv2.INTER_AREA), np.uint8)

    @cached_property
    def _noise_field(self) -> NDArray[np.int8]:
        shape = self.size[1] + NOISE_MARGIN_PX, self.size[0] + NOISE_MARGIN_PX, 3
        return np.random.default_rng(0).normal(0, self.noise, shape).round().astype(np.int8)

    def _noise_at(self, offset: float) -> NDArray[np.int8]:
        # Shuffled as well as shifted, or an encoder would find the last frame's noise nearby.
        random = np.random.default_rng(round(offset * 1000))
        left, top = random.integers(NOISE_MARGIN_PX, size=2)
        rows = top + random.permutation(self.size[1])
        return self._noise_field[rows, left : left + self.size[0]]


@cache
def _wall() -> Bgr:
    """Blue-green brick above a lawn: colourful, textured, and nowhere like skin."""
    brick = _sample("brick.png")[:300] * (1.25, 1.05, 0.7)
    lawn = cv2.blur(_sample("grass.png")[:84], (3, 3)) * (0.45, 0.95, 0.5)
    return np.clip(np.vstack([brick, lawn]), 0, 255).astype(np.uint8)


def _sample(name: str) -> Bgr:
    """Read from where it is installed, since importing scikit-image takes half a second."""
    spec = find_spec("skimage")
    if spec is None or spec.origin is None:
        raise UsageError("made-up footage needs scikit-image, from the demo extra")
    encoded = np.fromfile(Path(spec.origin).parent / "data" / name, np.uint8)
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
