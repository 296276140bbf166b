"""Choosing the size and place of the Haar-like features, to lose under 1% of the training faces."""

from itertools import combinations, product

import numpy as np

from detector.errors import UsageError
from detector.kernels import Floats, Integers
from detector.stages.haar import LEAST_CONTRAST, Haar
from detector.stages.levels import WINDOW_PX
from detector.training.papers.patches import Patches

LOST_BY_PAIR = 0.003
LEAST_SIDE_PX = 4
LEAST_OTHERS = 100
# What matters is how far the faces' tail is from the rest, so their spread counts for more.
OTHERS_SPREAD_WEIGHT = 0.2


def select_haar(faces: Patches, others: Patches, count: int) -> Haar:
    """Adds the feature that most raises Fisher's criterion, against what earlier pairs let pass."""
    if len(others) < LEAST_OTHERS:
        raise UsageError("the pictures have too little background to learn from: add some")
    rectangles = _candidates()
    templates = _mean_over(rectangles[:, 0]) - _mean_over(rectangles[:, 1])
    face_pixels, other_pixels = _normalised(faces), _normalised(others)
    chosen: list[int] = []
    weights, floors = np.zeros((count // 2, count), np.float32), np.zeros(count // 2, np.float32)
    for pair in range(count // 2):
        gap = face_pixels.mean(axis=0) - other_pixels.mean(axis=0)
        spread = _covariance(face_pixels) + OTHERS_SPREAD_WEIGHT * _covariance(other_pixels)
        for _ in range(2):
            chosen.append(_most_telling(templates, templates[chosen], gap, spread))
        used = templates[chosen]
        weights[pair, : len(used)] = np.linalg.solve(used @ spread @ used.T, used @ gap)
        combined = weights[pair, : len(used)] @ used
        floors[pair] = np.quantile(face_pixels @ combined, LOST_BY_PAIR)
        face_pixels = face_pixels[face_pixels @ combined >= floors[pair]]
        if (passing := other_pixels @ combined >= floors[pair]).sum() >= LEAST_OTHERS:
            other_pixels = other_pixels[passing]
    return Haar(name="haar", rectangles=rectangles[chosen], weights=weights, floors=floors)


def _most_telling(templates: Floats, used: Floats, gap: Floats, spread: Floats) -> int:
    """The best template, counting only what the used ones cannot tell."""
    shared = spread @ used.T
    explained = shared @ np.linalg.inv(used @ shared)
    gap, spread = gap - explained @ used @ gap, spread - explained @ shared.T
    variances = ((templates @ spread) * templates).sum(axis=1)
    return int(((templates @ gap) ** 2 / (variances + 1e-4)).argmax())


def _candidates() -> Integers:
    """Edge features, whose inner rectangle is a half, and line features, where it is a third."""
    spans = [(a, b) for a, b in combinations(range(WINDOW_PX + 1), 2) if b - a >= LEAST_SIDE_PX]
    even = list(combinations(range(0, WINDOW_PX + 1, 2), 2))
    found = []
    for (start, end), (low, high), parts in product(spans, even, (2, 3)):
        part, remainder = divmod(end - start, parts)
        if not remainder:
            first, last = start + part, start + 2 * part
            found.append([(first, low, last, high), (start, low, end, high)])
            found.append([(low, first, high, last), (low, start, high, end)])
    return np.array(found, np.int64)


def _mean_over(rectangles: Integers) -> Floats:
    """For each rectangle, the weights on a window's pixels that give its mean."""
    left, top, right, bottom = rectangles.T[..., None]
    y, x = np.divmod(np.arange(WINDOW_PX**2), WINDOW_PX)
    inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
    return np.asarray(inside / inside.sum(axis=1, keepdims=True), np.float32)


def _normalised(patches: Patches) -> Floats:
    pixels = patches[:, 1:-1, 1:-1].reshape(len(patches), -1).astype(np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    pixels /= pixels.std(axis=1, keepdims=True) + LEAST_CONTRAST
    return pixels


def _covariance(pixels: Floats) -> Floats:
    covariance = np.cov(pixels, rowvar=False, dtype=np.float32)
    return covariance + np.float32(1e-4) * np.eye(len(covariance), dtype=np.float32)
