"""A tiny convolutional network that says where faces may be, sharing its work between windows.

Its cost goes by the pixels that it is given. So only the rectangles that still hold windows are
cut from the pyramid, and they are laid side by side in a strip for one call.
"""

from functools import cached_property

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.lattice import Walk
from detector.network import Network, apply_answer
from detector.picture import Picture, plane_at
from detector.stages.base import Stage
from detector.windows import SCALE, W, Windows, X, Y, octave_of, suppressed

CELL_PX = 8
FIELD_PX = 36  # what the network sees of a level for one cell
MARGIN_PX = (FIELD_PX - CELL_PX) // 2
GAP_CELLS = 4  # the margins of two rectangles, rounded up to cells
BAND_CELLS = 6  # the strip's height: taller wastes less on margins, and skips less
STRIP_CELLS = 160  # longer strips fall out of the cache

WALK = Walk(window_px=16, face_px=12, scale_step=2, step_px=CELL_PX, overhang_px=4, batch=2000)

# On a logarithmic scale, a dark scene has the contrast of a bright one.
LOG_GREY = (np.log(np.maximum(np.arange(256) - 12, 0) + 6) - 4).astype(np.float32)

OCTAVE, TOP, LEFT, RIGHT, AT = range(5)  # a rectangle, in cells, and where it is in the strip


class Proposer(Stage, tag="proposer"):
    graph: bytes
    floor: float  # on the score, in video
    still_floor: float
    max_iou: float

    @cached_property
    def network(self) -> Network:
        return Network(self.graph)

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        cells, rectangles, length = _plan(windows)
        answers = np.empty((5, BAND_CELLS, length), np.float32)
        for start in range(0, length, STRIP_CELLS):
            end = min(start + STRIP_CELLS, length)
            strip = _strip(picture.pixels, picture.layout, rectangles, start, end)
            answers[:, :, start:end] = self.network(strip[None, None])[0]
        return suppressed(_proposals(windows, cells, answers, self.floor), self.max_iou)


@kernel
def _plan(windows: Windows) -> tuple[Integers, Integers, int]:
    """Each window's row and column in the strip, the rectangles, and the strip's length.

    Windows come as the lattice gives them: level by level, and row by row.
    """
    cells = np.empty((len(windows), 3), np.int64)
    for i, window in enumerate(windows):
        per_px = window[SCALE] / CELL_PX
        cells[i, 0] = int((window[Y] + window[W] / 2) * per_px)
        cells[i, 1] = int((window[X] + window[W] / 2) * per_px)
        cells[i, 2] = octave_of(window)
    rectangles = np.empty((len(windows), 5), np.int64)
    place = np.empty(cells[:, 1].max() + 1, np.int64)  # of each column of a band, in the strip
    count = length = start = 0
    while start < len(cells):
        top, octave, end = cells[start, 0], cells[start, 2], start
        place[:] = -1
        while (
            end < len(cells) and cells[end, 2] == octave and 0 <= cells[end, 0] - top < BAND_CELLS
        ):
            place[cells[end, 1]] = 0
            end += 1
        last = -2 * GAP_CELLS
        for column in range(len(place)):
            if place[column] < 0:
                continue
            if column - last > GAP_CELLS + 1:
                at = length + GAP_CELLS if count else 0
                for field, value in enumerate((octave, top, column, column, at)):
                    rectangles[count, field] = value
                count += 1
            rectangle = rectangles[count - 1]
            rectangle[RIGHT], last = column + 1, column
            place[column] = rectangle[AT] + column - rectangle[LEFT]
            length = place[column] + 1
        for i in range(start, end):
            cells[i, 0], cells[i, 1] = cells[i, 0] - top, place[cells[i, 1]]
        start = end
    return cells, rectangles[:count], length


@kernel
def _strip(pixels: Bytes, layout: Integers, rectangles: Integers, start: int, end: int) -> Floats:
    """The pixels that the strip's cells from `start` to `end` see."""
    length_px = (end - start) * CELL_PX + 2 * MARGIN_PX
    strip = np.zeros((BAND_CELLS * CELL_PX + 2 * MARGIN_PX, length_px), np.float32)
    for rectangle in rectangles:
        at = (rectangle[AT] - start) * CELL_PX
        stop = at + (rectangle[RIGHT] - rectangle[LEFT]) * CELL_PX + 2 * MARGIN_PX
        if stop <= 0 or at >= length_px:
            continue
        plane = plane_at(pixels, layout, 0, rectangle[OCTAVE])
        height, width = plane.shape
        shift = rectangle[LEFT] * CELL_PX - MARGIN_PX - at
        first, last = max(at, 0), min(stop, length_px)
        inside = min(max(-shift, first), last)  # past its edges, the level's edge is repeated
        beyond = max(min(width - shift, last), inside)
        for row in range(len(strip)):
            source = plane[min(max(rectangle[TOP] * CELL_PX - MARGIN_PX + row, 0), height - 1)]
            out = strip[row]
            for x in range(first, inside):
                out[np.uint64(x)] = LOG_GREY[source[0]]
            for x in range(inside, beyond):
                out[np.uint64(x)] = LOG_GREY[source[np.uint64(x + shift)]]
            for x in range(beyond, last):
                out[np.uint64(x)] = LOG_GREY[source[width - 1]]
    return strip


@kernel
def _proposals(windows: Windows, cells: Integers, answers: Floats, floor: float) -> Windows:
    least = np.log(floor / (1 - floor))
    proposals, count = np.empty_like(windows), 0
    answer = np.empty(5, np.float32)
    for i in range(len(windows)):
        if answers[0, cells[i, 0], cells[i, 1]] >= least:
            for field in range(5):
                answer[field] = answers[field, cells[i, 0], cells[i, 1]]
            for field in range(6):
                proposals[count, field] = windows[i, field]
            apply_answer(proposals[count], answer)
            count += 1
    return proposals[:count]
