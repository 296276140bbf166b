"""The parts of the two papers' trainers."""

import numpy as np
import pytest

from detector.stages.moments import features_at
from detector.stages.retinal import INPUTS, receptive_fields
from detector.training.kurylyak import active
from detector.training.kurylyak.conjugate import minimise
from detector.training.kurylyak.haar import select_haar
from detector.training.kurylyak.skin import fit_skin_rules
from detector.training.pakazad import selection
from detector.training.pakazad.classifier import resilient_fit
from detector.training.papers.backprop import Examples, as_perceptron, forward, random_weights
from detector.training.papers.faces import Faces, virtual_examples
from detector.training.papers.patches import as_level, cut_patches
from detector.windows import overlaps


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, count):
    return rng.integers(100, 200, (count, 22, 22), np.uint8)


def barred(rng, count):
    patches = noise(rng, count)
    patches[:, 5:9, 3:19] -= 25
    return patches


def exclusive_or(rng, count):
    inputs = rng.normal(size=(count, 2)).astype(np.float32)
    return Examples(inputs, np.sign(inputs.prod(axis=1)))


def test_training_and_detection_compute_the_same_network(rng):
    weights = 2 * random_weights(rng.random((5, 9)) < 0.7, rng)
    inputs = rng.normal(size=(50, 9)).astype(np.float32)
    detected = as_perceptron(weights, 9).respond(inputs.T.copy())
    np.testing.assert_allclose(detected, forward(weights, inputs)[1], atol=1e-3)


def test_the_gradient_is_the_errors_slope_and_spares_missing_connections(rng):
    connected, examples = np.array([[True, False], [True, True]]), exclusive_or(rng, 40)
    weights = random_weights(connected, rng)
    gradient = examples.gradient(weights, connected, 0.01)[1]
    assert gradient[1] == 0
    for i in np.flatnonzero(gradient):
        step = np.float32(0.01) * (np.arange(len(weights)) == i)
        up, down = (examples.gradient(weights + s, connected, 0.01)[0] for s in (step, -step))
        assert gradient[i] == pytest.approx((up - down) / 0.02, abs=1e-3)


def test_scaled_conjugate_gradient_solves_an_ill_conditioned_bowl_in_few_steps():
    steepness = np.array([1, 10, 100, 1000.0])
    found = minimise(lambda w: (steepness @ (w - 1) ** 2, 2 * steepness * (w - 1)), np.zeros(4), 12)
    np.testing.assert_allclose(found, 1, atol=1e-3)


def test_resilient_backpropagation_learns_what_no_line_divides(rng):
    weights = resilient_fit(exclusive_or(rng, 400), exclusive_or(rng, 200), 6, rng)
    assert exclusive_or(rng, 400).errors(weights).mean() < 0.25


def test_early_stopping_does_not_learn_noise(rng):
    taught, spared = (
        Examples(rng.normal(size=(100, 30)).astype("f4"), rng.choice(np.float32([-1, 1]), 100))
        for _ in range(2)
    )
    assert taught.errors(resilient_fit(taught, spared, 20, rng)).mean() > 0.5


def test_haar_features_lose_under_one_percent_and_each_pair_rejects_more(rng):
    faces, others = barred(rng, 2000), noise(rng, 4000)
    faces[:, 5:9, 3:19] += rng.integers(0, 22, (2000, 1, 1), np.uint8)
    haar = select_haar(faces, others, 6)
    assert (haar.scores(*as_level(faces)) < 0).mean() < 0.01
    passed = [(part.scores(*as_level(others)) >= 0).mean() for part in haar.parts()]
    assert 0.9 > passed[0] > passed[1] > passed[2]


def test_selection_ranks_every_feature_as_detection_computes_it(rng):
    faces, others = barred(rng, 60), noise(rng, 60)
    errors = selection.bayes_errors(faces, others)
    assert errors.size == 145_200
    for c, q, down, p, across in rng.integers(selection.SHAPE, size=(30, 5)):
        (left, right), (top, bottom) = selection.SPANS[across], selection.SPANS[down]
        feature = np.array([[c, p, q, left, top, right, bottom]])
        values = features_at(*as_level(np.concatenate([faces, others])), feature)
        [error] = selection._histogram_errors(values.T.copy(), 60)
        assert errors[c, q, down, p, across] == pytest.approx(error, abs=0.01)


def test_selection_finds_the_telling_place_and_takes_one_from_each_cluster(rng):
    features = selection.select_features(barred(rng, 100), noise(rng, 100), 6)
    assert ((features[:, 4] < 4) & (features[:, 6] > 2)).all()  # they cross the bar
    boxes = np.column_stack([features[:, 3:5], features[:, 5:] - features[:, 3:5]]).astype("f4")
    kinds = features[:, :3] % (3, 2, 2)
    same_kind = (kinds[:, None] == kinds).all(axis=2) & ~np.eye(6, dtype=bool)
    assert overlaps(boxes, boxes)[same_kind].max() < 0.5


def test_virtual_examples_are_mirrored_and_moved_a_little(rng):
    thumbnail = np.zeros((1, 72, 72), np.uint8)
    thumbnail[0, 34:38, 24:28] = 255  # five window pixels left of the centre
    faces = Faces(thumbnail, np.float32([[36, 36, 40]]), *[np.zeros(1)] * 3)
    patches = virtual_examples(faces, 200, rng)
    x = patches.sum(axis=1) @ (np.arange(22) - 10.5) / patches.sum(axis=(1, 2))
    assert 70 < (x > 0).sum() < 130
    assert 3.2 < abs(x).min() < 4.2 < 5.8 < abs(x).max() < 6.8


def test_a_patch_is_read_as_its_window_was(rng):
    plane, corners = rng.integers(0, 256, (40, 50), np.uint8), np.array([[0, 0], [30, 20], [7, 9]])
    features = np.array([(c, 1, 1, 0, 0, 10, 10) for c in range(3)])
    from_patches = features_at(*as_level(cut_patches(plane, corners)), features)
    assert (from_patches == features_at(plane, corners, features)).all()


def test_active_training_drops_the_worst_example_while_the_error_is_too_large(rng):
    connected, face = receptive_fields(), barred(rng, 1)
    learner = active.Learner(active.inputs_of(face), connected)
    # The one face is also given once as a non-face, so no network can fit the set.
    learner.take(active.Lesson(random_weights(connected, rng), [], np.zeros(4, int), face))
    weights, dropped = learner.study(20)
    assert dropped[0] == 4
    assert not as_perceptron(weights, INPUTS).hidden[:, :-1][~connected].any()


def test_active_training_gathers_missed_faces_first(rng):
    learner = active.Learner(np.float32([[1], [-1], [1], [-1], [1]]), np.ones((1, 1), bool))
    gathered = learner.missed_faces(np.float32([1, 0, 1, 0]), 3, rng)
    assert len(gathered) == 3
    assert set(gathered[:2]) == {1, 3}


@pytest.mark.parametrize(("rgb", "fitted"), [((200, 140, 110), True), ((40, 90, 200), False)])
def test_only_what_has_the_colour_of_skin_gets_a_skin_stage(rng, rgb, fitted):
    colours = (rgb + rng.integers(-9, 9, (30, 10, 10, 3))).astype(np.uint8)
    assert (fit_skin_rules(colours, ["rgb", "tsl"]) is not None) == fitted
