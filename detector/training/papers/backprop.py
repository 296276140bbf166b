"""A perceptron's squared error and its gradient, over its weights as one vector."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from detector.kernels import Floats, Mask
from detector.perceptron import Perceptron

BATCH = 1024  # examples whose hidden layer stays in the cache


def random_weights(connected: Mask, rng: Generator) -> Floats:
    """`connected`, of shape (units, inputs), says which inputs each hidden unit has."""
    units = len(connected)
    hidden = rng.normal(size=connected.shape) * connected / np.sqrt(connected.sum(1, keepdims=True))
    output = rng.normal(size=units) / np.sqrt(units)
    return _joined(np.column_stack([hidden, np.zeros(units)]), np.append(output, 0))


def as_perceptron(weights: Floats, inputs: int) -> Perceptron:
    units = (len(weights) - 1) // (inputs + 2)
    return Perceptron(weights[: -units - 1].reshape(units, -1), weights[-units - 1 :])


def forward(weights: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """The hidden layer and the output, for each row of `inputs`."""
    network = as_perceptron(weights, inputs.shape[1])
    hidden = np.tanh(inputs @ network.hidden[:, :-1].T + network.hidden[:, -1])
    return hidden, np.tanh(hidden @ network.output[:-1] + network.output[-1])


class Examples(NamedTuple):
    inputs: Floats  # (n, inputs)
    targets: Floats

    def errors(self, weights: Floats) -> Floats:
        errors: Floats = np.square(forward(weights, self.inputs)[1] - self.targets)
        return errors

    def gradient(self, weights: Floats, connected: Mask, decay: float) -> tuple[float, Floats]:
        """The mean squared error plus `decay` times the squared weights, and its gradient."""
        network, error = as_perceptron(weights, self.inputs.shape[1]), 0.0
        by_hidden, by_output = np.zeros_like(network.hidden), np.zeros_like(network.output)
        for start in range(0, len(self.targets), BATCH):
            inputs = self.inputs[start : start + BATCH]
            hidden, outputs = forward(weights, inputs)
            misses = outputs - self.targets[start : start + BATCH]
            at_output = 2 * misses * (1 - outputs**2)
            at_hidden = at_output[:, None] * network.output[:-1] * (1 - hidden**2)
            by_output += np.append(at_output @ hidden, at_output.sum())
            by_hidden[:, :-1] += at_hidden.T @ inputs
            by_hidden[:, -1] += at_hidden.sum(axis=0)
            error += float(misses @ misses)
        by_hidden[:, :-1] *= connected
        count, penalty = len(self.targets), decay * float(weights @ weights)
        return error / count + penalty, _joined(by_hidden, by_output) / count + 2 * decay * weights


def _joined(hidden: np.ndarray, output: np.ndarray) -> Floats:
    return np.concatenate([hidden.ravel(), output], dtype=np.float32)
