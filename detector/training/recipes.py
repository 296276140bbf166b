"""Running a recipe, with checkpoints that belong to its data and options and to nothing else."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.errors import UsageError
from detector.model import Model
from detector.training.labels import LabelledPicture

TRAIN_EXTRA = "torch", "onnx"


class Training(NamedTuple):
    recipe: str  # a package beside this file, which has a function `train`
    pictures: list[LabelledPicture]
    seed: int
    effort: float
    options: Mapping[str, object]  # those that only this recipe has

    def checkpoints(self, output: Path) -> Path:
        """Another picture, label, option or release gives another folder."""
        settings = version("facesieve"), self.recipe, self.seed, self.effort, dict(self.options)
        digest = hashlib.sha256(repr(settings).encode())
        for path, *labels in self.pictures:
            status = path.stat()
            digest.update(
                os.fsencode(path.absolute()) + b"".join(np.asarray(x).tobytes() for x in labels)
            )
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        return output.with_name(f"{output.name}.checkpoints") / digest.hexdigest()[:16]

    def run(self, output: Path, progress: Callable[[str, int, int], None]) -> Model:
        """Writes the model to `output`, and then removes this run's checkpoints."""
        checkpoints = self.checkpoints(output)
        checkpoints.mkdir(parents=True, exist_ok=True)
        train = import_module(f"detector.training.{self.recipe}").train
        model: Model = train(
            self.pictures, checkpoints, self.seed, self.effort, progress, **self.options
        )
        model.save(output)
        shutil.rmtree(checkpoints)
        if not any(checkpoints.parent.iterdir()):
            checkpoints.parent.rmdir()
        return model


def require_libraries(recipe: str) -> None:
    if recipe == "default" and not all(map(find_spec, TRAIN_EXTRA)):
        raise UsageError("the default recipe needs the train extra: pip install '.[train]'")
