import numpy as np
import pytest

from detector.track import Track

COLOURS = np.zeros(1, np.float32)


def window(right=0.0, zoom=1.0):
    width, height = 40 * zoom, 60 * zoom
    return np.float32([100 + right - width / 2, 100 - height / 2, width, height, 1, 1])


def followed(windows):
    track = Track(window(), COLOURS, 0.0)
    track.accepted = True
    for look, seen in enumerate([*[window()] * 12, *windows], 1):
        track.see(seen, COLOURS, look / 6)
    return track


@pytest.mark.parametrize(
    ("windows", "moved"),
    [
        ([window(right=8, zoom=1.17)] * 30, False),
        ([window(right=40), window()] * 5, False),
        ([window(right=20)] * 12, True),
        ([window(right=20), window(right=40)], True),
        ([window(zoom=1.4)] * 12, True),
    ],
    ids=["the camera shifts", "stray boxes", "leans", "walks off", "comes closer"],
)
def test_what_counts_as_having_moved(windows, moved):
    assert followed(windows).moved == moved
