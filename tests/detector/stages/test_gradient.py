import numpy as np
import pytest

from detector.picture import Picture
from detector.stages.gradient import Gradient, mean_gradients

Y, X = np.mgrid[:64, :64]
WINDOWS = np.float32([[16, 16, 16, 16, 0, 1], [-4, 52, 16, 16, 0, 1], [10, 10, 40, 40, 0, 0.5]])


def picture_of(grey):
    neutral = np.full((len(grey) // 2,) * 2, 128, np.uint8)
    return Picture(grey.astype(np.uint8), neutral, neutral)


def test_gradients_are_per_pixel_of_the_halving_that_is_read():
    assert mean_gradients(picture_of(2 * X + Y), WINDOWS).tolist() == [[4, 4, 8], [2, 2, 4]]


@pytest.mark.parametrize(("grey", "passed"), [(0 * X, 0), (3 * X, 0), (3 * Y, 0), (X + Y, 3)])
def test_a_window_that_is_flat_either_way_is_rejected(grey, passed):
    assert (
        len(Gradient(name="g", least_across=1, least_down=1)(picture_of(grey), WINDOWS)) == passed
    )


def test_a_picture_too_small_to_judge_passes():
    stage = Gradient(name="g", least_across=1, least_down=1)
    assert len(stage(picture_of(np.zeros((8, 8))), WINDOWS[:1])) == 1
