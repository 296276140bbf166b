"""Active training: each network gathers the faces and the non-faces that it gets wrong."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from detector.kernels import Floats, Mask
from detector.perceptron import Perceptron
from detector.stages.base import Stage
from detector.stages.levels import levels
from detector.stages.retinal import INPUTS, Retinal, prepared, receptive_fields
from detector.training.kurylyak.conjugate import minimise
from detector.training.papers.backprop import Examples, as_perceptron, forward, random_weights
from detector.training.papers.course import Course
from detector.training.papers.patches import NO_PATCHES, PATCH_PX, Patches, as_level
from detector.training.papers.scenery import View

FIRST_EXAMPLES = 500  # of each kind
TARGET = 0.9
ITERATIONS, LAST_ITERATIONS = 25, 100
DECAY = 0.1  # over the number of examples
TOO_LARGE_ERROR, MOST_DROPPED = 0.2, 2  # in a round
MOST_VIEWS, LEAST_VIEWS = 60, 20  # in a round; several, so that no one picture fills it


class Schedule(NamedTuple):
    rounds: int
    gathered: int  # faces, and as many non-faces, in a round
    networks: int
    copies: int  # of the 26 hidden units


class Lesson(NamedTuple):
    """What a round did to one network: enough to take up training from there."""

    weights: np.ndarray
    dropped: list[int]  # from the set, in turn
    faces: np.ndarray  # then added to it, by index
    others: np.ndarray  # and these patches


class Learner:
    def __init__(self, faces: Floats, connected: Mask) -> None:
        self.faces, self.connected = faces, connected
        self.weights = np.zeros(0, np.float32)
        self.examples = Examples(np.zeros((0, INPUTS), np.float32), np.zeros(0, np.float32))

    def begin(self, rng: Generator) -> Lesson:
        noise = rng.integers(0, 256, (FIRST_EXAMPLES, PATCH_PX, PATCH_PX), np.uint8)
        faces = rng.permutation(len(self.faces))[:FIRST_EXAMPLES]
        return Lesson(random_weights(self.connected, rng), [], faces, noise)

    def take(self, lesson: Lesson) -> None:
        self.weights, examples = lesson.weights, self.examples
        for index in lesson.dropped:
            examples = _without(examples, index)
        counts = len(lesson.faces), len(lesson.others)
        added = np.repeat(np.array([TARGET, -TARGET], np.float32), counts)
        self.examples = Examples(
            np.concatenate([examples.inputs, self.faces[lesson.faces], inputs_of(lesson.others)]),
            np.concatenate([examples.targets, added]),
        )

    def study(self, iterations: int) -> tuple[Floats, list[int]]:
        """Trains, and while the error is too large drops the worst example and trains on."""
        examples, dropped = self.examples, list[int]()
        weights = self._fit(examples, self.weights, iterations)
        while len(dropped) < MOST_DROPPED:
            if (errors := examples.errors(weights)).mean() <= TOO_LARGE_ERROR:
                break
            dropped.append(int(errors.argmax()))
            examples = _without(examples, dropped[-1])
            weights = self._fit(examples, weights, 1)
        return weights, dropped

    def missed_faces(self, weights: Floats, count: int, rng: Generator) -> np.ndarray:
        """Faces that it calls non-faces, made up to `count` with random ones."""
        order = rng.permutation(len(self.faces))
        found = forward(weights, self.faces)[1][order] > 0
        return order[np.argsort(found, kind="stable")[:count]]

    def _fit(self, examples: Examples, weights: Floats, iterations: int) -> Floats:
        decay = DECAY / len(examples.targets)
        objective = partial(examples.gradient, connected=self.connected, decay=decay)
        return minimise(objective, weights, iterations)


def train_ensemble(
    course: Course, faces: Patches, before: Sequence[Stage], schedule: Schedule
) -> list[Perceptron]:
    """The networks take their rounds together, so that each picture is read once for all."""
    inputs, connected = inputs_of(faces), np.tile(receptive_fields(), (schedule.copies, 1))
    learners = [Learner(inputs, connected) for _ in range(schedule.networks)]

    def one_round(rng: Generator) -> list[Lesson]:
        studied = [learner.study(ITERATIONS) for learner in learners]
        networks = [as_perceptron(weights, INPUTS) for weights, _ in studied]
        false = _false_faces(course, before, networks, schedule.gathered, rng)
        return [
            Lesson(weights, dropped, learner.missed_faces(weights, schedule.gathered, rng), others)
            for learner, (weights, dropped), others in zip(learners, studied, false, strict=True)
        ]

    for number, learner in enumerate(learners):
        learner.take(learner.begin(course.rng(f"network {number}")))
    for number in course.counted("retinal networks", range(schedule.rounds)):
        lessons = course.step(f"round-{number}", list[Lesson], one_round)
        for learner, lesson in zip(learners, lessons, strict=True):
            learner.take(lesson)
    last = course.scaled(LAST_ITERATIONS, ITERATIONS)
    return [as_perceptron(learner.study(last)[0], INPUTS) for learner in learners]


def inputs_of(patches: Patches) -> Floats:
    return np.ascontiguousarray(prepared(*as_level(patches)).T)


def _false_faces(
    course: Course, before: Sequence[Stage], networks: list[Perceptron], count: int, rng: Generator
) -> list[Patches]:
    """For each network, up to `count` windows of scenery in which it sees a face."""
    ensemble = Retinal(name="learning", networks=networks, agree=1)
    found = [NO_PATCHES] * len(networks)
    views = course.scenery.views(before, rng)
    for picture, windows in islice(views, course.scaled(MOST_VIEWS, LEAST_VIEWS)):
        if not len(windows):
            continue
        outputs = np.hstack([ensemble.outputs(*level) for level in levels(picture, windows)])
        for i, row in enumerate(outputs):
            wanted = min(-(-count // LEAST_VIEWS), count - len(found[i]))
            found[i] = np.concatenate(
                [found[i], View(picture, windows[row > 0]).sample(wanted, rng)]
            )
        if min(map(len, found)) == count:
            break
    return found


def _without(examples: Examples, index: int) -> Examples:
    return Examples(*(np.delete(column, index, axis=0) for column in examples))
