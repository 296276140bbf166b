"""The first paper's classifier: an ensemble of retinally connected networks, with arbitration."""

import numpy as np

from detector.kernels import Bytes, Floats, Mask, kernel
from detector.perceptron import Perceptron, as_score
from detector.stages.levels import REJECTED, WINDOW_PX, Corners, LevelStage

BATCH = 112  # windows whose inputs stay in the cache together
GREYS = 256

_DOWN, _ACROSS = np.mgrid[:WINDOW_PX, :WINDOW_PX] - (WINDOW_PX - 1) / 2
OVAL = (_ACROSS / 10) ** 2 + (
    _DOWN / 11.5
) ** 2 <= 1  # leaves out the corners, which are background
ROWS, COLUMNS = (np.ascontiguousarray(indices) for indices in np.nonzero(OVAL))
INPUTS = len(ROWS)
# Twice each pixel's distance from the centre, which is whole.
ACROSS, DOWN = (2 * _ACROSS[OVAL]).astype(np.int32), (2 * _DOWN[OVAL]).astype(np.int32)
ACROSS_SQUARES, DOWN_SQUARES = int(ACROSS @ ACROSS), int(DOWN @ DOWN)


class Retinal(LevelStage, tag="retinal"):
    networks: list[Perceptron]
    agree: int  # how many must see a face: 1 is OR, all is AND, and between is a vote

    def __post_init__(self) -> None:
        for network in self.networks:
            network.check(INPUTS)

    def scores(self, plane: Bytes, corners: Corners) -> Floats:
        outputs = self.outputs(plane, corners)
        scores = as_score(outputs.mean(axis=0))
        return np.where((outputs > 0).sum(axis=0) >= self.agree, scores, np.float32(REJECTED))

    def outputs(self, plane: Bytes, corners: Corners) -> Floats:
        """Of shape (networks, windows)."""
        outputs = np.empty((len(self.networks), len(corners)), np.float32)
        for start in range(0, len(corners), BATCH):
            inputs = prepared(plane, corners[start : start + BATCH])
            for row, network in zip(outputs, self.networks, strict=True):
                row[start : start + BATCH] = network.respond(inputs)
        return outputs


def receptive_fields() -> Mask:
    """What each hidden unit sees, of shape (26, INPUTS): 4 quarters, 16 squares and 6 stripes."""
    blocks = [
        (ROWS // side == row) & (COLUMNS // side == column)
        for side in (10, 5)
        for row in range(WINDOW_PX // side)
        for column in range(WINDOW_PX // side)
    ]
    return np.array(blocks + [(top <= ROWS) & (top + 5 > ROWS) for top in range(0, 16, 3)])


@kernel
def prepared(plane: Bytes, corners: Corners) -> Floats:
    """The ovals, with the light's slope taken off and then equalised, as (INPUTS, windows)."""
    inputs = np.empty((INPUTS, len(corners)), np.float32)
    flat, offsets = plane.ravel(), ROWS * plane.shape[1] + COLUMNS
    greys, counts = np.empty(INPUTS, np.int32), np.empty(GREYS, np.int32)
    ranks = np.empty(GREYS, np.float32)
    for n in range(len(corners)):
        at = corners[n, 1] * plane.shape[1] + corners[n, 0]
        for i in range(INPUTS):
            greys[i] = flat[np.uint64(at + offsets[i])]
        _correct_lighting(greys)
        _equalise(greys, counts, ranks)
        for i in range(INPUTS):
            inputs[i, n] = ranks[np.uint32(greys[i])]
    return inputs


@kernel
def _correct_lighting(greys: np.ndarray) -> None:
    """Takes off the plane of least squares. The oval is symmetric, so each slope is one sum."""
    total = across = down = 0
    for i in range(INPUTS):
        total, across = total + greys[i], across + greys[i] * ACROSS[i]
        down += greys[i] * DOWN[i]
    lift = np.float32(GREYS / 2 - total / INPUTS)
    per_x, per_y = np.float32(across / ACROSS_SQUARES), np.float32(down / DOWN_SQUARES)
    for i in range(INPUTS):
        slope = per_x * np.float32(ACROSS[i]) + per_y * np.float32(DOWN[i])
        greys[i] = min(max(np.int32(np.float32(greys[i]) + lift - slope), 0), GREYS - 1)


@kernel
def _equalise(greys: np.ndarray, counts: np.ndarray, ranks: Floats) -> None:
    """Fills `ranks` with each grey's middle rank, from -1 to 1."""
    counts[:] = 0
    for i in range(INPUTS):
        counts[np.uint32(greys[i])] += 1
    below = 0
    for grey in range(GREYS):
        ranks[grey] = np.float32(2 * below + counts[grey] - INPUTS) * np.float32(1 / INPUTS)
        below += counts[grey]
