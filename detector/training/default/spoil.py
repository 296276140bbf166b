"""Making photographs look like surveillance video: dark, tinted, blurred, noisy and cut off."""

import numpy as np
from numpy.random import Generator

from detector.crops import BLACK, NEUTRAL
from detector.kernels import Floats, kernel

WHITE = 235
DARKEST_GAIN = 0.12


@kernel
def mirror(plane: Floats) -> None:
    for row in plane:
        for x in range(len(row) // 2):
            row[x], row[-1 - x] = row[-1 - x], row[x]


@kernel
def cut_off(plane: Floats, side: int, share: float) -> None:
    """As if the picture ended `share` of the way in from one side, past which its edge repeats."""
    size = len(plane)
    edge = int(share * size) if side < 2 else size - 1 - int(share * size)
    for line in range(edge) if side < 2 else range(edge + 1, size):
        for along in range(size):
            if side % 2:
                plane[line, along] = plane[edge, along]
            else:
                plane[along, line] = plane[along, edge]


@kernel
def cover(plane: Floats, other: Floats, x: float, y: float, radius: float) -> None:
    """Lays a disc of `other` over the plane. Lengths are fractions of its side."""
    size = len(plane)
    for row in range(size):
        for column in range(size):
            if ((column + 0.5) / size - x) ** 2 + ((row + 0.5) / size - y) ** 2 < radius**2:
                plane[row, column] = other[row, column]


@kernel
def blur(plane: Floats, across: float, down: float) -> None:
    """Each pixel takes these shares from each of its neighbours."""
    size, before = len(plane), plane.copy()
    for row in range(size):
        for x in range(1, size - 1):
            sides = before[row, x - 1] + before[row, x + 1]
            plane[row, x] += across * (sides - 2 * before[row, x])
    before = plane.copy()
    for row in range(1, size - 1):
        for x in range(size):
            plane[row, x] += down * (before[row - 1, x] + before[row + 1, x] - 2 * before[row, x])


@kernel
def relight(luma: Floats, noise: Floats, rng: Generator) -> float:
    """Changes focus, tone, exposure and grain. Returns the gain that colours should follow."""
    size, before = len(luma), luma.mean()
    if rng.random() < 0.3:
        across, down = rng.random() / 3, rng.random() / 3
        for _ in range(1 + (rng.random() < 0.3)):
            blur(luma, across, down)
    curve = np.exp(rng.uniform(-0.9, 0.9))  # above 1 deepens the shadows
    gain = DARKEST_GAIN ** (rng.random() ** 1.5) if rng.random() < 0.45 else rng.uniform(0.8, 1.25)
    haze = rng.uniform(0, 30) if rng.random() < 0.2 else rng.uniform(-6, 3)
    slope_x, slope_y = rng.normal(0, 0.3) / size, rng.normal(0, 0.3) / size
    grain = rng.uniform(0, 4) * np.sqrt(gain) if rng.random() < 0.4 else 0.0
    at = int(rng.random() * (len(noise) - size * size))
    for row in range(size):
        for column in range(size):
            level = min(max((luma[row, column] - BLACK) / (WHITE - BLACK), 0.0), 1.0)
            level /= level + curve * (1 - level)
            level *= gain * (1 + slope_x * (column - size / 2) + slope_y * (row - size / 2))
            value = BLACK + haze + level * (WHITE - BLACK) + grain * noise[at + row * size + column]
            luma[row, column] = np.rint(min(max(value, 0.0), WHITE))
    return float(max(luma.mean() - BLACK, 1.0) / max(before - BLACK, 1.0))


@kernel
def recolour(luma: Floats, chroma: Floats, gain: float, rng: Generator) -> None:
    """Changes saturation and the colour of the light, or takes the colour away."""
    grey = rng.random() < 0.22
    saturation = 0.0 if grey else min(gain, 1.5) * np.exp(rng.normal(-0.1, 0.3))
    for plane in chroma:
        tint = 0.0 if grey else rng.normal(0, 0.09 if rng.random() < 0.4 else 0.02)
        for row in range(len(plane)):
            for column in range(len(plane)):
                cast = tint * (luma[2 * row, 2 * column] - BLACK)
                plane[row, column] = NEUTRAL + (plane[row, column] - NEUTRAL) * saturation + cast
