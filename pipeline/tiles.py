"""Pictures cut into square tiles for a `Patch`, and put together again on a `Canvas`.

Samples are 8-bit YUV 4:2:0 in video range (Y from 16 to 235). Tiles that cross the picture's edge
are filled by repeating it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.kernels import Bytes, Mask, kernel
from pipeline.messages import TILE_PX, MalformedMessage, Patch

TileMask = Mask  # tile rows x columns
TileNumbers = NDArray[np.uint32]  # counted row by row
Words = NDArray[np.uint64]  # samples, eight at a time

CHROMA_PX = TILE_PX // 2
U_AT = TILE_PX**2
V_AT = U_AT + CHROMA_PX**2
TILE_BYTES = V_AT + CHROMA_PX**2
ONE = np.uint64(1)  # a plain 1 would turn an unsigned sum into a signed one


class Planes(NamedTuple):
    """A picture where it lies in memory. Rows are whole words, and may run on past `size`."""

    y: Bytes
    u: Bytes
    v: Bytes
    size: tuple[int, int]
    full_range: bool = False


def grid_shape(size: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of tiles that cover a picture of this width and height."""
    return -(-size[1] // TILE_PX), -(-size[0] // TILE_PX)


def pack(planes: Planes, tiles: TileNumbers) -> Bytes:
    """The samples of these tiles, as (tiles, TILE_BYTES)."""
    pixels = np.empty((len(tiles), TILE_BYTES), np.uint8)
    width, height = planes.size
    half = -(-width // 2), -(-height // 2)
    _cut(planes.y, width, height, TILE_PX, tiles, pixels, 0)
    _cut(planes.u, *half, CHROMA_PX, tiles, pixels, U_AT)
    _cut(planes.v, *half, CHROMA_PX, tiles, pixels, V_AT)
    if planes.full_range:
        _to_video_range(pixels)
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
        pixels = np.frombuffer(patch.pixels, np.uint64)
        _paste(pixels, 0, tiles, TILE_PX, self.y.view(np.uint64))
        _paste(pixels, U_AT, tiles, CHROMA_PX, self.u.view(np.uint64))
        _paste(pixels, V_AT, tiles, CHROMA_PX, self.v.view(np.uint64))
        changed = np.zeros(grid_shape(self.size), np.bool_)
        changed.put(tiles, True)
        return changed

    def _resize(self, size: tuple[int, int]) -> None:
        rows, columns = grid_shape(size)
        self.size = size
        self.y: Bytes = np.zeros((rows * TILE_PX, columns * TILE_PX), np.uint8)
        self.u: Bytes = np.zeros((rows * CHROMA_PX, columns * CHROMA_PX), np.uint8)
        self.v: Bytes = np.zeros_like(self.u)


def _checked_tiles(patch: Patch) -> TileNumbers:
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


# In these kernels an unsigned index spares Numba's test for a negative one.


@kernel
def _cut(
    plane: Bytes, width: int, height: int, side: int, tiles: TileNumbers, pixels: Bytes, at: int
) -> None:
    plane_words, pixel_words = plane.view(np.uint64), pixels.view(np.uint64)
    columns = (width + side - 1) // side
    for index in range(len(tiles)):
        top, left = tiles[index] // columns * side, tiles[index] % columns * side
        for line in range(side):
            row, start = np.uint64(min(top + line, height - 1)), at + line * side
            if left + side <= width:
                for x in range(0, side // 8, 2):
                    source, target = np.uint64(left // 8 + x), np.uint64(start // 8 + x)
                    pixel_words[index, target] = plane_words[row, source]
                    pixel_words[index, target + ONE] = plane_words[row, source + ONE]
            else:
                for x in range(side):
                    pixels[index, start + x] = plane[row, min(left + x, width - 1)]


@kernel
def _paste(pixels: Words, at: int, tiles: TileNumbers, side: int, plane: Words) -> None:
    words = side // 8
    columns = plane.shape[1] // words
    for index in range(len(tiles)):
        top, left = tiles[index] // columns * side, tiles[index] % columns * words
        for line in range(side):
            row, start = np.uint64(top + line), (index * TILE_BYTES + at) // 8 + line * words
            for x in range(0, words, 2):
                source, target = np.uint64(start + x), np.uint64(left + x)
                plane[row, target] = pixels[source]
                plane[row, target + ONE] = pixels[source + ONE]


@kernel
def _to_video_range(pixels: Bytes) -> None:
    """Y from 0..255 to 16..235, and U and V to 16..240."""
    for index in range(len(pixels)):
        luma, chroma = pixels[index, :U_AT], pixels[index, U_AT:]
        for x in range(len(luma)):
            luma[x] = np.uint16(luma[x] * 220 + 4224) >> 8
        for x in range(len(chroma)):
            chroma[x] = np.uint16(chroma[x] * 225 + 4096) >> 8
