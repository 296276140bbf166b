"""Choosing among the 145,200 features: by Bayes error, and one from each cluster."""

from itertools import combinations

import numpy as np

from detector.kernels import Floats, Integers, kernel
from detector.moments import CHANNELS, ORDERS, channels_of
from detector.stages.levels import WINDOW_PX
from detector.stages.moments import CELL_PX, DARKEST_MEAN, GRID
from detector.training.papers.patches import Patches
from detector.windows import overlaps

SPANS = np.array(list(combinations(range(GRID + 1), 2)))  # 55, so 55 x 55 = 3,025 components
# Every feature, on the axes channel, q, span down, p, span across.
SHAPE = CHANNELS, ORDERS, len(SPANS), ORDERS, len(SPANS)
BINS = 20
MOST_ERROR_GAP, LEAST_OVERLAP = 0.1, 0.5  # between a cluster's seed and its members


def select_features(faces: Patches, others: Patches, count: int) -> Integers:
    """The seeds of the best clusters, as a table of features.

    Moments whose orders differ in parity are uncorrelated however their components overlap, as are
    those of different channels. So they never share a cluster.
    """
    errors, chosen = bayes_errors(faces, others), []
    top, left = np.meshgrid(SPANS[:, 0], SPANS[:, 0], indexing="ij")
    bottom, right = np.meshgrid(SPANS[:, 1], SPANS[:, 1], indexing="ij")
    boxes = np.dstack([left, top, right - left, bottom - top]).astype(np.float32)
    for _ in range(count):
        channel, q, down, p, across = seed = np.unravel_index(errors.argmin(), SHAPE)
        overlap = overlaps(boxes[down, across][None], boxes.reshape(-1, 4)).reshape(left.shape)
        alike = errors[channel, q % 2 :: 2, :, p % 2 :: 2]
        close = alike <= errors[seed] + MOST_ERROR_GAP
        alike[close & (overlap[:, None] >= LEAST_OVERLAP)] = np.inf
        (x0, x1), (y0, y1) = SPANS[across], SPANS[down]
        chosen.append((channel, p, q, x0, y0, x1, y1))
    return np.array(chosen, np.int64)


def bayes_errors(faces: Patches, others: Patches) -> Floats:
    """Each feature's error by itself, from its histograms in two equally likely classes.

    A moment is a weighted sum down and then across, so all of them are two matrix products, which
    is quicker here than reading them one by one from the integral matrices.
    """
    patches = np.concatenate([faces, others])
    channels = np.array(
        [channels_of(patch, 1, 1, WINDOW_PX + 1, WINDOW_PX + 1) for patch in patches]
    )
    means = np.maximum(channels[:, 0].mean(axis=(1, 2)), DARKEST_MEAN)
    pixels = np.ascontiguousarray(channels.transpose(1, 2, 3, 0) / means, np.float32)
    powers, errors = _centred_powers(), []
    for channel in pixels:
        for down in powers:
            values = powers @ np.tensordot(down, channel, 1)
            errors.append(_histogram_errors(values, len(faces)))
    return np.array(errors, np.float32).reshape(SHAPE)


def _centred_powers() -> Floats:
    """Of shape (ORDERS * spans, WINDOW_PX): each power of the distance from a span's centre."""
    x, (start, end) = np.arange(WINDOW_PX), (SPANS * CELL_PX).T[..., None]
    distance, inside = x - (start + end - 1) / 2, (start <= x) & (x < end)
    return np.concatenate([inside * distance**order for order in range(ORDERS)], dtype=np.float32)


@kernel
def _histogram_errors(values: Floats, faces: int) -> Floats:
    errors, counts = np.empty(len(values), np.float32), np.empty((2, BINS), np.int64)
    for f, row in enumerate(values):
        some = row[:: max(1, len(row) // 128)]
        middle, per_unit = some.mean(), BINS / (5 * some.std() + 1e-12)
        counts[:] = 0
        for i in range(len(row)):
            place = min(max((row[i] - middle) * per_unit + BINS / 2, 0.0), BINS - 1.0)
            counts[np.uint32(i >= faces), np.uint32(place)] += 1
        errors[f] = 0
        for place in range(BINS):
            errors[f] += min(counts[0, place] / faces, counts[1, place] / (len(row) - faces)) / 2
    return errors
