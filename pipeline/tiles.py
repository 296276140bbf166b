"""Pictures cut into square tiles for a `Patch`, and put together again on a `Canvas`.

Samples are 8-bit YUV 4:2:0 in video range (Y from 16 to 235). Tiles that cross the picture's edge
are filled by repeating it.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from pipeline.messages import TILE_PX, MalformedMessage, Patch

Samples = NDArray[np.uint8]
TileMask = NDArray[np.bool_]  # tile rows x columns

CHROMA_PX = TILE_PX // 2
U_AT = TILE_PX**2
V_AT = U_AT + CHROMA_PX**2
TILE_BYTES = V_AT + CHROMA_PX**2


class Planes(NamedTuple):
    """A picture where it lies in memory. Planes are C-contiguous; rows may run on past `size`."""

    y: Samples
    u: Samples
    v: Samples
    size: tuple[int, int]


def grid_shape(size: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of tiles that cover a picture of this width and height."""
    return -(-size[1] // TILE_PX), -(-size[0] // TILE_PX)


def pack(planes: Planes, tiles: NDArray[np.uint32]) -> Samples:
    """The samples of these tiles, as (tiles, TILE_BYTES)."""
    pixels = np.empty((len(tiles), TILE_BYTES), np.uint8)
    _pack(planes.y, planes.u, planes.v, *planes.size, tiles, pixels)
    return pixels


class Canvas:
    """The detector's copy of a source's picture, padded to whole tiles."""

    def __init__(self) -> None:
        self._resize((0, 0))

    def apply(self, patch: Patch) -> TileMask:
        """Paints the patch in place, and says which tiles it covered."""
        tiles = _checked_tiles(patch)
        if patch.size != self.size:
            if not patch.whole:
                raise MalformedMessage("a patch belongs to a picture that was never sent whole")
            self._resize(patch.size)
        # Eight samples at a time: every row of a tile is a whole number of words.
        planes = (plane.view(np.uint64) for plane in (self.y, self.u, self.v))
        _unpack(np.frombuffer(patch.pixels, np.uint64), tiles, *planes)
        changed = np.zeros(grid_shape(self.size), np.bool_)
        changed.put(tiles, True)
        return changed

    def _resize(self, size: tuple[int, int]) -> None:
        rows, columns = grid_shape(size)
        self.size = size
        self.y: Samples = np.zeros((rows * TILE_PX, columns * TILE_PX), np.uint8)
        self.u: Samples = np.zeros((rows * CHROMA_PX, columns * CHROMA_PX), np.uint8)
        self.v: Samples = np.zeros_like(self.u)


def _checked_tiles(patch: Patch) -> NDArray[np.uint32]:
    """Compiled code checks no bounds, and a patch may have come from anywhere."""
    rows, columns = grid_shape(patch.size)
    count, spare = divmod(len(patch.tiles), 4)
    tiles = np.frombuffer(patch.tiles, np.uint32, count)
    if (
        spare
        or min(patch.size) < 1
        or len(patch.pixels) != count * TILE_BYTES
        or (patch.whole and count != rows * columns)
        or int(tiles.max(initial=0)) >= rows * columns
    ):
        raise MalformedMessage("a patch's tiles do not fit its picture")
    return tiles


@numba.njit(cache=True, nogil=True)
def _pack(
    y: Samples,
    u: Samples,
    v: Samples,
    width: int,
    height: int,
    tiles: NDArray[np.uint32],
    pixels: Samples,
) -> None:
    columns = (width + TILE_PX - 1) // TILE_PX
    half_width, half_height = (width + 1) // 2, (height + 1) // 2
    for index in range(len(tiles)):
        row, column = tiles[index] // columns, tiles[index] % columns
        _cut(y, width, height, row, column, TILE_PX, pixels, index, 0)
        _cut(u, half_width, half_height, row, column, CHROMA_PX, pixels, index, U_AT)
        _cut(v, half_width, half_height, row, column, CHROMA_PX, pixels, index, V_AT)


@numba.njit(inline="always")
def _cut(
    plane: Samples,
    width: int,
    height: int,
    row: int,
    column: int,
    side: int,
    pixels: Samples,
    index: int,
    at: int,
) -> None:
    left = column * side
    for line in range(side):
        # Unsigned indices spare Numba's test for negative ones, which stops vectorising.
        top, start = np.uint64(min(row * side + line, height - 1)), at + line * side
        if left + side <= width:
            for x in range(side):
                pixels[index, np.uint64(start + x)] = plane[top, np.uint64(left + x)]
        else:
            for x in range(side):
                pixels[index, start + x] = plane[top, min(left + x, width - 1)]


Words = NDArray[np.uint64]


@numba.njit(cache=True, nogil=True)
def _unpack(pixels: Words, tiles: NDArray[np.uint32], y: Words, u: Words, v: Words) -> None:
    columns = y.shape[1] * 8 // TILE_PX
    for index in range(len(tiles)):
        row, column, at = tiles[index] // columns, tiles[index] % columns, index * TILE_BYTES
        _paste(pixels, at // 8, y, row, column, TILE_PX)
        _paste(pixels, (at + U_AT) // 8, u, row, column, CHROMA_PX)
        _paste(pixels, (at + V_AT) // 8, v, row, column, CHROMA_PX)


@numba.njit(inline="always")
def _paste(pixels: Words, at: int, plane: Words, row: int, column: int, side: int) -> None:
    words = side // 8
    for line in range(side):
        for x in range(words):
            word = pixels[np.uint64(at + line * words + x)]
            plane[np.uint64(row * side + line), np.uint64(column * words + x)] = word
