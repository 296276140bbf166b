"""Why a face was found or missed: one search, watched stage by stage."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.errors import UsageError
from detector.kernels import Bytes, Floats
from detector.model import Model
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.search import face_boxes, search
from detector.stages.base import Stage
from detector.stages.levels import LevelStage
from detector.stills import NARROWEST_PX, Detector, Face, as_faces
from detector.windows import NO_WINDOWS, W, Windows, overlaps

ON_BOX_IOU = 0.3  # the default model's first windows fit a face only this well
MOST_SHOWN = 20_000  # of a stage's windows

Box = tuple[float, float, float, float]


@dataclass
class Step:
    """What one stage did, over all levels of the pyramid."""

    stage: str
    given: int = 0
    passed: int = 0
    given_on_box: int = 0
    passed_on_box: int = 0
    shown: Windows = field(default_factory=NO_WINDOWS.copy)  # an even sample of those that passed
    shown_one_in: int = 1

    def show(self, passed: Windows) -> None:
        self.shown = np.concatenate([self.shown, passed[:: self.shown_one_in]])
        while len(self.shown) > MOST_SHOWN:
            self.shown, self.shown_one_in = self.shown[::2], 2 * self.shown_one_in


class Verdict(NamedTuple):
    lost_at: str | None  # a stage's name, or "size", "search", "merging" or "threshold"
    reason: str


class Explanation(NamedTuple):
    picture: Picture  # as it was searched; the steps' windows are in its pixels
    steps: list[Step]
    faces: list[Face]
    verdict: Verdict | None  # on the box that was asked about


def explain(detector: Detector, bgr: Bytes, box: Box | None = None) -> Explanation:
    picture, (height, width) = detector.prepare(bgr), bgr.shape[:2]
    if box and not (-box[2] < box[0] < width and -box[3] < box[1] < height):
        raise UsageError(f"the box is outside the picture, which is {width}x{height}")
    # Searching from 0 shows the faces that score too little, and accepts the same ones.
    accept_from = max(detector.threshold, detector.model.threshold)
    model = replace(unfolded(detector.model), threshold=accept_from)
    steps = {s.name: Step(s.name) for s in model.stages if detector.skin or not s.uses_skin}
    asked = np.array([box] if box else [], np.float32).reshape(-1, 4)

    def on_box(windows: Windows) -> int:
        table = overlaps(asked * np.float32(detector.scale), face_boxes(windows.copy(), model.walk))
        return int((table >= ON_BOX_IOU).sum())

    def observe(stage: Stage, given: Windows, passed: Windows) -> None:
        step = steps[stage.name]
        step.given, step.passed = step.given + len(given), step.passed + len(passed)
        step.given_on_box += on_box(given)
        step.passed_on_box += on_box(passed)
        step.show(face_boxes(passed.copy(), model.walk))

    windows = search(picture, model, 0, skin=detector.skin, observe=observe)
    scored = as_faces(windows[windows[:, W] >= NARROWEST_PX], picture, (width, height))
    faces = [face for face in scored if face.score >= detector.threshold]
    verdict = _verdict(detector, list(steps.values()), scored, asked) if box else None
    return Explanation(picture, list(steps.values()), faces, verdict)


def unfolded(model: Model) -> Model:
    """The same model, with a stage for each classifier that one stage runs together with others."""
    nested = [stage.parts() if isinstance(stage, LevelStage) else [stage] for stage in model.stages]
    return replace(model, stages=[stage for parts in nested for stage in parts])


def _verdict(detector: Detector, steps: list[Step], scored: list[Face], asked: Floats) -> Verdict:
    boxes = np.array([face.box for face in scored], np.float32).reshape(-1, 4)
    near = overlaps(asked, boxes)[0] >= ON_BOX_IOU
    best = max((face.score for face, on in zip(scored, near, strict=True) if on), default=None)
    if best is not None and best >= detector.threshold:
        return Verdict(None, f"Found, with score {best:.2f}.")
    if (width := asked[0, 2]) < (least := round(SMALLEST_FACE_PX / detector.scale)):
        return Verdict("size", f"Too small: it is {width:g} px wide, and --min-face is {least}.")
    if best is not None:
        reason = f"It scored {best:.2f}, under the threshold of {detector.threshold:g}."
        return Verdict("threshold", reason)
    if not steps[0].given_on_box:
        reason = "No window was put on it: it is on a face already accepted, or crosses the edge."
        return Verdict("search", reason)
    for step in steps:
        if not step.passed_on_box:
            none = f"none of the {step.given_on_box:,} windows on it"
            return Verdict(step.stage, f"Lost at {step.stage}, which passed {none}.")
    reason = "Its windows passed every stage, but were too few, or were merged into a better face."
    return Verdict("merging", reason)
