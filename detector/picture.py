"""A picture as the cascade sees it: Y, U and V planes, each with its halvings."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

import cv2
import numpy as np

from detector.kernels import Bytes, Integers, kernel

SMALLEST_FACE_PX = 24  # callers scale a picture so that the smallest face they want is this wide
OCTAVES = 11  # enough for a face of 24 * 2**10 px
Y, U, V = range(3)

Derived = TypeVar("Derived")


class Picture:
    """Video-range YUV 4:2:0, as decoders give it, so that no frame needs a colour conversion.

    Every plane lies in one buffer, which kernels index through `layout`:
    `layout[channel, octave]` is a plane's offset, height and width. Octave n is 2**n times smaller
    than the picture. Chroma starts at octave 1.
    """

    def __init__(self, y: Bytes, u: Bytes, v: Bytes) -> None:
        self.height, self.width = y.shape
        self.layout, length = _lay_out(self.height, self.width)
        self.pixels = np.empty(length, np.uint8)
        self.refill(y, u, v)

    @classmethod
    def from_bgr(cls, bgr: Bytes) -> "Picture":
        height, width = bgr.shape[:2]
        even = cv2.copyMakeBorder(bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        rows, columns = even.shape[:2]
        i420 = np.asarray(cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), np.uint8)
        u, v = i420[rows:].reshape(2, rows // 2, columns // 2)
        return cls(i420[:height, :width], u, v)

    def refill(self, y: Bytes, u: Bytes, v: Bytes) -> None:
        """Takes another picture of the same size, with no allocation."""
        self._derived: dict[Hashable, Any] = {}
        self.plane(Y, 0)[:], self.plane(U, 1)[:], self.plane(V, 1)[:] = y, u, v
        _fill_octaves(self.pixels, self.layout)

    def plane(self, channel: int, octave: int) -> Bytes:
        offset, height, width = self.layout[channel, octave].tolist()
        return self.pixels[offset : offset + height * width].reshape(height, width)

    def grey(self, scale: float) -> Bytes:
        """The Y plane at any scale up to 1, of `int(height * scale)` rows."""

        def resize() -> Bytes:
            nearest = self.plane(Y, max(0, int(-np.log2(scale))))
            size = max(1, int(self.width * scale)), max(1, int(self.height * scale))
            return np.asarray(cv2.resize(nearest, size, interpolation=cv2.INTER_LINEAR), np.uint8)

        return self.derived(("grey", scale), resize)

    def derived(self, key: Hashable, make: Callable[[], Derived]) -> Derived:
        """Makes something from the picture once, however many stages and levels ask for it."""
        if key not in self._derived:
            self._derived[key] = make()
        made: Derived = self._derived[key]
        return made


def planes_to_bgr(y: Bytes, u: Bytes, v: Bytes) -> Bytes:
    """`y` has an even size, twice that of `u` and `v`."""
    chroma = np.dstack([u, v])
    bgr = cv2.cvtColorTwoPlane(np.ascontiguousarray(y), chroma, cv2.COLOR_YUV2BGR_NV12)
    return np.asarray(bgr, np.uint8)


@lru_cache(maxsize=64)
def _lay_out(height: int, width: int) -> tuple[Integers, int]:
    layout, length = np.zeros((3, OCTAVES, 3), np.int64), 0
    for channel in (Y, U, V):
        for octave in range(channel != Y, OCTAVES):
            rows, columns = -(-height >> octave), -(-width >> octave)
            layout[channel, octave] = length, rows, columns
            length += rows * columns
    return layout, length


@kernel
def plane_at(pixels: Bytes, layout: Integers, channel: int, octave: int) -> Bytes:
    """`Picture.plane`, for kernels."""
    offset = layout[channel, octave, 0]
    height, width = layout[channel, octave, 1], layout[channel, octave, 2]
    return pixels[offset : offset + height * width].reshape(height, width)


@kernel
def _fill_octaves(pixels: Bytes, layout: Integers) -> None:
    for channel in range(3):
        for octave in range(1 if channel == Y else 2, OCTAVES):
            larger = plane_at(pixels, layout, channel, octave - 1)
            half = plane_at(pixels, layout, channel, octave)
            height, width = larger.shape
            for row in range(half.shape[0]):
                a, b, out = larger[2 * row], larger[min(2 * row + 1, height - 1)], half[row]
                for x in range(width // 2):
                    out[x] = (a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >> 2
                if width % 2:
                    out[-1] = (a[-1] + b[-1] + 1) >> 1
