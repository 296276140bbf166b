"""The second paper's gradient filter: a window that is flat in either direction holds no face."""

import numpy as np

from detector.kernels import Bytes, Floats, Integers, kernel
from detector.picture import OCTAVES, Picture
from detector.stages.base import Stage
from detector.windows import H, W, Windows, X, Y

SIDE = 8  # it reads 8x8 pixels of the halving on which the window is 8 to 16 wide


class Gradient(Stage, tag="gradient"):
    least_across: float  # in grey levels from one pixel of that halving to the next
    least_down: float

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        across, down = mean_gradients(picture, windows)
        return windows.compress((across >= self.least_across) & (down >= self.least_down), axis=0)


def mean_gradients(picture: Picture, windows: Windows) -> Floats:
    """The mean size of the horizontal and of the vertical gradient, of shape (2, windows)."""
    return _mean_gradients(picture.pixels, picture.layout, windows)


@kernel
def _mean_gradients(pixels: Bytes, layout: Integers, windows: Windows) -> Floats:
    means = np.empty((2, len(windows)), np.float32)
    last_at, across, down = -1, 0, 0
    for i in range(len(windows)):
        octave = 0
        while windows[i, W] >= (2 * SIDE - 0.01) * (1 << octave) and octave < OCTAVES - 1:
            octave += 1
        height, width = layout[0, octave, 1], layout[0, octave, 2]
        if min(height, width) < SIDE:  # too little picture to judge
            means[0, i] = means[1, i] = np.inf
            continue
        # A window that crosses the picture's edge is judged by what lies just inside.
        per_px = np.float32(1) / (1 << octave)
        x = int((windows[i, X] + windows[i, W] / 2) * per_px + 0.5) - SIDE // 2
        y = int((windows[i, Y] + windows[i, H] / 2) * per_px + 0.5) - SIDE // 2
        at = layout[0, octave, 0] + min(max(y, 0), height - SIDE) * width
        at += min(max(x, 0), width - SIDE)
        if at != last_at:  # neighbours on a dense lattice often read the same pixels
            last_at, (across, down) = at, _sums(pixels, at, width)
        means[0, i], means[1, i] = across / (SIDE - 1) ** 2, down / (SIDE - 1) ** 2
    return means


@kernel
def _sums(pixels: Bytes, at: int, width: int) -> tuple[int, int]:
    across = down = np.int64(0)
    for row in range(SIDE - 1):
        for column in range(SIDE - 1):
            here = at + row * width + column
            value = np.int64(pixels[np.uint64(here)])
            across += abs(np.int64(pixels[np.uint64(here + 1)]) - value)
            down += abs(np.int64(pixels[np.uint64(here + width)]) - value)
    return int(across), int(down)
