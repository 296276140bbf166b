"""Training the second paper's model: a gradient filter, and seven classifiers on moments."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from detector.errors import UsageError
from detector.model import Model
from detector.stages.base import Stage
from detector.stages.gradient import Gradient
from detector.stages.moments import Classifier, Moments
from detector.training.labels import LabelledPicture
from detector.training.pakazad.classifier import Split, train_classifier
from detector.training.papers.course import Course, Progress
from detector.training.papers.faces import Faces, virtual_examples
from detector.training.papers.patches import NO_PATCHES, Patches, as_level

# Features, hidden units, and examples of each kind.
STAGES = [
    (6, 6, 8_000),
    (12, 10, 10_000),
    (20, 14, 12_000),
    (32, 20, 16_000),
    (48, 24, 20_000),
    (80, 32, 24_000),
    (128, 48, 30_000),
]
LEAST_EXAMPLES, LEAST_FALSE = 600, 50
MOST_VIEWS, LEAST_VIEWS = 1800, 300  # for a stage; many, so that no one picture fills it
VALIDATE_ONE_IN = 5
SPREAD = 0.6  # of the virtual examples: each stage must pass 99% of them, and still reject
FLATTEST_FACES, DIM_LIGHT = 0.005, 0.6  # the filter passes all but these, even this much dimmer


def train(
    pictures: list[LabelledPicture], checkpoints: Path, seed: int, effort: float, progress: Progress
) -> Model:
    course = Course(pictures, checkpoints, seed, effort, progress)
    across, down = DIM_LIGHT * np.quantile(course.faces.gradients, FLATTEST_FACES, axis=0)
    gradient = Gradient(name="gradient", least_across=float(across), least_down=float(down))
    classifiers: list[Classifier] = []
    for number, sizes in enumerate(STAGES, 1):
        make = partial(_next_classifier, course, gradient, classifiers, *sizes)
        if not (trained := course.step(f"stage-{number}", list[Classifier], make)):
            break
        classifiers += trained
    if not classifiers:
        raise UsageError("the pictures have too little background to learn from: add some")
    return course.model([gradient, Moments(name="moments", classifiers=classifiers)])


def _next_classifier(
    course: Course,
    gradient: Gradient,
    earlier: list[Classifier],
    features: int,
    units: int,
    examples: int,
    rng: Generator,
) -> list[Classifier]:
    """One more, or none if the earlier ones leave too few false positives to learn from."""
    count, so_far = course.scaled(examples, LEAST_EXAMPLES), Moments(name="", classifiers=earlier)
    name = f"stage {len(earlier) + 1} of {len(STAGES)}"
    false = _false_positives(
        course, [gradient, so_far] if earlier else [gradient], count, name, rng
    )
    if len(false) < LEAST_FALSE:
        return []

    def passing(faces: Faces, count: int) -> Patches:
        patches = virtual_examples(faces, count, rng, SPREAD)
        return patches[so_far.scores(*as_level(patches)) >= 0] if earlier else patches

    # Neither a face's virtual examples nor a picture's windows are on both sides.
    spared, cut = (
        np.arange(course.faces.number) % VALIDATE_ONE_IN == 0,
        len(false) // VALIDATE_ONE_IN,
    )
    training = Split(passing(course.faces.only(~spared), count), rng.permutation(false[cut:]))
    validation = Split(passing(course.faces.only(spared), count // 3), false[:cut])
    return [train_classifier(training, validation, features, units, rng)]


def _false_positives(
    course: Course, stages: list[Stage], count: int, name: str, rng: Generator
) -> Patches:
    found, total, views = [NO_PATCHES], 0, course.scenery.views(stages, rng)
    for _ in range(course.scaled(MOST_VIEWS, 40)):
        found.append(next(views).sample(count // course.scaled(LEAST_VIEWS, 10), rng))
        total += len(found[-1])
        if total >= count:
            break
        course.progress(name, total, count)
    course.progress(name, count, count)
    return np.concatenate(found)
