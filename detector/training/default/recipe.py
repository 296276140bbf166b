"""The default model's recipe: which networks, on what samples, for how long."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from numpy.random import Generator

from detector.errors import UsageError
from detector.kernels import Floats
from detector.model import Model
from detector.stages.base import Stage
from detector.stages.proposer import WALK, Proposer
from detector.stages.verifier import Verifier
from detector.training.default.album import Album
from detector.training.default.fitting import Batch, fit
from detector.training.default.mining import false_windows, pick_hard, random_windows
from detector.training.default.networks import Layer, convolutional, export, quantised
from detector.training.default.samples import Jitter, proposer_batch, verifier_batch
from detector.training.default.skin import learn_skin_table
from detector.training.labels import LabelledPicture


class Plan(NamedTuple):
    name: str
    layers: list[Layer]
    steps: int
    faces: int  # in a batch
    others: int
    least_face_px: int
    crop_px: int = 0
    jitter: Jitter = Jitter(0, 0)


PROPOSER = Plan(
    "proposer",
    [(16, 4, 4, 0), (32, 3, 2, 0), (32, 3, 1, 0), (32, 2, 1, 0)],
    steps=24_000,
    faces=64,
    others=32,
    least_face_px=14,
)
VERIFIER = Plan(
    "verifier",
    [(16, 2, 1, 0), (32, 3, 2, 0), (32, 3, 1, 0), (64, 3, 1, 0), (128, 3, 1, 0)],
    steps=20_000,
    faces=80,
    others=176,
    least_face_px=17,
    crop_px=32,
    jitter=Jitter(0.13, 0.2),
)
JUDGE = Plan(
    "judge",
    [(32, 3, 1, 1), (64, 3, 2, 1), (64, 3, 1, 1), (96, 3, 2, 1), (96, 3, 1, 0), (192, 3, 1, 0)],
    steps=28_000,
    faces=64,
    others=128,
    least_face_px=18,
    crop_px=40,
    jitter=Jitter(0.07, 0.11),
)

# Floors on each network's score: loose ones for mining, and those that the model ships with.
MINING_FLOORS = 0.03, 0.02
PROPOSER_FLOORS = {"floor": 0.15, "still_floor": 0.05}
VERIFIER_FLOORS = {"floor": 0.2, "still_floor": 0.1}
THRESHOLD = 0.92
CALIBRATION_BATCHES = 16
FULL_WEIGHT_PX = 30  # narrower faces are mostly blur, and are drawn less often
CLOSE_UP_WEIGHT = 0.4  # as are faces that fill their picture, which lack context


class Recipe:
    def __init__(
        self,
        pictures: list[LabelledPicture],
        checkpoints: Path,
        seed: int,
        effort: float,
        progress: Callable[[str, int, int], None],
    ) -> None:
        torch.set_num_threads(1)  # sums then have one order, and a seed gives one model
        checkpoints.mkdir(parents=True, exist_ok=True)
        self.checkpoints, self.seed, self.effort = checkpoints, seed, effort
        self.progress = progress
        self.album = Album.of(pictures, self._advancer("reading pictures", len(pictures)))

    def model(self) -> Model:
        skin = learn_skin_table(self.album, self._faces(JUDGE)[0], self._anywhere)
        proposer = Proposer(name="proposer", graph=self._proposer(), max_iou=0.5, **PROPOSER_FLOORS)
        loose: list[Stage] = [replace(proposer, floor=MINING_FLOORS[0])]
        verifier = replace(self._verifier(VERIFIER, loose), **VERIFIER_FLOORS)
        loose.append(replace(verifier, floor=MINING_FLOORS[1]))
        judge = replace(self._verifier(JUDGE, loose), mirror_between=(0.3, 0.99))
        return Model(walk=WALK, stages=[skin, proposer, verifier, judge], threshold=THRESHOLD)

    def _proposer(self) -> bytes:
        faces, shares = self._faces(PROPOSER)

        def draw(rng: Generator) -> Batch:
            on_faces = faces[shares.searchsorted(rng.random(PROPOSER.faces))]
            places = np.concatenate([on_faces, rng.choice(self._anywhere, PROPOSER.others)])
            return Batch(*proposer_batch(self.album, places, self._noise, rng))

        graph = export(self._fit(PROPOSER, 1, draw, np.zeros(0, np.float32)))
        # A first layer on one channel is slower in 8 bits.
        return quantised(graph, self._calibration(draw), first_too=False)

    def _calibration(self, draw: Callable[[Generator], Batch]) -> Iterator[Floats]:
        rng = np.random.default_rng(self.seed)
        return (draw(rng).pixels for _ in range(CALIBRATION_BATCHES))

    def _verifier(self, plan: Plan, before: list[Stage]) -> Verifier:
        (faces, shares), false = self._faces(plan), self._mined(plan, before)
        hardness = false[:, 5].copy()

        def draw(rng: Generator) -> Batch:
            picked = pick_hard(hardness, plan.others, rng)
            on_faces = faces[shares.searchsorted(rng.random(plan.faces))]
            places = np.concatenate([on_faces, false[picked, :5]])

            def learn(scores: Floats) -> None:
                hardness[picked] = (hardness[picked] + scores[plan.faces :]) / 2

            shape = plan.faces, plan.crop_px, plan.jitter
            return Batch(*verifier_batch(self.album, places, *shape, self._noise, rng), learn)

        graph = export(self._fit(plan, 6, draw, hardness), dense_from=len(plan.layers) - 1)
        graph = quantised(graph, self._calibration(draw))
        return Verifier(
            name=plan.name, graph=graph, crop_px=plan.crop_px, floor=0, still_floor=0, max_iou=0.45
        )

    def _fit(
        self, plan: Plan, channels: int, draw: Callable[[Generator], Batch], hardness: Floats
    ) -> Any:
        torch.manual_seed(self.seed)
        network = convolutional(channels, plan.layers)
        steps = max(1, round(plan.steps * self.effort))
        checkpoint, advance = self.checkpoints / f"{plan.name}.pt", self._advancer(plan.name, steps)
        fit(
            network,
            draw,
            hardness,
            steps=steps,
            seed=self.seed,
            checkpoint=checkpoint,
            advance=advance,
        )
        return network

    def _mined(self, plan: Plan, before: list[Stage]) -> Floats:
        path = self.checkpoints / f"{plan.name}-false.npy"
        if not path.exists():
            advance = self._advancer(f"mining for the {plan.name}", len(self.album.layouts))
            false = false_windows(self.album, before, advance)
            if not len(false):
                raise UsageError("the pictures have too little background to learn from: add some")
            np.save(partial := path.with_suffix(".partial.npy"), false)
            partial.replace(path)
        mined: Floats = np.load(path)
        return mined

    def _faces(self, plan: Plan) -> tuple[Floats, np.ndarray]:
        """The faces, and the running total of their chances of being drawn."""
        faces = self.album.faces(plan.least_face_px)
        if not len(faces):
            raise UsageError(f"no labelled face is {plan.least_face_px} px wide or more")
        picture_widths = self.album.layouts[faces[:, 0].astype(int), 0, 0, 2]
        weights = np.minimum(faces[:, 3] / FULL_WEIGHT_PX, 1).astype(np.float64)
        weights[faces[:, 3] > 0.6 * picture_widths] *= CLOSE_UP_WEIGHT
        totals = weights.cumsum()
        return faces, totals / totals[-1]

    @cached_property
    def _anywhere(self) -> Floats:
        return random_windows(self.album, 1_000_000, np.random.default_rng(self.seed))

    @cached_property
    def _noise(self) -> Floats:
        return np.random.default_rng(self.seed).standard_normal(2**18, np.float32)

    def _advancer(self, step: str, total: int) -> Callable[[int], None]:
        return lambda done: self.progress(step, done, total)
