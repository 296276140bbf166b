"""Bootstrapping: the windows that show no face, and that a cascade still lets through."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from detector.errors import UsageError
from detector.kernels import Bytes, Floats
from detector.lattice import Area, Walk, lattice
from detector.picture import Picture
from detector.search import cascade
from detector.stages.base import Stage
from detector.stages.levels import levels
from detector.training.labels import LabelledPicture
from detector.training.papers.patches import NO_PATCHES, Patches, cut_patches
from detector.windows import NO_WINDOWS, Windows, overlaps

VIEW_PX = 512  # of a large picture, one visit searches a part this wide and tall
DOUBLED_SHARE = 0.2
FACE_IOU = 0.25  # a window that overlaps a label this much is not background
CLOSE_UP_SHARE = 0.4  # a picture with this much face has no scenery to speak of
CLOSE_UPS_USED, CLOSE_UP_PX = 0.3, 150  # but enlarged, it teaches that an eye is not a face


class View(NamedTuple):
    picture: Picture
    windows: Windows

    def sample(self, count: int, rng: Generator) -> Patches:
        chosen = np.sort(rng.permutation(len(self.windows))[:count])
        on_levels = levels(self.picture, self.windows[chosen])
        return np.concatenate([NO_PATCHES, *(cut_patches(*level) for level in on_levels)])


class Scenery(NamedTuple):
    pictures: Sequence[LabelledPicture]
    walk: Walk

    def views(self, stages: Sequence[Stage], rng: Generator) -> Iterator[View]:
        """Without end. A picture that comes round again has moved, so its windows are new."""
        while True:
            usable = False
            for number in rng.permutation(len(self.pictures)):
                bgr, boxes = self.pictures[number].read(), self.pictures[number].boxes
                if boxes[:, 2:].prod(axis=1).sum() < CLOSE_UP_SHARE * bgr[..., 0].size:
                    usable = True
                    yield self._view(*_moved(bgr, boxes, _shrink(bgr, rng), rng), stages)
                elif rng.random() < CLOSE_UPS_USED:
                    shrink = min(1.0, max(bgr.shape) / CLOSE_UP_PX)
                    yield self._view(*_moved(bgr, boxes, shrink, rng), stages)
            if not usable:
                raise UsageError("the pictures have too little background to learn from: add some")

    def _view(self, bgr: Bytes, boxes: Floats, stages: Sequence[Stage]) -> View:
        picture = Picture.from_bgr(bgr)
        whole, scales = Area.whole(picture), self.walk.scales(picture)
        every = [lattice(picture, self.walk, scale, whole, NO_WINDOWS) for scale in scales]
        windows = cascade(picture, stages, np.concatenate([NO_WINDOWS, *every]))
        clear = overlaps(boxes, windows).max(axis=0, initial=0) < FACE_IOU
        return View(picture, windows.compress(clear, axis=0))


def _shrink(bgr: Bytes, rng: Generator) -> float:
    """A large picture may be halved, and a small one doubled, which shows what blur is."""
    halvings = int(rng.integers(max(1, (max(bgr.shape) // VIEW_PX).bit_length())))
    return 0.5 if max(bgr.shape) <= VIEW_PX and rng.random() < DOUBLED_SHARE else 1 << halvings


def _moved(bgr: Bytes, boxes: Floats, shrink: float, rng: Generator) -> tuple[Bytes, Floats]:
    """A random part of the picture, at another size."""
    if shrink != 1:
        size = [max(1, int(side / shrink)) for side in bgr.shape[1::-1]]
        method = cv2.INTER_AREA if shrink > 1 else cv2.INTER_CUBIC
        bgr = np.asarray(cv2.resize(bgr, size, interpolation=method), np.uint8)
    top, left = (rng.integers(max(side - VIEW_PX, side // 16, 1)) for side in bgr.shape[:2])
    moved = (boxes / shrink - np.array([left, top, 0, 0])).astype(np.float32)
    return np.ascontiguousarray(bgr[top : top + VIEW_PX, left : left + VIEW_PX]), moved
