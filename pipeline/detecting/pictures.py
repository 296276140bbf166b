"""The JPEGs that a detector makes: a face's snapshot, and a camera's preview."""

import math

import cv2
import numpy as np

from detector.kernels import Bytes, Floats
from detector.picture import Picture, U, V, Y, planes_to_bgr
from detector.windows import SCORE

SNAPSHOT_CONTEXT = 2.0  # its side over the face's size: head and shoulders
SNAPSHOT_PX = 256  # a larger one is halved until it is under twice this
PREVIEW_PX = 480  # likewise
SNAPSHOT_JPEG_QUALITY, PREVIEW_JPEG_QUALITY = 90, 70
AMPLE_FACE_PX = 96  # a larger face makes no better a picture
AMPLE_LOGIT = 9.0

Planes = tuple[Bytes, Bytes, Bytes]


def worth(window: Floats, picture: Picture) -> float:
    """How good a snapshot a window makes: the best face is clear, large, frontal and whole."""
    x, y, w, h, score = window[: SCORE + 1].tolist()
    clear = min(-math.log(max(1 - score, 1e-9)), AMPLE_LOGIT)
    frontal = min(w / h, 0.8)  # a face narrows as it turns
    to_edge = min(x / w, y / h, (picture.width - x - w) / w, (picture.height - y - h) / h)
    whole = min(max(0.6 + 2 * to_edge, 0.2), 1)
    return float(clear * math.sqrt(min(w, AMPLE_FACE_PX)) * frontal * whole)


def cut_snapshot(picture: Picture, window: Floats) -> Planes:
    """A copy of the face's surroundings. Most are bettered before they are ever encoded."""
    x, y, w, h = window[:4].tolist()
    side = min(SNAPSHOT_CONTEXT * math.sqrt(w * h), picture.width, picture.height)
    left = min(max(x + (w - side) / 2, 0), picture.width - side)
    top = min(max(y + (h - side) / 2, 0), picture.height - side)
    return _cut(picture, (left, top, side, side), SNAPSHOT_PX)


def encode_snapshot(planes: Planes) -> bytes:
    return _jpeg(planes, SNAPSHOT_JPEG_QUALITY)


def preview(picture: Picture) -> bytes:
    planes = _cut(picture, (0, 0, picture.width, picture.height), PREVIEW_PX)
    return _jpeg(planes, PREVIEW_JPEG_QUALITY)


def _cut(picture: Picture, box: tuple[float, float, float, float], least_px: int) -> Planes:
    octave = max(0, int(math.log2(max(box[2:]) / least_px)))
    x, y, w, h = (int(value) >> (octave + 1) for value in box)
    luma = picture.plane(Y, octave)[2 * y : 2 * (y + h), 2 * x : 2 * (x + w)]
    u, v = (picture.plane(channel, octave + 1)[y : y + h, x : x + w] for channel in (U, V))
    return luma.copy(), u.copy(), v.copy()


def _jpeg(planes: Planes, quality: int) -> bytes:
    # A sliver of a picture, such as 4000x1, halves to nothing.
    bgr = planes_to_bgr(*planes) if planes[0].size else np.zeros((1, 1, 3), np.uint8)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
