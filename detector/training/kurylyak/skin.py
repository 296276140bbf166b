"""Fitting the bounds of skin in TSL, YCbCr and YIQ, which the paper does not give."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from detector.kernels import Bytes
from detector.stages.skin_rules import SkinRules, Space, colour_coordinates

TAIL = 0.005  # of the faces' pixels lie beyond each bound
LEAST_SHARE = 0.15
MOST_LOST = 1 / 3


def fit_skin_rules(colours: Bytes, spaces: Sequence[Space]) -> SkinRules | None:
    """None for grey pictures, and for objects of other colours than skin."""
    colours = colours[colours.any(axis=(1, 2, 3))]
    if not len(colours):
        return None
    rules = SkinRules(
        name="skin", spaces=["rgb"], bounds=np.zeros((6, 2), np.float32), least_share=LEAST_SHARE
    )
    middles = np.ascontiguousarray(colours[:, 3:-2, 3:-3]).reshape(1, -1, 3)
    skin = middles[rules.segment(middles) == 1] if "rgb" in spaces else middles[0]
    if not len(skin):
        return None
    bounds = np.quantile(colour_coordinates(skin), (TAIL, 1 - TAIL), axis=0).T
    rules = replace(rules, spaces=list(spaces), bounds=np.ascontiguousarray(bounds, np.float32))
    shares = rules.segment(colours.reshape(len(colours), -1, 3)).mean(axis=1)
    return rules if (shares < LEAST_SHARE).mean() <= MOST_LOST else None
