from fractions import Fraction
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.moments import central_moments, channels_of, integral_moments, matrix_of
from detector.perceptron import Perceptron
from detector.stages import moments
from detector.stages.moments import Classifier, Moments, features_at

ORDERS = list(product(range(4), repeat=2))


def exact_moment(pixels, p, q):
    """By the definition, in integers."""
    height, width = pixels.shape
    total = sum(
        int(value) * (2 * x - width + 1) ** p * (2 * y - height + 1) ** q
        for (y, x), value in np.ndenumerate(pixels)
    )
    return Fraction(total, 2 ** (p + q))


def three_channels(plane):
    border = {"borderType": cv2.BORDER_REPLICATE}
    across, down = (cv2.Sobel(plane, cv2.CV_16S, *axis, **border) for axis in ((1, 0), (0, 1)))
    return np.array([np.maximum(plane.astype(np.int16) - 16, 0), abs(across), abs(down)])


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_the_channels_are_brightness_and_two_sobel_gradients():
    plane = noise(30, 40)
    assert (channels_of(plane, 0, 0, 40, 30) == three_channels(plane)).all()
    assert (channels_of(plane, 5, 7, 25, 30) == three_channels(plane)[:, 7:, 5:25]).all()


spans = st.lists(st.integers(0, 31), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.integers(0, 2), st.sampled_from(ORDERS), spans, spans)
def test_any_components_central_moments_are_exact(channel, order, across, down):
    channels, out = three_channels(noise(31, 31)), np.empty(1)
    feature = np.array([channel, *order, across[0], down[0], across[1], down[1]])
    central_moments(integral_moments(channels, 1), 1, feature, np.zeros((1, 2), np.int64), out)
    assert out[0] == exact_moment(channels[channel, slice(*down), slice(*across)], *order)


def test_kahans_correction_survives_compilation():
    """Plain sums of this many large terms are off by dozens of units in the last place."""
    channels = np.zeros((3, 2, 20_000), np.int16)
    channels[0] = noise(2, 20_000)
    terms = [int(value) * (x - 10_000) ** 3 for x, value in enumerate(channels[0, 0, :10_000])]
    ends = range(1000, 10_001, 500)
    exact = np.array([float(sum(terms[:end])) for end in ends])
    ours = integral_moments(channels, 1)[1, ends, matrix_of(0, 3, 0)]
    plain = np.cumsum(np.array(terms, np.float64))[np.subtract(ends, 1)]
    last_place = np.spacing(abs(exact))
    assert (abs(ours - exact) <= last_place).all()
    assert (abs(plain - exact) > 4 * last_place).any()


@pytest.mark.parametrize("component", [(9, 9, 10, 10), (0, 0, 10, 10), (3, 7, 10, 9)])
def test_moments_are_right_in_the_far_corner_of_a_4k_frame(component):
    """In a full tile, whose last window is as far from the tile's origin as any can be."""
    plane = noise(2160, 3840)
    corners = np.array([[3820 - 62, 2140 - 62], [3820, 2140]])
    features = np.array([(c, p, q, *component) for c in range(3) for p, q in ORDERS])
    ours = moments._features(*moments._tile(plane, corners), features)[:, 1]
    window = three_channels(plane[-30:, -30:])[:, -20:, -20:]
    left, top, right, bottom = (2 * edge for edge in component)
    mean = Fraction(int(window[0].sum()), 400)
    exact = [
        float(exact_moment(window[c, top:bottom, left:right], p, q) / mean / 20 ** (p + q + 2))
        for c, p, q, *_ in features.tolist()
    ]
    np.testing.assert_allclose(ours, exact, rtol=2e-7)  # they are stored in single precision


def test_features_ignore_the_strength_of_the_light():
    dim = noise(22, 22) // 4
    features, corner = np.array([(c, 1, 2, 0, 2, 7, 9) for c in range(3)]), np.array([[1, 1]])
    expected = features_at(dim + 16, corner, features)
    np.testing.assert_allclose(features_at(3 * dim + 16, corner, features), expected, rtol=1e-6)


def test_a_windows_score_does_not_depend_on_its_tile_or_its_neighbours():
    rng, plane = np.random.default_rng(1), noise(150, 200)
    corners = rng.integers(0, (181, 131), (300, 2))
    features = np.array([(0, 1, 0, 0, 0, 10, 10), (2, 0, 1, 2, 2, 9, 8)])
    network = Perceptron(np.float32([[90, 0, 0], [0, 90, 0]]), np.float32([1, 1, 0]))
    stage = Moments(name="m", classifiers=[Classifier(features, network, 0.0, 1, 1)])
    together = stage.scores(plane, corners)
    assert 50 < (together >= 0).sum() < 250
    assert together.tolist() == [stage.scores(plane, corner[None])[0] for corner in corners]


def test_a_model_with_a_component_outside_its_window_is_refused():
    network = Perceptron(np.zeros((1, 2), np.float32), np.zeros(2, np.float32))
    with pytest.raises(ValueError, match="outside"):
        Moments(
            name="m", classifiers=[Classifier(np.array([[0, 0, 0, 0, 0, 11, 1]]), network, 0, 1, 1)]
        )
