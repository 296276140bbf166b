"""Where a search puts its windows: the levels of the pyramid, and the grid on each."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from detector.kernels import Floats, Mask, kernel
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.windows import NO_WINDOWS, H, W, Windows, X, Y

SPOT_SIZES = 1.3  # how much larger or smaller than a spot a face is looked for
ACCEPTED_CORE = 0.35  # of its size, each way from an accepted face's centre: a face may peer out


class Walk(Struct, frozen=True, kw_only=True):
    """How a model's window moves over the pyramid. Lengths are in pixels of a level."""

    window_px: int
    face_px: float  # the width of the smallest face that a level answers for
    scale_step: float
    step_px: int
    overhang_px: int = 0  # how far a window may cross the picture's edge
    fine_step_px: int | None = None  # the step around a window that passed
    votes: int = 1  # windows, across positions and scales, that make a face
    batch: int = 1  # levels go through the stages together until they have this many windows
    face_in_window: tuple[float, float, float, float] = (0, 0, 1, 1)  # as fractions

    def scales(self, picture: Picture) -> list[float]:
        """The inverse pyramid: the smallest level, which has the largest faces, comes first."""
        scales, scale = [], self.face_px / SMALLEST_FACE_PX
        while min(picture.width, picture.height) * scale >= self.window_px - 2 * self.overhang_px:
            scales.append(scale)
            scale /= self.scale_step
        return scales[::-1]


class Area(NamedTuple):
    """Part of a picture: faces of any size that touch some tiles, and faces like some spots."""

    tiles: Mask
    tile_px: int
    spots: Floats = NO_WINDOWS  # each a box, and how far from it to look across and down
    accepted: Windows = NO_WINDOWS  # faces known from earlier frames, whose places are left out

    @classmethod
    def whole(cls, picture: Picture) -> "Area":
        return cls(np.ones((1, 1), np.bool_), max(picture.width, picture.height))


def lattice(picture: Picture, walk: Walk, scale: float, area: Area, accepted: Windows) -> Windows:
    """One level's windows, row by row: those in `area`, less those on an accepted face."""
    span = 2 * walk.overhang_px - walk.window_px
    rows = (int(picture.height * scale) + span) // walk.step_px + 1
    columns = (int(picture.width * scale) + span) // walk.step_px + 1
    side, step, origin = walk.window_px / scale, walk.step_px / scale, -walk.overhang_px / scale
    narrowest = walk.face_px / scale
    widths = narrowest / SPOT_SIZES, narrowest * walk.scale_step * SPOT_SIZES
    spots = area.spots
    if not area.tiles.size and not any(widths[0] <= w <= widths[1] for w in spots[:, W].tolist()):
        return NO_WINDOWS
    accepted = np.concatenate([area.accepted, accepted]) if len(accepted) else area.accepted
    grid = rows, columns, origin, step, side, scale
    return _lattice(*grid, widths, area.tiles, area.tile_px, spots, accepted)


@kernel
def _lattice(
    rows: int,
    columns: int,
    origin: float,
    step: float,
    side: float,
    scale: float,
    spot_widths: tuple[float, float],
    tiles: Mask,
    tile_px: int,
    spots: Floats,
    accepted: Windows,
) -> Windows:
    wanted, first_centre = np.zeros((rows, columns), np.bool_), origin + side / 2
    for tile_row in range(tiles.shape[0]):
        for tile_column in range(tiles.shape[1]):
            if tiles[tile_row, tile_column]:
                x, y = (tile_column + 0.5) * tile_px, (tile_row + 0.5) * tile_px
                reach = (tile_px + side) / 2
                _mark(wanted, x - first_centre, y - first_centre, (reach, reach), step, True)
    for spot in spots:
        if spot_widths[0] <= spot[W] <= spot_widths[1]:
            x, y = _centre(spot)
            reaches = spot[4] + step / 2, spot[5] + step / 2
            _mark(wanted, x - first_centre, y - first_centre, reaches, step, True)
    for face in accepted:
        x, y = _centre(face)
        core = ACCEPTED_CORE * face[W], ACCEPTED_CORE * face[H]
        _mark(wanted, x - first_centre, y - first_centre, core, step, False)

    windows, count = np.empty((wanted.sum(), 6), np.float32), 0
    for row in range(rows):
        for column in range(columns):
            if wanted[row, column]:
                x, y = origin + column * step, origin + row * step
                for field, value in enumerate((x, y, side, side, 0.0, scale)):
                    windows[count, field] = value
                count += 1
    return windows


@kernel
def _centre(box: Floats) -> tuple[float, float]:
    return box[X] + box[W] / 2, box[Y] + box[H] / 2


@kernel
def _mark(
    grid: Mask, x: float, y: float, reach: tuple[float, float], step: float, value: bool
) -> None:
    """Sets the cells within `reach` of a point, which is measured from the first cell's centre."""
    top, bottom = int(np.ceil((y - reach[1]) / step)), int(np.floor((y + reach[1]) / step))
    left, right = int(np.ceil((x - reach[0]) / step)), int(np.floor((x + reach[0]) / step))
    for row in range(max(top, 0), min(bottom + 1, grid.shape[0])):
        for column in range(max(left, 0), min(right + 1, grid.shape[1])):
            grid[row, column] = value
