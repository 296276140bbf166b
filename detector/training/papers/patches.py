"""Training examples: windows with a pixel of margin, which the stages read as they read a level."""

import numpy as np

from detector.kernels import Bytes
from detector.stages.levels import WINDOW_PX, Corners

PATCH_PX = WINDOW_PX + 2  # Sobel's filter needs the margin
Patches = Bytes  # (n, PATCH_PX, PATCH_PX)
NO_PATCHES: Patches = np.zeros((0, PATCH_PX, PATCH_PX), np.uint8)


def as_level(patches: Patches) -> tuple[Bytes, Corners]:
    """The patches one above the other, and the corner of the window in each."""
    corners = np.ones((len(patches), 2), np.int64)
    corners[:, 1] += PATCH_PX * np.arange(len(patches))
    return patches.reshape(-1, PATCH_PX), corners


def cut_patches(plane: Bytes, corners: Corners) -> Patches:
    reach = np.arange(-1, WINDOW_PX + 1)
    columns = (corners[:, 0, None] + reach).clip(0, plane.shape[1] - 1)
    rows = (corners[:, 1, None] + reach).clip(0, plane.shape[0] - 1)
    patches: Patches = plane[rows[:, :, None], columns[:, None, :]]
    return patches
