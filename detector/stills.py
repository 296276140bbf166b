"""Faces in one picture."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from detector.errors import UsageError
from detector.kernels import Bytes
from detector.model import Model, load_model
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.search import search
from detector.stages.proposer import Proposer
from detector.stages.skin_table import SkinTable
from detector.stages.verifier import Verifier
from detector.windows import SCORE, W, Windows

LEAST_MIN_FACE_PX = 12
NARROWEST_PX = 0.75 * SMALLEST_FACE_PX  # a box's width is only so exact


class Face(NamedTuple):
    box: tuple[float, float, float, float]  # x, y, width, height
    score: float


class Detector:
    """Finds faces of `min_face` pixels wide and up that score `threshold` or more."""

    def __init__(
        self,
        model: str | Path | Model = "default",
        min_face: int = SMALLEST_FACE_PX,
        threshold: float | None = None,
        skin: bool = True,
    ) -> None:
        if min_face < LEAST_MIN_FACE_PX:
            raise UsageError(f"min_face is {min_face}; it must be {LEAST_MIN_FACE_PX} or more")
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"threshold is {threshold}; it must be from 0 to 1")
        self.model = _for_stills(model if isinstance(model, Model) else load_model(model))
        self.threshold = self.model.threshold if threshold is None else threshold
        self.scale = SMALLEST_FACE_PX / min_face
        # Video makes up for the skin table with later searches. A still has none, so goes without.
        self.skin = skin and not any(isinstance(stage, SkinTable) for stage in self.model.stages)

    def detect(self, bgr: Bytes) -> list[Face]:
        """Faces, best first, in an 8-bit picture of shape (height, width, 3)."""
        picture = self.prepare(bgr)
        windows = search(picture, self.model, self.threshold, skin=self.skin)
        windows = windows[windows[:, W] >= NARROWEST_PX]
        return as_faces(windows, picture, (bgr.shape[1], bgr.shape[0]))

    def prepare(self, bgr: Bytes) -> Picture:
        """The picture at the size that it is searched at."""
        if not isinstance(bgr, np.ndarray):
            raise UsageError(f"a picture is a NumPy array, not {type(bgr).__name__}")
        if bgr.dtype != np.uint8 or bgr.shape[2:] != (3,) or not bgr.size:
            raise UsageError(
                f"a picture is uint8 of shape (height, width, 3), not {bgr.dtype} of {bgr.shape}"
            )
        if self.scale != 1:
            size = [max(1, round(side * self.scale)) for side in bgr.shape[1::-1]]
            method = cv2.INTER_AREA if self.scale < 1 else cv2.INTER_LINEAR
            bgr = np.asarray(cv2.resize(bgr, size, interpolation=method), np.uint8)
        return Picture.from_bgr(bgr)


def _for_stills(model: Model) -> Model:
    """Video has many chances at each face and a still has one, so more windows go through."""
    stages = [
        replace(stage, floor=stage.still_floor) if isinstance(stage, Proposer | Verifier) else stage
        for stage in model.stages
    ]
    return replace(model, stages=stages)


def as_faces(windows: Windows, picture: Picture, display_size: tuple[int, int]) -> list[Face]:
    """Windows as users see them: at the displayed size, inside the picture, and rounded."""
    width, height = display_size
    across, down = width / picture.width, height / picture.height
    faces = []
    for x, y, w, h, score in windows[:, : SCORE + 1].tolist():
        left, right = max(0.0, x * across), min(width, (x + w) * across)
        top, bottom = max(0.0, y * down), min(height, (y + h) * down)
        if right - left >= 1 and bottom - top >= 1:
            box = round(left, 1), round(top, 1), round(right - left, 1), round(bottom - top, 1)
            faces.append(Face(box, round(score, 6)))
    return faces
