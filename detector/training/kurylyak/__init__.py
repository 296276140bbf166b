"""Training the first paper's model: skin rules, Haar-like features and retinal networks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from detector.model import Model
from detector.stages.haar import Haar
from detector.stages.retinal import Retinal
from detector.stages.skin_rules import Space
from detector.training.kurylyak.active import Schedule, train_ensemble
from detector.training.kurylyak.haar import select_haar
from detector.training.kurylyak.skin import fit_skin_rules
from detector.training.labels import LabelledPicture
from detector.training.papers.course import Course, Progress
from detector.training.papers.faces import virtual_examples

VIRTUAL_FACES = 60_000
HAAR_VIEWS, HAAR_PER_VIEW = 150, 500
AGREE = 2  # of three networks


def train(
    pictures: list[LabelledPicture],
    checkpoints: Path,
    seed: int,
    effort: float,
    progress: Progress,
    *,
    spaces: Sequence[Space] = ("rgb", "tsl"),
    haar_features: int = 6,
) -> Model:
    course = Course(pictures, checkpoints, seed, effort, progress)
    count = course.scaled(VIRTUAL_FACES, 2000)
    faces = virtual_examples(course.faces, count, course.rng("virtual examples"))

    def choose_haar(rng: Generator) -> Haar:
        views = course.scenery.views([], rng)
        turns = course.counted("Haar-like features", range(course.scaled(HAAR_VIEWS, 10)))
        others = [next(views).sample(HAAR_PER_VIEW, rng) for _ in turns]
        return select_haar(faces, np.concatenate(others), haar_features)

    haar = course.step("haar", Haar, choose_haar)
    # The paper adds 25 of each kind a round. Faces that are not aligned need many more.
    schedule = Schedule(rounds=course.scaled(36, 4), gathered=300, networks=3, copies=2)
    networks = train_ensemble(course, faces, [haar], schedule)
    skin = fit_skin_rules(course.faces.colours, spaces)
    retinal = Retinal(name="retinal", networks=networks, agree=AGREE)
    return course.model([*([skin] if skin else []), haar, retinal])
