"""Bootstrapping: each network learns from the mistakes of the stages before it."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from detector.kernels import Floats, Integers
from detector.lattice import Area, lattice
from detector.picture import Picture
from detector.search import cascade
from detector.stages.base import Stage
from detector.stages.proposer import WALK
from detector.training.default.album import Album
from detector.windows import NO_WINDOWS, SCORE, overlaps

ZOOMS = (1.0, 1.5)  # enlarged pictures give soft windows, like those of video
BACKGROUND_IOU = 0.27  # with every labelled box
EASIEST, HARDEST = 0.01, 0.3  # the hardest are often faces that the labels missed


def false_windows(album: Album, stages: Sequence[Stage], advance: Callable[[int], None]) -> Floats:
    """Rows of picture number, box and score, for what the stages let through that is no face."""
    found = []
    for number in range(len(album.layouts)):
        for zoom in ZOOMS:
            picture = _zoomed(album, number, zoom)
            area, scales = Area.whole(picture), WALK.scales(picture)
            levels = [lattice(picture, WALK, scale, area, NO_WINDOWS) for scale in scales]
            windows = cascade(picture, stages, np.concatenate([NO_WINDOWS, *levels]))
            windows[:, :4] /= zoom
            nearest = overlaps(windows, album.boxes_of(number)).max(axis=1, initial=0)
            false = windows[nearest < BACKGROUND_IOU, : SCORE + 1]
            found.append(np.insert(false, 0, number, axis=1))
        advance(number + 1)
    return np.concatenate(found)


def random_windows(album: Album, count: int, rng: Generator) -> Floats:
    """Rows of picture number and box, anywhere, as likely in each pixel of the album."""
    sizes = album.layouts[:, 0, 0, :0:-1]
    numbers = rng.choice(len(sizes), count, p=sizes.prod(axis=1) / sizes.prod(axis=1).sum())
    sides = np.repeat(16 * 4 ** rng.random((count, 1)), 2, axis=1)
    corners = rng.random((count, 2)) * sizes[numbers] - sides / 2
    return np.column_stack([numbers, corners, sides]).astype(np.float32)


def pick_hard(hardness: Floats, count: int, rng: Generator) -> Integers:
    """Picks the more often, the more a window was last taken for a face."""
    drawn = rng.integers(len(hardness), size=40 * count)
    weights = np.clip(hardness[drawn], EASIEST, HARDEST).astype(np.float64)
    return rng.choice(drawn, count, p=weights / weights.sum())


def _zoomed(album: Album, number: int, zoom: float) -> Picture:
    y, u, v = album.planes(number)
    half = np.ceil(np.array(u.shape[::-1]) * zoom).astype(int)
    sized = ((y, 2 * half), (u, half), (v, half))
    return Picture(
        *(np.asarray(cv2.resize(plane, size.tolist()), np.uint8) for plane, size in sized)
    )
