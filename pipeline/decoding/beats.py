"""Which frames are looked at."""

import math

LOOKS_PER_SECOND = 6
ROUNDING = 0.02  # of a beat: timestamps in whole milliseconds fall just short of theirs


def beat(offset: float) -> int:
    """Each beat's first frame is looked at. Beats lie on a grid, so that segments agree on them."""
    return math.floor(offset * LOOKS_PER_SECOND + ROUNDING)
