"""Learning the skin table: the colours that are commoner in faces than elsewhere."""

import cv2
import numpy as np

from detector.crops import Cut, cut_colour
from detector.kernels import Bytes, Floats, kernel
from detector.stages.skin_table import BINS, COLOUR_BIN, SkinTable
from detector.training.default.album import Album

KEPT_SHARE = 0.93  # of the blocks of faces in colour; a face needs only a few of its own
LEAST_CHROMA = 2.0  # a picture whose colours stay this near their mean is grey or sepia


def learn_skin_table(album: Album, faces: Floats, anywhere: Floats) -> SkinTable:
    """`faces` and `anywhere` are rows of picture number and box."""
    spreads = [max(u.std(), v.std()) for _, u, v in map(album.planes, range(len(album.layouts)))]
    in_colour = np.array(spreads) >= LEAST_CHROMA
    skin, other = (
        _density(album, places[in_colour[places[:, 0].astype(int)]]) for places in (faces, anywhere)
    )
    odds = skin / (other + 1 / BINS**2)
    ranked = np.argsort(-odds, axis=None)
    least = odds.flat[ranked[skin.flat[ranked].cumsum().searchsorted(KEPT_SHARE)]]
    return SkinTable(
        name="skin", is_skin=odds >= least, least_blocks=2, least_spread=5, greatest_cast=12
    )


def _density(album: Album, places: Floats) -> np.ndarray:
    counts = cv2.GaussianBlur(_count_colours(album, places, COLOUR_BIN), (0, 0), 0.6) + 1e-6
    return np.asarray(counts / counts.sum())


@kernel
def _count_colours(album: Album, places: Floats, bins: Bytes) -> Floats:
    counts = np.zeros((BINS, BINS), np.float32)
    luma, chroma = np.empty((4, 4), np.float32), np.empty((2, 4, 4), np.float32)
    for number, x, y, w, h in places:
        middle = Cut(x + w / 2, y + h / 2, w * 0.6, 0.0)
        cut_colour(album.pixels, album.layouts[int(number)], middle, luma, chroma)
        for level, u, v in zip(luma.ravel(), chroma[0].ravel(), chroma[1].ravel()):  # noqa: B905
            counts[bins[round(level), round(u)], bins[round(level), round(v)]] += 1
    return counts
