"""The second paper's cascade: small networks on the central moments of a window's components.

The matrices take 96 bytes a pixel, and their powers outgrow a double far from the origin. So they
are built for one tile at a time, about its middle, and every classifier runs before the next tile.
"""

from typing import NamedTuple

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.moments import (
    CHANNELS,
    ORDERS,
    Doubles,
    central_moments,
    channels_of,
    integral_moments,
)
from detector.perceptron import Perceptron, as_score
from detector.stages.levels import REJECTED, WINDOW_PX, Corners, LevelStage, extent, tiles

GRID = 10  # components have their corners on a grid of 10x10 cells
CELL_PX = WINDOW_PX // GRID
TILE_PX = 64  # the largest sum of a tile stays under 2**53, so it is exact
DARKEST_MEAN = 2.0  # keeps a black window's features finite
CHANNEL, P, Q, LEFT, TOP, RIGHT, BOTTOM = range(7)  # the columns of a table of features


class Classifier(NamedTuple):
    features: np.ndarray  # (n, 7)
    network: Perceptron
    floor: float  # the least output that passes
    detection_rate: float  # on the examples kept for validation
    false_positive_rate: float

    def operations(self) -> int:
        """For its features: per matrix read, 3 sums and 3 for the expansion; then a division."""
        return int((6 * (self.features[:, P] + 1) * (self.features[:, Q] + 1) + 1).sum())


class Moments(LevelStage, tag="moments"):
    classifiers: list[Classifier]

    def __post_init__(self) -> None:
        limits = CHANNELS - 1, ORDERS - 1, ORDERS - 1, GRID, GRID, GRID, GRID
        for features, network, *_ in self.classifiers:
            network.check(len(features))
            if features.shape[1:] != (7,) or (features < 0).any() or (features > limits).any():
                raise ValueError("a moment lies outside its window")

    def parts(self) -> list[LevelStage]:
        return [
            Moments(name=f"{self.name} {number}", classifiers=[classifier])
            for number, classifier in enumerate(self.classifiers, 1)
        ]

    def scores(self, plane: Bytes, corners: Corners) -> Floats:
        scores = np.full(len(corners), REJECTED, np.float32)
        for members in tiles(corners, TILE_PX, CELL_PX):
            matrices, cells = _tile(plane, corners.take(members, axis=0))
            for features, network, floor, *_ in self.classifiers:
                outputs = network.respond(_features(matrices, cells, features))
                members, cells, outputs = _passing(members, cells, outputs, floor)
                if not len(members):
                    break
            else:
                scores[members] = as_score(outputs)
        return scores


@kernel
def features_at(plane: Bytes, corners: Corners, features: Integers) -> Floats:
    """The features of windows that lie apart, of shape (windows, features)."""
    values = np.empty((len(corners), len(features)), np.float32)
    for i in range(len(corners)):
        matrices, cells = _tile(plane, corners[i : i + 1])
        values[i] = _features(matrices, cells, features)[:, 0]
    return values


@kernel
def _tile(plane: Bytes, corners: Corners) -> tuple[Doubles, Integers]:
    left, top, right, bottom = extent(corners)
    cells = np.empty_like(corners)
    for i in range(len(corners)):
        cells[i, 0], cells[i, 1] = (
            (corners[i, 0] - left) // CELL_PX,
            (corners[i, 1] - top) // CELL_PX,
        )
    return integral_moments(channels_of(plane, left, top, right, bottom), CELL_PX), cells


@kernel
def _features(matrices: Doubles, cells: Integers, features: Integers) -> Floats:
    """Of shape (features, windows): each over the window's mean and its side ** (p + q + 2)."""
    values = np.empty((len(features), len(cells)), np.float32)
    moments, per_mean = np.empty(len(cells)), np.empty(len(cells))
    central_moments(matrices, CELL_PX, np.array([0, 0, 0, 0, 0, GRID, GRID]), cells, moments)
    for i in range(len(cells)):
        per_mean[i] = 1 / max(moments[i] / WINDOW_PX**2, DARKEST_MEAN)
    for f, feature in enumerate(features):
        central_moments(matrices, CELL_PX, feature, cells, moments)
        per_size = 1 / WINDOW_PX ** (feature[P] + feature[Q] + 2)
        for i in range(len(cells)):
            values[f, i] = moments[i] * per_mean[i] * per_size
    return values


@kernel
def _passing(
    members: Integers, cells: Integers, outputs: Floats, floor: float
) -> tuple[Integers, Integers, Floats]:
    """Moves what passed to the front, in place."""
    count = 0
    for i in range(len(outputs)):
        members[count], outputs[count] = members[i], outputs[i]
        cells[count, 0], cells[count, 1] = cells[i, 0], cells[i, 1]
        count += outputs[i] >= floor
    return members[:count], cells[:count], outputs[:count]
