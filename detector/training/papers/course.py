"""One run of a paper's trainer: its data, its seed, and the steps that it has finished."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from detector.evaluation import evaluate
from detector.lattice import Walk
from detector.model import Model, _array_from_npy, _array_to_npy
from detector.stages.levels import WINDOW_PX
from detector.stills import Detector
from detector.training.labels import LabelledPicture
from detector.training.papers.faces import WINDOW_SHARE, Faces, cut_faces, typical
from detector.training.papers.scenery import Scenery

SCALE_STEP, STEP_PX, FINE_STEP_PX, VOTES = 1.2, 2, 1, 2
VALIDATE_ONE_IN, MOST_VALIDATED = 10, 500
MOST_FACE_PICTURES = 12_000
FALSE_PER_PICTURE, MATCH_IOU = 0.05, 0.35
AIMED_THRESHOLD, LEAST_THRESHOLD = 0.7, 0.4

Progress = Callable[[str, int, int], None]
Kept = TypeVar("Kept")
Item = TypeVar("Item")


class Course:
    def __init__(
        self,
        pictures: Sequence[LabelledPicture],
        checkpoints: Path,
        seed: int,
        effort: float,
        progress: Progress,
    ) -> None:
        checkpoints.mkdir(parents=True, exist_ok=True)
        self.checkpoints, self.seed, self.effort, self.progress = (
            checkpoints,
            seed,
            effort,
            progress,
        )
        shuffled = [pictures[i] for i in self.rng("split").permutation(len(pictures))]
        spared = min(len(pictures) // VALIDATE_ONE_IN, self.scaled(MOST_VALIDATED, 10))
        self.validation, training = shuffled[:spared], shuffled[spared:]
        labelled = [picture for picture in training if len(picture.boxes)]
        read = self.counted("cutting faces", labelled[: self.scaled(MOST_FACE_PICTURES, 200)])
        self.faces = self.step("faces", Faces, lambda _: typical(cut_faces(read)))
        self.walk = walk_for(float(np.median(self.faces.aspects)))
        self.scenery = Scenery(training, self.walk)

    def scaled(self, full: int, least: int) -> int:
        return max(least, round(full * self.effort))

    def rng(self, name: str) -> Generator:
        """Each step has its own, so that a resumed run gives the model of an unbroken one."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def step(self, name: str, kind: type[Kept], make: Callable[[Generator], Kept]) -> Kept:
        """What `make` gives, or gave on an earlier run."""
        path = self.checkpoints / f"{name}.msgpack"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_bytes(
                msgspec.msgpack.encode(make(self.rng(name)), enc_hook=_array_to_npy)
            )
            partial.replace(path)
        return msgspec.msgpack.decode(path.read_bytes(), type=kind, dec_hook=_array_from_npy)

    def counted(self, name: str, items: Sequence[Item]) -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            self.progress(name, done, len(items))

    def model(self, stages: Iterable[Any]) -> Model:
        """Asks for as many votes as leave few false faces in the pictures kept for validation."""
        never_accepting = Model(walk=self.walk, stages=list(stages), threshold=math.inf)
        total = len(self.validation)
        curve = evaluate(
            Detector(never_accepting),
            self.validation,
            MATCH_IOU,
            lambda done: self.progress("setting the threshold", done, total),
        )
        false = curve.scores[~curve.is_face][int(FALSE_PER_PICTURE * total) :]
        # A score is 1 - exp(-evidence / votes), up to a constant.
        doubt = max(1 - float(false.max(initial=0)), 1e-6)
        votes = max(VOTES, round(VOTES * math.log(doubt) / math.log(1 - AIMED_THRESHOLD)))
        threshold = round(max(1 - doubt ** (VOTES / votes), LEAST_THRESHOLD), 2)
        return replace(never_accepting, walk=replace(self.walk, votes=votes), threshold=threshold)


def walk_for(aspect: float) -> Walk:
    """The first paper's search, for things whose height is `aspect` times their width."""
    width = 1 / (WINDOW_SHARE * math.sqrt(aspect))
    return Walk(
        window_px=WINDOW_PX,
        face_px=WINDOW_PX * width / math.sqrt(SCALE_STEP),
        scale_step=SCALE_STEP,
        step_px=STEP_PX,
        fine_step_px=FINE_STEP_PX,
        votes=VOTES,
        face_in_window=((1 - width) / 2, (1 - width * aspect) / 2, width, width * aspect),
    )
