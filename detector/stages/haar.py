"""The first paper's 2, 4 or 6 Haar-like features, which reject most windows before the networks."""

import cv2
import numpy as np
from msgspec.structs import replace

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.stages.levels import REJECTED, WINDOW_PX, Corners, LevelStage, extent, tiles

TILE_PX = 256
LEAST_CONTRAST = 2.0  # added to a window's deviation, so that noise on a wall is no pattern


class Haar(LevelStage, tag="haar"):
    """After each pair of features, a weighted sum of all so far must reach a floor.

    A feature is the mean of an inner rectangle less that of an outer one, over the window's
    standard deviation. An inner half makes an edge feature, and an inner third a line feature.
    """

    rectangles: np.ndarray  # (features, 2, 4): inner and outer; left, top, right, bottom
    weights: np.ndarray  # (pairs, features)
    floors: np.ndarray  # (pairs,)

    def __post_init__(self) -> None:
        pairs = self.floors.size
        if self.rectangles.shape != (2 * pairs, 2, 4) or self.weights.shape != (pairs, 2 * pairs):
            raise ValueError("the Haar-like features do not fit their weights")
        if (self.rectangles < 0).any() or (self.rectangles > WINDOW_PX).any():
            raise ValueError("a Haar-like feature lies outside its window")

    def first(self, features: int) -> "Haar":
        return replace(
            self,
            name=f"{self.name} {features}",
            rectangles=self.rectangles[:features],
            weights=self.weights[: features // 2, :features].copy(),
            floors=self.floors[: features // 2],
        )

    def parts(self) -> list[LevelStage]:
        return [self.first(features) for features in range(2, len(self.rectangles) + 1, 2)]

    def scores(self, plane: Bytes, corners: Corners) -> Floats:
        scores = np.empty(len(corners), np.float32)
        for members in tiles(corners, TILE_PX):
            inside = corners.take(members, axis=0)
            left, top, right, bottom = extent(inside)
            sums, squares = cv2.integral2(plane[top:bottom, left:right], sqdepth=cv2.CV_64F)
            scores[members] = _scores(
                sums, squares, inside, left, top, self.rectangles, self.weights, self.floors
            )
        return scores


@kernel
def _scores(
    sums: np.ndarray,
    squares: np.ndarray,
    corners: Corners,
    left: int,
    top: int,
    rectangles: Integers,
    weights: Floats,
    floors: Floats,
) -> Floats:
    stride, flat_sums, flat_squares = sums.shape[1], sums.ravel(), squares.ravel()
    widths = rectangles[..., 2] - rectangles[..., 0]
    heights = rectangles[..., 3] - rectangles[..., 1]
    starts, per_area = rectangles[..., 1] * stride + rectangles[..., 0], 1 / (widths * heights)
    scores, values = np.zeros(len(corners), np.float32), np.empty(len(rectangles))
    for i in range(len(corners)):
        at = (corners[i, 1] - top) * stride + corners[i, 0] - left
        mean = _sum(flat_sums, at, WINDOW_PX, WINDOW_PX * stride) * (1 / WINDOW_PX**2)
        power = _sum(flat_squares, at, WINDOW_PX, WINDOW_PX * stride) * (1 / WINDOW_PX**2)
        contrast = np.sqrt(max(power - mean * mean, 0.0)) + LEAST_CONTRAST
        for pair in range(len(floors)):
            for f in range(2 * pair, 2 * pair + 2):
                inner = _sum(flat_sums, at + starts[f, 0], widths[f, 0], heights[f, 0] * stride)
                outer = _sum(flat_sums, at + starts[f, 1], widths[f, 1], heights[f, 1] * stride)
                values[np.uint64(f)] = inner * per_area[f, 0] - outer * per_area[f, 1]
            total = 0.0
            for f in range(2 * pair + 2):
                total += weights[pair, f] * values[f]
            if total < floors[pair] * contrast:
                scores[i] = REJECTED
                break
    return scores


@kernel
def _sum(integral: np.ndarray, at: int, across: int, down: int) -> float:
    lower = integral[np.uint64(at + down + across)] - integral[np.uint64(at + down)]
    return float(lower - integral[np.uint64(at + across)] + integral[np.uint64(at)])
