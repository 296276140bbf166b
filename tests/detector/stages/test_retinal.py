import numpy as np
import pytest

from detector.perceptron import Perceptron
from detector.stages.retinal import INPUTS, OVAL, Retinal, prepared, receptive_fields

CORNER = np.array([[0, 0]])
WINDOW = np.random.default_rng(0).integers(60, 120, (20, 20), np.uint8)


def test_each_pixel_feeds_a_quarter_a_square_and_one_or_two_stripes():
    fields = receptive_fields()
    assert len(fields) == 4 + 16 + 6
    assert (fields[:4].sum(axis=0) == 1).all()
    assert (fields[4:20].sum(axis=0) == 1).all()
    assert set(fields[20:].sum(axis=0)) == {1, 2}


def test_what_lies_outside_the_oval_does_not_count():
    assert (prepared(WINDOW * OVAL, CORNER) == prepared(WINDOW, CORNER)).all()


def test_a_slope_of_light_is_taken_off():
    y, x = np.mgrid[:20, :20]
    lit = (WINDOW + 4 * x + 2 * y).astype(np.uint8)
    np.testing.assert_allclose(prepared(lit, CORNER), prepared(WINDOW, CORNER), atol=0.06)


def test_greys_are_equalised():
    skewed = (WINDOW.astype(float) ** 4 / 1e6).astype(np.uint8)
    ranked = np.sort(prepared(skewed, CORNER).ravel())
    np.testing.assert_allclose(ranked, np.linspace(-1, 1, INPUTS), atol=0.04)


@pytest.mark.parametrize(("agree", "passes"), [(1, True), (2, True), (3, False)])
def test_arbitration(agree, passes):
    blind = np.zeros((1, INPUTS + 1), np.float32)
    networks = [Perceptron(blind, np.float32([0, bias])) for bias in (1, 1, -1)]
    [score] = Retinal(name="r", networks=networks, agree=agree).scores(WINDOW, CORNER)
    assert (score >= 0) == passes
