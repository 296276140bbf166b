"""One stage: resilient back-propagation, early stopping, and a threshold from the ROC curve."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from detector.kernels import Floats, Integers
from detector.perceptron import Perceptron
from detector.stages.moments import Classifier, features_at
from detector.training.pakazad.selection import select_features
from detector.training.papers.backprop import Examples, as_perceptron, forward, random_weights
from detector.training.papers.patches import Patches, as_level

DETECTION_RATE = 0.991
SELECTION_EXAMPLES = 3000  # of each kind
MOST_EPOCHS, PATIENCE = 600, 40
FIRST_STEP, GROW, SHRINK, STEP_LIMITS = 0.01, 1.2, 0.5, (1e-6, 0.1)
DECAY = 0.5  # over the number of examples


class Split(NamedTuple):
    faces: Patches
    others: Patches

    def examples(self, features: Integers) -> Examples:
        targets = np.repeat(np.array([1, -1], np.float32), [len(self.faces), len(self.others)])
        return Examples(features_at(*as_level(np.concatenate(self)), features), targets)


def train_classifier(
    training: Split, validation: Split, feature_count: int, units: int, rng: Generator
) -> Classifier:
    some = min(SELECTION_EXAMPLES, len(training.faces) // 2)
    features = select_features(training.faces[:some], training.others[:some], feature_count)
    taught, spared = training.examples(features), validation.examples(features)
    mean, deviation = taught.inputs.mean(axis=0), taught.inputs.std(axis=0) + np.float32(1e-20)
    for inputs in (taught.inputs, spared.inputs):
        inputs[:] = (inputs - mean) / deviation
    weights = resilient_fit(taught, spared, units, rng)

    outputs = forward(weights, spared.inputs)[1]
    on_faces, on_others = outputs[spared.targets > 0], outputs[spared.targets < 0]
    # Above 0 a stage would lose faces only to reject what it already calls a non-face.
    floor = min(float(np.quantile(on_faces, 1 - DETECTION_RATE, method="lower")), 0.0)
    network = _for_raw_inputs(as_perceptron(weights, len(features)), mean, deviation)
    rates = float((on_faces >= floor).mean()), float((on_others >= floor).mean())
    return Classifier(features, network, floor, *rates)


def resilient_fit(taught: Examples, spared: Examples, units: int, rng: Generator) -> Floats:
    """Each weight has its own step, which grows while its gradient keeps its sign.

    The weights with the least error on `spared` are kept, and training stops when none has come
    for a while.
    """
    connected = np.ones((units, taught.inputs.shape[1]), np.bool_)
    best = weights = random_weights(connected, rng)
    steps, last_signs = np.full_like(weights, FIRST_STEP), np.zeros_like(weights)
    least_error, best_epoch = np.inf, 0
    for epoch in range(MOST_EPOCHS):
        signs = np.sign(taught.gradient(weights, connected, DECAY / len(taught.targets))[1])
        turned = signs * last_signs < 0
        steps[signs * last_signs > 0] *= GROW
        steps[turned] *= SHRINK
        steps, signs[turned] = steps.clip(*STEP_LIMITS), 0
        weights, last_signs = (weights - signs * steps).astype(np.float32), signs
        if (error := float(spared.errors(weights).mean())) < least_error:
            best, least_error, best_epoch = weights, error, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best


def _for_raw_inputs(network: Perceptron, mean: Floats, deviation: Floats) -> Perceptron:
    """Folds the inputs' standardisation into the weights, so that detection need not do it."""
    scaled = network.hidden[:, :-1] / deviation
    return Perceptron(
        np.column_stack([scaled, network.hidden[:, -1] - scaled @ mean]), network.output
    )
