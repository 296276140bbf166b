"""Which window continues which track: by place, by size, and by a few coarse patches of colour.

The patches only tell apart heads that are near each other from one look to the next.
"""

import numpy as np

from detector.crops import BLACK, NEUTRAL, Cut, cut_colour
from detector.kernels import Bytes, Floats, Integers, kernel
from detector.windows import SCORE, H, W, Windows, X, Y

# A guess is a box, like a window, and then how far off it may be: standard deviations in x and y,
# in pixels, and in the logarithm of size.
SPREAD_X, SPREAD_Y, SPREAD_SIZE = 4, 5, 6
PATCHES = 6  # each way across a head
HEAD = 1.4  # its side over its face's size
COLOUR_COST = 10.0
DOUBT_COST = 2.0
GREATEST_COST = 5.5


@kernel
def colours(pixels: Bytes, layout: Integers, windows: Windows) -> Floats:
    """Each window's patches of brightness and chroma, relative to its mean brightness."""
    patches = np.empty((len(windows), PATCHES**2 * 3 // 2), np.float32)
    for i, window in enumerate(windows):
        luma = patches[i, : PATCHES**2].reshape(PATCHES, PATCHES)
        chroma = patches[i, PATCHES**2 :].reshape(2, PATCHES // 2, PATCHES // 2)
        x, y = window[X] + window[W] / 2, window[Y] + window[H] / 2
        cut_colour(pixels, layout, Cut(x, y, HEAD * window[H], 0.0), luma, chroma)
        mean = luma.mean()
        for j in range(patches.shape[1]):
            level = patches[i, j] - mean if j < PATCHES**2 else 4 * (patches[i, j] - NEUTRAL)
            patches[i, j] = level / (max(mean - BLACK, 0) + 16)
    return patches


def match(costs: Floats) -> dict[int, int]:
    """Pairs guesses with windows, cheapest first."""
    near = np.argwhere(costs <= GREATEST_COST)
    matches: dict[int, int] = {}
    for guess, window in near[np.argsort(costs[*near.T], kind="stable")].tolist():
        if guess not in matches and window not in matches.values():
            matches[guess] = window
    return matches


@kernel
def match_costs(guesses: Floats, known: Floats, windows: Windows, seen: Floats) -> Floats:
    """Roughly the negative log-likelihood of each pair, so a sharp guess beats a vague one.

    `known` and `seen` are the `colours` of the guesses and of the windows.
    """
    costs = np.empty((len(guesses), len(windows)), np.float32)
    for i, a in enumerate(guesses):
        vagueness = np.log(a[SPREAD_X] * a[SPREAD_Y] / (a[W] * a[H]))
        for j, b in enumerate(windows):
            across = (a[X] + a[W] / 2 - b[X] - b[W] / 2) / a[SPREAD_X]
            down = (a[Y] + a[H] / 2 - b[Y] - b[H] / 2) / a[SPREAD_Y]
            size = np.log(a[H] / b[H]) / a[SPREAD_SIZE]
            unlike = 0.0
            for k in range(known.shape[1]):
                unlike += abs(known[i, k] - seen[j, k]) / known.shape[1]
            misfit = (across**2 + down**2 + size**2) / 2 + vagueness
            costs[i, j] = misfit + COLOUR_COST * unlike + DOUBT_COST * (1 - b[SCORE])
    return costs
