"""Møller's scaled conjugate gradient, which needs no line search and no learning rate."""

from collections.abc import Callable

import numpy as np

from detector.kernels import Floats

PROBE = 1e-2  # the step that measures curvature; single precision needs it this long
FIRST_DAMPING = 1e-3


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], weights: Floats, iterations: int
) -> Floats:
    """`objective` gives the error and its gradient."""
    error, gradient = objective(weights)
    direction, damping, bend = -gradient, FIRST_DAMPING, None
    for _ in range(iterations):
        length = float(direction @ direction)
        if length < 1e-20:
            break
        if bend is None:
            probe = PROBE / np.sqrt(length).item()
            bend = float(direction @ (objective(weights + probe * direction)[1] - gradient)) / probe
        if bend + damping * length <= 0:  # damp until the curvature is positive
            damping = -2 * bend / length
        curvature, slope = bend + damping * length, -float(direction @ gradient)
        trial = weights + slope / curvature * direction
        trial_error, trial_gradient = objective(trial)
        agreement = 2 * curvature * (error - trial_error) / slope**2  # with the quadratic model
        if agreement >= 0:
            turn = float(trial_gradient @ (trial_gradient - gradient)) / slope
            direction = turn * direction - trial_gradient
            if direction @ trial_gradient >= 0:
                direction = -trial_gradient
            weights, error, gradient, bend = trial, trial_error, trial_gradient, None
        if agreement >= 0.75:
            damping /= 4
        elif agreement < 0.25:
            damping += curvature * (1 - agreement) / length
    return weights
