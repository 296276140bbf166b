"""Training the default model: a skin table, a proposer, and two verifiers."""

import zlib
from collections.abc import Callable
from pathlib import Path

from detector.model import Model
from detector.training.labels import LabelledPicture

HOLD_OUT_ONE_IN = 8


def held_out(picture: LabelledPicture) -> bool:
    """Some face-free pictures are never trained on: false alarms are measured on them."""
    return not len(picture.boxes) and zlib.crc32(picture.path.name.encode()) % HOLD_OUT_ONE_IN == 0


def train(
    pictures: list[LabelledPicture],
    checkpoints: Path,
    seed: int,
    effort: float,
    progress: Callable[[str, int, int], None],
) -> Model:
    from detector.training.default.recipe import Recipe  # it needs torch, which `held_out` does not

    used = [picture for picture in pictures if not held_out(picture)]
    return Recipe(used, checkpoints, seed, effort, progress).model()
