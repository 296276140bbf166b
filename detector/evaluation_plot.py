"""A detector's curve, as a picture."""

import cv2
import numpy as np

from detector.evaluation import Curve
from detector.kernels import Bytes

WIDTH, HEIGHT, MARGIN = 720, 520, 70
FALSE_DECADES = -2, 1  # the horizontal axis runs from 0.01 to 10 false faces a picture
INK, RULE, LINE, MARK = (40, 40, 40), (225, 225, 225), (180, 100, 20), (40, 60, 220)


def plot(curve: Curve, threshold: float) -> Bytes:
    """Recall against false faces a picture, with a mark at `threshold`."""
    bgr = np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
    _draw_axes(bgr)
    false, found = np.cumsum(~curve.is_face), np.cumsum(curve.is_face)
    rates = zip(false / curve.pictures, found / max(curve.faces, 1), strict=True)
    points = [_place(0, 0), *(_place(*pair) for pair in rates)]
    cv2.polylines(bgr, [np.array(points, np.int32)], False, LINE, 2, cv2.LINE_AA)
    point = curve.at(threshold)
    cv2.circle(bgr, _place(point.false_per_picture, point.recall), 5, MARK, -1, cv2.LINE_AA)
    caption = (
        f"{curve.faces:,} faces in {curve.pictures:,} pictures; the dot is threshold {threshold:g}"
    )
    write(bgr, caption, (MARGIN + 90, MARGIN - 22), INK)
    return bgr


def write(bgr: Bytes, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(bgr, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)


def _draw_axes(bgr: Bytes) -> None:
    for tenth in range(11):
        x, y = _place(0, tenth / 10)
        cv2.line(bgr, (x, y), (WIDTH - MARGIN, y), RULE)
        write(bgr, f"{tenth / 10:.1f}", (x - 34, y + 5), INK)
    for decade in range(FALSE_DECADES[0], FALSE_DECADES[1] + 1):
        x, y = _place(10.0**decade, 0)
        cv2.line(bgr, (x, y), (x, MARGIN), RULE)
        write(bgr, f"{10.0**decade:g}", (x - 12, y + 22), INK)
    write(bgr, "recall", (MARGIN - 44, MARGIN - 22), INK)
    write(bgr, "false faces a picture", (WIDTH // 2 - 75, HEIGHT - 20), INK)


def _place(false_per_picture: float, recall: float) -> tuple[int, int]:
    low, high = FALSE_DECADES
    across = (np.log10(np.clip(false_per_picture, 10.0**low, 10.0**high)) - low) / (high - low)
    x, y = MARGIN + across * (WIDTH - 2 * MARGIN), HEIGHT - MARGIN - recall * (HEIGHT - 2 * MARGIN)
    return round(x), round(y)
