"""What `eval` and `explain` share: the detector that their options name, and their pictures."""

import math
from contextlib import closing
from pathlib import Path

import cv2

from detector.errors import FacesieveError, UsageError
from detector.images import NotAnImage, read_bgr
from detector.kernels import Bytes
from detector.model import load_model
from detector.picture import SMALLEST_FACE_PX
from detector.stills import Detector


def chosen_detector(
    model: str | None, min_face: int | None, threshold: float | None, skin: bool | None
) -> Detector:
    least = SMALLEST_FACE_PX if min_face is None else min_face
    return Detector(model or "default", least, threshold, skin is not False)


def set_for_video(detector: Detector, model: str | None, skin: bool | None) -> None:
    """A `Detector` loosens its model for stills, which `scan` and `watch` do not."""
    detector.model, detector.skin = load_model(model or "default"), skin is not False


def check_png_path(path: Path, option: str) -> None:
    """Before the work, so that it is not lost."""
    if path.suffix.lower() != ".png" or path.is_dir():
        raise UsageError(f"{option} is {path}; it must be a file whose name ends in .png")
    if not path.parent.is_dir():
        raise UsageError(f"{option} is {path}, but there is no folder {path.parent}")


def write_png(path: Path, bgr: Bytes) -> None:
    path.write_bytes(cv2.imencode(".png", bgr)[1].tobytes())


def read_moment(path: Path, at: str | None) -> tuple[Bytes, bool]:
    """A picture, or a video's first frame from `at` on; and whether it is of a video."""
    offset = _seconds(at or "0")
    try:
        try:
            if not offset:
                return read_bgr(path), False
        except NotAnImage:
            pass
        return _frame(path, offset), True
    except FacesieveError as error:
        raise FacesieveError(f"{path}: {error}") from None


def _frame(path: Path, offset: float) -> Bytes:
    from pipeline.decoding.files import frames

    with closing(frames(path, offset)) as decoded:  # type: ignore[type-var]
        for frame in decoded:
            return frame.bgr
    raise FacesieveError(f"it ends before {offset:g} s")


def _seconds(text: str) -> float:
    try:
        parts = [float(part) for part in text.split(":")]
    except ValueError:
        parts = [math.nan]
    if len(parts) > 3 or not all(0 <= part < math.inf for part in parts):
        raise UsageError(f"--at is {text!r}; give seconds, as 75.2, or a time, as 1:15.2")
    return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))
