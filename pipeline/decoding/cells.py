"""A picture summed up for the gate: the mean brightness of each 8x8 cell, and each tile's colour.

Averaging over a cell removes most sensor noise, and a 24 px face still covers nine of them.
"""

import numpy as np

from detector.kernels import Bytes, Floats, kernel
from pipeline.messages import TILE_PX
from pipeline.tiles import CHROMA_PX, Planes, Words, grid_shape

CELL_PX = 8  # one word wide
SIDE = TILE_PX // CELL_PX
CELLS = SIDE**2
# What is kept of a tile: its cells, then these.
LEVEL, U, V = CELLS, CELLS + 1, CELLS + 2

# Adding the samples of a word in its own 16-bit lanes takes a few instructions, and vectorises.
EVEN_BYTES = np.uint64(0x00FF_00FF_00FF_00FF)
LANE = np.uint64(0xFFFF)
BITS_8, BITS_16, BITS_32 = np.uint64(8), np.uint64(16), np.uint64(32)


class Cells:
    """Measures pictures of one size, each into the same `values`: tile rows x columns x 19."""

    def __init__(self, size: tuple[int, int]) -> None:
        rows, columns = grid_shape(size)
        self.values: Floats = np.zeros((rows, columns, V + 1), np.float32)
        self._lanes = np.zeros(columns * SIDE, np.uint64)

    def measure(self, planes: Planes) -> None:
        width, height = planes.size
        _measure_luma(planes.y, width, height, self._lanes, self.values)
        for plane, channel in (planes.u, U), (planes.v, V):
            _measure_chroma(plane, -(-width // 2), -(-height // 2), self.values, channel)


@kernel
def _measure_luma(y: Bytes, width: int, height: int, lanes: Words, values: Floats) -> None:
    """A cell that crosses the picture's edge takes the value of the last whole one."""
    words, across = y.view(np.uint64), width // CELL_PX
    values[:, :, LEVEL] = 0
    for row in range(values.shape[0] * SIDE):
        top = min(row * CELL_PX, height - CELL_PX)
        lanes[:] = 0
        for line in range(top, top + CELL_PX, 2):
            upper, lower = words[line], words[line + 1]
            for x in range(across):
                lanes[x] += _pairs(upper[x]) + _pairs(lower[x])
        for x in range(across):
            lanes[x] = _total(lanes[x])
        lanes[across:] = lanes[across - 1]
        tiles, first = values[row // SIDE], np.uint64(row % SIDE * SIDE)
        for column in range(len(tiles)):
            level = np.float32(0)
            for x in range(SIDE):
                mean = np.float32(np.int32(lanes[np.uint64(column * SIDE + x)])) / np.float32(64)
                tiles[column, first + np.uint64(x)] = mean
                level += mean
            tiles[column, LEVEL] += level / np.float32(CELLS)


@kernel
def _measure_chroma(plane: Bytes, width: int, height: int, values: Floats, channel: int) -> None:
    """From two of a tile's rows: colour is only there to show a change of lighting."""
    words, last = plane.view(np.uint64), width // 8 - 1
    for row in range(values.shape[0]):
        upper = words[min(row * CHROMA_PX + 4, height - 1)]
        lower = words[min(row * CHROMA_PX + 12, height - 1)]
        for column in range(values.shape[1]):
            left, right = min(2 * column, last), min(2 * column + 1, last)
            lanes = _pairs(upper[left]) + _pairs(upper[right])
            lanes += _pairs(lower[left]) + _pairs(lower[right])
            values[row, column, channel] = np.int32(_total(lanes)) / 32


@kernel
def _pairs(word: np.uint64) -> np.uint64:
    return (word & EVEN_BYTES) + ((word >> BITS_8) & EVEN_BYTES)


@kernel
def _total(lanes: np.uint64) -> np.uint64:
    halves = lanes + (lanes >> BITS_32)
    return (halves + (halves >> BITS_16)) & LANE
