"""Learning the skin table from the colours in the middle of labelled faces."""

import cv2
import numpy as np

from detector.crops import Cut, cut_colour
from detector.kernels import Floats, kernel
from detector.stages.skin_table import BINS, SkinTable, colour_bin
from detector.training.default.album import Album

KEPT_SHARE = 0.97  # of faces' blocks; a face needs only a few of its own to be in the table


def learn_skin_table(album: Album, faces: Floats) -> SkinTable:
    density = cv2.GaussianBlur(_count_colours(album, faces), (0, 0), 0.6)
    ranked = np.sort(density, axis=None)[::-1]
    least = ranked[np.searchsorted(ranked.cumsum(), KEPT_SHARE * ranked.sum())]
    return SkinTable(
        name="skin", is_skin=density >= least, least_blocks=2, least_spread=1.5, greatest_cast=12
    )


@kernel
def _count_colours(album: Album, faces: Floats) -> Floats:
    counts = np.zeros((BINS, BINS), np.float32)
    luma, chroma = np.empty((4, 4), np.float32), np.empty((2, 4, 4), np.float32)
    for number, x, y, w, h in faces:
        middle = Cut(x + w / 2, y + h / 2, w * 0.6, 0.0)
        cut_colour(album.pixels, album.layouts[int(number)], middle, luma, chroma)
        for level, u, v in zip(luma.ravel(), chroma[0].ravel(), chroma[1].ravel()):  # noqa: B905
            counts[colour_bin(round(level), round(u)), colour_bin(round(level), round(v))] += 1
    return counts
