import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.network import apply_answer, wanted_answer
from detector.windows import SCORE, overlaps, suppressed


@given(st.integers(0, 10**6), st.integers(0, 60), st.sampled_from([0.3, 0.5]))
def test_suppression_equals_the_plain_greedy_kind(seed, count, max_iou):
    rng = np.random.default_rng(seed)
    windows = rng.random((count, 6), np.float32) * np.float32([200, 100, 0, 0, 1, 0])
    windows[:, 2:4] = rng.uniform(20, 60, (count, 1))
    kept = []
    for window in windows[np.argsort(-windows[:, SCORE])]:
        if all(overlaps(window[None], other[None])[0, 0] <= max_iou for other in kept):
            kept.append(window)
    assert suppressed(windows, max_iou).tolist() == [window.tolist() for window in kept]


def test_a_box_inside_a_better_one_is_a_part_of_it():
    windows = np.float32([[0, 0, 100, 100, 0.9, 1], [10, 10, 30, 30, 0.8, 1]])
    assert len(suppressed(windows, 0.3)) == 2
    assert suppressed(windows, 0.3, max_inside=0.7).tolist() == windows[:1].tolist()


def test_the_answer_that_training_wants_moves_a_window_onto_its_face():
    window, answer = np.float32([100, 100, 40, 40, 0, 1]), np.empty(5, np.float32)
    wanted_answer(4 / 40, -2 / 40, 30 / 40, 44 / 40, answer)
    apply_answer(window, answer)
    assert window[:4] == pytest.approx([124 - 15, 118 - 22, 30, 44], abs=1e-3)
