"""Decoded frames as they are displayed: upright, unmirrored, with square pixels."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video import VideoStream
from av.video.reformatter import ColorRange, VideoReformatter

from detector.kernels import Bytes
from detector.picture import SMALLEST_FACE_PX
from pipeline.decoding.streams import check_size
from pipeline.tiles import Planes

LEAST_SIDE_PX = 16  # the gate reads a word of chroma at a time
MAX_PIXEL_ASPECT = 8  # a more lopsided one is a damaged header
PLAIN_FORMATS = ("yuv420p", "yuvj420p")

cv2.setNumThreads(1)


@dataclass(frozen=True)
class Geometry:
    """From a stored picture to the displayed one: transpose, then flip, then scale."""

    transposed: bool
    flipped_x: bool
    flipped_y: bool
    display_size: tuple[int, int]

    @classmethod
    def of(cls, frame: av.VideoFrame, stated_aspect: av.AVRational) -> "Geometry":
        pixel_aspect = float(stated_aspect or 1)
        if not 1 / MAX_PIXEL_ASPECT <= pixel_aspect <= MAX_PIXEL_ASPECT:
            pixel_aspect = 1.0
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        check_size(width, height)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # The matrix takes (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = (
            np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else [1, 0, 0, 0, 1]
        )
        if abs(b) > abs(a):
            return cls(True, c < 0, b < 0, (height, width))
        return cls(False, a < 0, d < 0, (width, height))

    @property
    def turns(self) -> bool:
        return self.transposed or self.flipped_x or self.flipped_y

    def apply(self, stored: Bytes, size: tuple[int, int]) -> Bytes:
        """One plane, or a BGR picture, upright at this size."""
        picture = _resized(stored, (size[1], size[0]) if self.transposed else size)
        if self.transposed:
            picture = np.asarray(cv2.transpose(picture), np.uint8)
        if self.flipped_x or self.flipped_y:
            code = -1 if self.flipped_x and self.flipped_y else int(self.flipped_x)
            picture = np.asarray(cv2.flip(picture, code), np.uint8)
        return picture


class Upright:
    """Turns one stream's frames. Make it before decoding, while the stream has its first size."""

    def __init__(self, stream: VideoStream, min_face: int = SMALLEST_FACE_PX) -> None:
        self._context = stream.codec_context
        self._scale = SMALLEST_FACE_PX / min_face
        # A container's aspect ratio outranks the codec's, but speaks only of the first size.
        self._stated_aspects = {
            (stream.codec_context.width, stream.codec_context.height): stream.sample_aspect_ratio
        }
        self._reformatter = VideoReformatter()
        self._known: tuple[tuple[int, int], Geometry] | None = None

    def geometry(self, frame: av.VideoFrame) -> Geometry:
        stored = frame.width, frame.height
        if self._known is None or self._known[0] != stored:
            aspect = self._stated_aspects.get(stored) or self._context.sample_aspect_ratio
            self._known = stored, Geometry.of(frame, aspect)
        return self._known[1]

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The size at which the smallest face wanted is as wide as the detector needs."""
        display_size = self.geometry(frame).display_size
        width, height = (max(LEAST_SIDE_PX, round(side * self._scale)) for side in display_size)
        check_size(width, height, "enlarged for this min_face, its picture")
        return width, height

    def planes(self, frame: av.VideoFrame) -> Planes:
        """An ordinary frame is used where it lies; anything else is converted."""
        geometry, size, interlaced = self.geometry(frame), self.size(frame), frame.interlaced_frame
        if frame.format.name not in PLAIN_FORMATS:
            frame = self._reformat(frame, "yuv420p", ColorRange.MPEG)
        full_range = frame.format.name == "yuvj420p" or frame.color_range == ColorRange.JPEG
        as_stored = size == (frame.width, frame.height) and not (geometry.turns or interlaced)
        half = -(-size[0] // 2), -(-size[1] // 2)
        planes = []
        for plane, target in zip(frame.planes, (size, half, half), strict=True):
            rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
            if plane.line_size < 0:  # stored bottom up
                rows = rows[::-1]
            if not as_stored:
                # One field alone, since between two a moving face is combed.
                rows = geometry.apply(rows[:: 1 + interlaced, : plane.width], target)
            planes.append(_in_words(rows))
        return Planes(planes[0], planes[1], planes[2], size, full_range)

    def bgr(self, frame: av.VideoFrame) -> Bytes:
        geometry = self.geometry(frame)
        stored = np.asarray(self._reformat(frame, "bgr24", ColorRange.JPEG).to_ndarray(), np.uint8)
        return np.ascontiguousarray(geometry.apply(stored, geometry.display_size))

    def _reformat(self, frame: av.VideoFrame, name: str, wanted: ColorRange) -> av.VideoFrame:
        return self._reformatter.reformat(
            frame, format=name, src_color_range=frame.color_range, dst_color_range=wanted, threads=1
        )


def _resized(picture: Bytes, size: tuple[int, int]) -> Bytes:
    """Halves, then interpolates: nearly as smooth as averaging areas, and several times as fast."""
    while (now := (picture.shape[1], picture.shape[0])) != size:
        step = [max(wanted, side // 2) for wanted, side in zip(size, now, strict=True)]
        picture = np.asarray(cv2.resize(picture, step, interpolation=cv2.INTER_LINEAR), np.uint8)
    return picture


def _in_words(rows: Bytes) -> Bytes:
    """As `Planes` needs them; and always read-only, so that each kernel is compiled just once."""
    if rows.shape[1] % 8:
        rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 8)))
    rows = np.ascontiguousarray(rows)
    rows.flags.writeable = False
    return rows
