"""The faces in every frame, interpolated between the looks that saw them."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import BinaryIO

import msgspec
import numpy as np
from msgspec import Struct

from pipeline.bulk.joining import Stretch

LINES_PER_WRITE = 1000


class Face(Struct, gc=False):
    track: str
    box: list[float]
    score: float


class Frame(Struct, gc=False):
    source: str
    frame: int
    offset: float
    faces: list[Face]


def write_boxes(file: BinaryIO, source: str, stretches: Iterable[Stretch]) -> None:
    frames, encoder = frames_with_faces(source, stretches), msgspec.json.Encoder()
    while lines := list(islice(frames, LINES_PER_WRITE)):
        file.write(encoder.encode_lines(lines))


def frames_with_faces(source: str, stretches: Iterable[Stretch]) -> Iterator[Frame]:
    """Frames in order, from stretches in order of their first frames.

    A stretch is no longer than a segment, so no more than a segment's frames are ever held.
    """
    held: dict[int, Frame] = {}
    given = 0  # every frame before this one has been given
    for stretch in stretches:
        first = stretch.path[0].frame
        yield from (held.pop(number) for number in range(given, first) if number in held)
        given = first
        for number, offset, face in _interpolate(stretch):
            if (frame := held.get(number)) is None:
                held[number] = Frame(source, number, offset, [face])
            elif number > first or all(other.track != face.track for other in frame.faces):
                frame.faces.append(face)
    yield from (held[number] for number in sorted(held))


def _interpolate(stretch: Stretch) -> Iterator[tuple[int, float, Face]]:
    seen = np.array([(each.frame, each.offset, each.score, *each.box) for each in stretch.path])
    numbers = np.arange(stretch.path[0].frame, stretch.path[-1].frame + 1)
    for before, after in pairwise(stretch.path):
        if after.was_hidden:
            numbers = numbers[(numbers <= before.frame) | (numbers >= after.frame)]
    offsets, scores, *box = (np.interp(numbers, seen[:, 0], column) for column in seen.T[1:])
    boxes = np.column_stack(box).round(1).tolist()
    faces = map(Face, [stretch.id] * len(boxes), boxes, scores.round(4).tolist())
    return zip(numbers.tolist(), offsets.round(3).tolist(), faces, strict=True)
