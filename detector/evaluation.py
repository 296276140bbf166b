"""Scoring a detector on labelled pictures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from detector.kernels import Floats, Mask
from detector.picture import SMALLEST_FACE_PX
from detector.stills import Detector, Face
from detector.training.labels import LabelledPicture
from detector.windows import overlaps

NEAR_IOU = 0.15  # a box this near a doubtful or too small face counts neither way


class Point(NamedTuple):
    threshold: float
    recall: float
    precision: float
    false_per_picture: float


class Curve(NamedTuple):
    """Every detection in a set of pictures, best first."""

    scores: np.ndarray
    is_face: Mask
    faces: int  # that were to be found
    pictures: int

    def at(self, threshold: float) -> Point:
        given = self.is_face[self.scores >= threshold]
        found = int(given.sum())
        precision = found / len(given) if len(given) else 1.0
        false = (len(given) - found) / self.pictures
        return Point(threshold, found / max(self.faces, 1), precision, false)

    def at_false_rate(self, per_picture: float) -> Point:
        """The lowest threshold that gives no more false faces than this."""
        too_many = self.scores[np.cumsum(~self.is_face) > per_picture * self.pictures]
        allowed = self.scores[self.scores > too_many.max(initial=-1)]
        return self.at(float(allowed.min(initial=1)))

    def average_precision(self) -> float:
        """The area under the curve of precision against recall, by Pascal VOC's rule of 2010."""
        precision = np.cumsum(self.is_face) / np.arange(1, len(self.is_face) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[self.is_face].sum() / max(self.faces, 1))


def evaluate(
    detector: Detector,
    pictures: Sequence[LabelledPicture],
    least_iou: float,
    advance: Callable[[int], None] = lambda done: None,
) -> Curve:
    """Faces that are doubtful, or narrower than the detector looks for, need not be found."""
    min_face = round(SMALLEST_FACE_PX / detector.scale)
    at_any_score = Detector(detector.model, min_face, 0, detector.skin)
    outcomes: list[tuple[float, bool]] = []
    faces = 0
    for done, picture in enumerate(pictures, 1):
        required = ~picture.doubtful & (picture.boxes[:, 2] >= min_face)
        outcomes += judged(at_any_score.detect(picture.read()), picture.boxes, required, least_iou)
        faces += int(required.sum())
        advance(done)
    table = np.array(sorted(outcomes, key=lambda pair: (-pair[0], pair[1]))).reshape(-1, 2)
    return Curve(table[:, 0], table[:, 1] == 1, faces, len(pictures))


def judged(
    found: list[Face], boxes: Floats, required: Mask, least_iou: float
) -> list[tuple[float, bool]]:
    """Each detection's score, and whether it is the best one on a labelled face."""
    table = overlaps(np.array([face.box for face in found], np.float32).reshape(-1, 4), boxes)
    outcomes, taken = [], set()
    for face, row in zip(found, table, strict=True):
        overlap, nearest = (row.max(), int(row.argmax())) if len(row) else (0, -1)
        if overlap >= NEAR_IOU and not required[nearest]:
            continue
        if is_face := bool(overlap >= least_iou and nearest not in taken):
            taken.add(nearest)
        outcomes.append((face.score, is_face))
    return outcomes
