"""A small convolutional network that scores a colour crop and corrects its box."""

from functools import cached_property

import numpy as np

from detector.crops import Cut, cut_colour, normalise
from detector.kernels import Bytes, Floats, Integers, kernel
from detector.network import Network, apply_answer
from detector.picture import Picture
from detector.stages.base import Stage
from detector.windows import SCORE, H, W, Windows, X, Y, suppressed

CONTEXT = 1.7  # a crop's side over its face's size: hair and shoulders tell much
BATCH = 32  # larger batches fall out of the cache


class Verifier(Stage, tag="verifier"):
    graph: bytes
    crop_px: int
    floor: float  # on the score, in video
    still_floor: float
    max_iou: float  # between the windows that it lets through
    mirror_between: tuple[float, float] = (0, 0)  # scores that earn a second look, mirrored

    @cached_property
    def network(self) -> Network:
        return Network(self.graph)

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        moved = windows.copy()
        for start in range(0, len(moved), BATCH):
            batch = moved[start : start + BATCH]
            crops = _crops(picture.pixels, picture.layout, batch, self.crop_px)
            _apply(batch, self._answers(crops))
        return suppressed(moved[moved[:, SCORE] >= self.floor], self.max_iou)

    def _answers(self, crops: Floats) -> Floats:
        answers = self.network(crops)
        low, high = self.mirror_between
        if low < high:
            scores = 1 / (1 + np.exp(-answers[:, 0]))
            if (unsure := (low < scores) & (scores < high)).any():
                # Mirroring also swaps the left and right of each 2x2.
                mirrored = self.network(crops[unsure][:, [1, 0, 3, 2, 4, 5], :, ::-1].copy())
                mirrored[:, 1] *= -1
                answers[unsure] = (answers[unsure] + mirrored) / 2
        return answers


@kernel
def _crops(pixels: Bytes, layout: Integers, windows: Windows, crop_px: int) -> Floats:
    half = crop_px // 2
    crops = np.empty((len(windows), 6, half, half), np.float32)
    luma, chroma = np.empty((crop_px, crop_px), np.float32), np.empty((2, half, half), np.float32)
    for i, window in enumerate(windows):
        x, y = window[X] + window[W] / 2, window[Y] + window[H] / 2
        cut = Cut(x, y, CONTEXT * np.sqrt(window[W] * window[H]), 0.0)
        cut_colour(pixels, layout, cut, luma, chroma)
        normalise(luma, chroma, crops[i])
    return crops


@kernel
def _apply(windows: Windows, answers: Floats) -> None:
    for i in range(len(windows)):
        apply_answer(windows[i], answers[i])
