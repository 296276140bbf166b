"""All the training pictures in one buffer, where kernels can cut samples from any of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from detector.images import read_bgr
from detector.kernels import Bytes, Floats, Integers
from detector.picture import Picture, U, V, Y
from detector.training.labels import LabelledPicture

LONGEST_SIDE_PX = 1024  # larger pictures are halved while their faces can spare it
LEAST_HALVED_FACE_PX = 32


class Album(NamedTuple):
    pixels: Bytes
    layouts: Integers  # a `Picture.layout` for each picture
    boxes: Floats  # (n, 5): x, y, width, height, and 1 for a face or 0 for a doubtful one
    first_box: Integers  # picture i has the boxes from first_box[i] up to first_box[i + 1]

    @classmethod
    def of(cls, labelled: Sequence[LabelledPicture], advance: Callable[[int], None]) -> "Album":
        buffers, layouts, boxes, length = [], [], [], 0
        for number, item in enumerate(labelled):
            picture, scale = _shrunk(Picture.from_bgr(read_bgr(item.path)), item.boxes)
            buffers.append(picture.pixels)
            layouts.append(picture.layout + np.array([length, 0, 0]))
            usable = ~item.doubtful & (item.boxes[:, 2:] > 0).all(axis=1)
            boxes.append(np.column_stack([item.boxes * scale, usable]).astype(np.float32))
            length += len(picture.pixels)
            advance(number + 1)
        first_box = np.cumsum([0, *map(len, boxes)])
        return cls(np.concatenate(buffers), np.stack(layouts), np.concatenate(boxes), first_box)

    def planes(self, number: int) -> list[Bytes]:
        places = self.layouts[number, [Y, U, V], [0, 1, 1]].tolist()
        return [self.pixels[at : at + h * w].reshape(h, w) for at, h, w in places]

    def boxes_of(self, number: int) -> Floats:
        return self.boxes[self.first_box[number] : self.first_box[number + 1]]

    def faces(self, least_px: float) -> Floats:
        """Rows of picture number, x, y, width and height."""
        numbers = np.repeat(np.arange(len(self.layouts)), np.diff(self.first_box))
        wanted = (self.boxes[:, 4] == 1) & (self.boxes[:, 2] >= least_px)
        return np.asarray(np.column_stack([numbers, self.boxes[:, :4]])[wanted], np.float32)


def _shrunk(picture: Picture, boxes: Floats) -> tuple[Picture, float]:
    scale, narrowest = 1.0, boxes[:, 2].min(initial=np.inf)
    while max(picture.width, picture.height) > LONGEST_SIDE_PX:
        if narrowest * scale / 2 < LEAST_HALVED_FACE_PX:
            break
        picture = Picture(picture.plane(Y, 1), picture.plane(U, 2), picture.plane(V, 2))
        scale /= 2
    return picture, scale
