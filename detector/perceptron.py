"""The network of both papers: one hidden layer, one output, and tanh throughout."""

from typing import NamedTuple

import numpy as np

from detector.kernels import Floats, kernel


class Perceptron(NamedTuple):
    """Each unit's bias is its last weight. A weight of 0 is no connection, and costs nothing."""

    hidden: np.ndarray  # (units, inputs + 1)
    output: np.ndarray  # (units + 1,)

    def check(self, inputs: int) -> None:
        """Kernels check no index, so a model's shapes are checked as it loads."""
        if self.output.ndim != 1 or self.hidden.shape != (len(self.output) - 1, inputs + 1):
            raise ValueError("a network's weights do not fit its inputs")

    def respond(self, inputs: Floats) -> Floats:
        """From -1 to 1 for each column of `inputs`."""
        return _respond(self.hidden, self.output, inputs)


def as_score(outputs: Floats) -> Floats:
    """From 0 to 1, and steep, so that many doubtful windows do not outvote a few sure ones."""
    return np.square(np.square((outputs + 1) / 2))


@kernel
def _respond(hidden: Floats, output: Floats, inputs: Floats) -> Floats:
    # Examples are the inner loop, which vectorises with no reordering of any sum.
    count = inputs.shape[1]
    totals, sums = np.full(count, output[-1], np.float32), np.empty(count, np.float32)
    for unit in range(len(hidden)):
        sums[:] = hidden[unit, -1]
        for source in range(len(inputs)):
            weight = hidden[unit, source]
            if weight != 0:
                for i in range(count):
                    sums[i] += weight * inputs[source, i]
        weight = output[unit]
        for i in range(count):
            totals[i] += weight * _tanh(sums[i])
    for i in range(count):
        totals[i] = _tanh(totals[i])
    return totals


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction: within 1e-4, and unlike the library's it vectorises."""
    single = np.float32
    x = min(max(x, single(-4.97)), single(4.97))
    square = x * x
    above = single(135135) + square * (single(17325) + square * (single(378) + square))
    below = single(135135) + square * (
        single(62370) + square * (single(3150) + square * single(28))
    )
    return x * above / below
