"""Windows: the places where a face may be, which each stage thins out.

They are one float32 array of shape (n, 6), with the columns named here. The box is in pixels of
the picture. SCORE is from 0 to 1, and SCALE is that of the pyramid level that the window is on.
"""

import numpy as np

from detector.kernels import Floats, kernel

Windows = Floats
X, Y, W, H, SCORE, SCALE = range(6)
NO_WINDOWS: Windows = np.zeros((0, 6), np.float32)


@kernel
def octave_of(window: Floats) -> int:
    """The smallest of the picture's halvings that is no smaller than the window's level."""
    octave = 0
    while window[SCALE] * (2 << octave) <= 1:
        octave += 1
    return octave


@kernel
def shared_area(a: Floats, b: Floats) -> float:
    width = min(a[X] + a[W], b[X] + b[W]) - max(a[X], b[X])
    height = min(a[Y] + a[H], b[Y] + b[H]) - max(a[Y], b[Y])
    return float(max(width, 0.0) * max(height, 0.0))


@kernel
def iou(a: Floats, b: Floats) -> float:
    shared = shared_area(a, b)
    return float(shared / (a[W] * a[H] + b[W] * b[H] - shared))


@kernel
def overlaps(left: Floats, right: Floats) -> Floats:
    """The IoU of every pair of boxes, of shape (len(left), len(right))."""
    table = np.empty((len(left), len(right)), np.float32)
    for i in range(len(left)):
        for j in range(len(right)):
            table[i, j] = iou(left[i], right[j])
    return table


def suppressed(windows: Windows, max_iou: float, max_inside: float = 1.0) -> Windows:
    """The windows, best first, less each that a better one overlaps or mostly holds."""
    if len(windows) < 2:
        return windows
    ranked = windows.take((-windows[:, SCORE]).argsort(kind="stable"), axis=0)
    return _unsuppressed(ranked, ranked[:, X].argsort(), max_iou, max_inside)


@kernel
def _unsuppressed(ranked: Windows, by_x: np.ndarray, max_iou: float, max_inside: float) -> Windows:
    xs = np.empty(len(ranked), np.float32)
    for i in range(len(xs)):
        xs[i] = ranked[by_x[i], X]
    keep = np.ones(len(ranked), np.bool_)
    for best in range(len(ranked)):
        if not keep[best]:
            continue
        # Only neighbours in x are compared, which keeps crowds and large pictures quick.
        a = ranked[best]
        start, end = np.searchsorted(xs, a[X] - 3 * a[W]), np.searchsorted(xs, a[X] + a[W])
        for other in by_x[start:end]:
            if other > best and keep[other]:
                b = ranked[other]
                inside = shared_area(a, b) / min(a[W] * a[H], b[W] * b[H])
                keep[other] = iou(a, b) <= max_iou and inside <= max_inside + 1e-4
    count = 0
    for i in range(len(keep)):
        for field in range(6):
            ranked[count, field] = ranked[i, field]
        count += keep[i]
    return ranked[:count]
