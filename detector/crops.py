"""Cutting the square crops that the networks look at, for training and detection alike."""

from typing import NamedTuple

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.picture import OCTAVES, U, V, Y, plane_at

SHARPEST_STEP = 1.6  # bilinear sampling aliases past this many source pixels for each of a crop's
BLACK, NEUTRAL = 16, 128


class Cut(NamedTuple):
    """A square of a picture. Beyond the picture, its edge is repeated."""

    x: float  # of its centre
    y: float
    side: float
    roll: float = 0.0  # radians


@kernel
def cut_colour(pixels: Bytes, layout: Integers, cut: Cut, luma: Floats, chroma: Floats) -> None:
    """Fills `luma`, of shape (n, n), and `chroma`, of shape (2, n / 2, n / 2)."""
    cut_plane(pixels, layout, Y, cut, luma)
    cut_plane(pixels, layout, U, cut, chroma[0])
    cut_plane(pixels, layout, V, cut, chroma[1])


@kernel
def cut_plane(pixels: Bytes, layout: Integers, channel: int, cut: Cut, out: Floats) -> None:
    size = len(out)
    octave = 0 if channel == Y else 1
    while cut.side / size / 2**octave > SHARPEST_STEP and octave < OCTAVES - 1:
        octave += 1
    plane = plane_at(pixels, layout, channel, octave)
    height, width = plane.shape
    step, half = cut.side / size / 2**octave, (size - 1) / 2
    cos, sin = step * np.cos(cut.roll), step * np.sin(cut.roll)
    for row in range(size):
        x0 = cut.x / 2**octave - 0.5 - half * cos - (row - half) * sin
        y0 = cut.y / 2**octave - 0.5 - half * sin + (row - half) * cos
        for column in range(size):
            x = min(max(x0 + column * cos, 0.0), width - 1.0)
            y = min(max(y0 + column * sin, 0.0), height - 1.0)
            # Unsigned indices spare Numba its test for negative ones.
            left, top = np.uint32(x), np.uint32(y)
            right, bottom = np.uint32(min(left + 1, width - 1)), np.uint32(min(top + 1, height - 1))
            across, down = x - left, y - top
            upper = plane[top, left] * (1 - across) + plane[top, right] * across
            lower = plane[bottom, left] * (1 - across) + plane[bottom, right] * across
            out[row, column] = upper + (lower - upper) * down


@kernel
def normalise(luma: Floats, chroma: Floats, out: Floats) -> None:
    """Fills `out`, of shape (6, n / 2, n / 2): each 2x2 of brightness, then U and V.

    The middle of the crop sets the levels, so a face before a bright window keeps its contrast.
    """
    size = len(luma)
    total = squares = count = 0.0
    for row in range(size // 4, size - size // 4):
        for value in luma[row, size // 4 : size - size // 4]:
            total, squares, count = total + value, squares + value * value, count + 1
    mean = total / count
    gain = 1 / (np.sqrt(max(squares / count - mean * mean, 0.0)) + 2)
    colour_gain = 6 / (max(mean - BLACK, 0.0) + 12)
    for row in range(size):
        for column in range(size):
            level = (luma[row, column] - mean) * gain
            squashed = level / (1 + abs(level) / 4)
            out[2 * (row & 1) + (column & 1), row >> 1, column >> 1] = squashed
    for channel in range(2):
        for row in range(size // 2):
            for column in range(size // 2):
                colour = (chroma[channel, row, column] - NEUTRAL) * colour_gain
                out[4 + channel, row, column] = colour / (1 + abs(colour) / 4)
