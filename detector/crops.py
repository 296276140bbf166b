"""Cutting the square crops that the networks look at, for training and detection alike."""

from typing import NamedTuple

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.picture import OCTAVES, U, V, Y

SHARPEST_STEP = 1.6  # bilinear sampling aliases past this many source pixels for each of a crop's
BLACK, NEUTRAL = 16, 128
FRACTION_BITS = 16  # positions are fixed-point
ONE = 1 << FRACTION_BITS


class Cut(NamedTuple):
    """A square of a picture. Beyond the picture, its edge is repeated."""

    x: float  # of its centre
    y: float
    side: float
    roll: float = 0.0  # radians


@kernel
def cut_colour(pixels: Bytes, layout: Integers, cut: Cut, luma: Floats, chroma: Floats) -> None:
    """Fills `luma`, of shape (n, n), and `chroma`, of shape (2, n / 2, n / 2)."""
    for channel in (Y, U, V):  # in a loop, or Numba would compile it for each constant
        cut_plane(pixels, layout, channel, cut, luma if channel == Y else chroma[channel - U])


@kernel
def cut_plane(pixels: Bytes, layout: Integers, channel: int, cut: Cut, out: Floats) -> None:
    size = len(out)
    octave = 0 if channel == Y else 1
    while cut.side / size / 2**octave > SHARPEST_STEP and octave < OCTAVES - 1:
        octave += 1
    at, height, width = layout[channel, octave]
    step, half = ONE * cut.side / size / 2**octave, (size - 1) / 2
    cos, sin = round(step * np.cos(cut.roll)), round(step * np.sin(cut.roll))
    x0 = round(ONE * (cut.x / 2**octave - 0.5) - half * (cos - sin))
    y0 = round(ONE * (cut.y / 2**octave - 0.5) - half * (sin + cos))
    for row in range(size):
        for column in range(size):
            x = min(max(x0 - row * sin + column * cos, 0), (width - 1) * ONE)
            y = min(max(y0 + row * cos + column * sin, 0), (height - 1) * ONE)
            across, down = x & (ONE - 1), y & (ONE - 1)
            # Unsigned indices spare Numba its test for negative ones.
            above = np.uint64(at + (y >> FRACTION_BITS) * width + (x >> FRACTION_BITS))
            below, right = above + np.uint64(width if down else 0), np.uint64(across > 0)
            upper = np.int64(pixels[above]) * (ONE - across) + pixels[above + right] * across
            lower = np.int64(pixels[below]) * (ONE - across) + pixels[below + right] * across
            out[row, column] = (upper * (ONE - down) + lower * down) * (1 / ONE**2)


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
    gain = np.float32(1 / (np.sqrt(max(squares / count - mean * mean, 0.0)) + 2))
    colour_gain = np.float32(6 / (max(mean - BLACK, 0.0) + 12))
    for row in range(size // 2):
        for corner in range(4):
            for column in range(size // 2):
                out[corner, row, column] = luma[2 * row + corner // 2, 2 * column + corner % 2]
    _squash(out[:4].ravel(), out[:4].ravel(), np.float32(mean), gain)
    _squash(chroma.ravel(), out[4:].ravel(), np.float32(NEUTRAL), colour_gain)


@kernel
def _squash(values: Floats, out: Floats, centre: np.float32, gain: np.float32) -> None:
    for i in range(len(out)):
        level = (values[i] - centre) * gain
        out[i] = level / (np.float32(1) + abs(level) * np.float32(0.25))
