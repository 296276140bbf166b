"""The inverse pyramid, the adaptive step and window acceptance, and the papers' models on them."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.lattice import Walk
from detector.model import Model
from detector.picture import Picture
from detector.search import merged, search
from detector.stages.base import Stage
from detector.stills import Detector
from detector.windows import SCALE, SCORE, overlaps
from pipeline.cli import run
from pipeline.synthetic import Scene, Visit
from tests.support.video import write_video

PAPERS = "kurylyak", "pakazad"
WALK = Walk(window_px=20, face_px=24, scale_step=1.2, step_px=2, fine_step_px=1, votes=2)
FACE = np.float32([[30, 30, 60, 60]])


class Oracle(Stage):
    least_iou: float

    def __call__(self, picture, windows):
        passed = windows[overlaps(FACE, windows)[0] >= self.least_iou]
        passed[:, SCORE] = 1
        return passed


def searched(least_iou, accept_from):
    """The faces, and each batch of windows."""
    model = Model(walk=WALK, stages=[Oracle(name="o", least_iou=least_iou)], threshold=accept_from)
    batches, picture = [], Picture.from_bgr(np.zeros((120, 120, 3), np.uint8))
    faces = search(picture, model, 0.1, observe=lambda _, given, __: batches.append(given))
    return faces, batches


def on_odd_pixels(batches):
    windows = np.concatenate(batches)
    return windows[(np.rint(windows[:, :2] * windows[:, SCALE, None]) % 2).any(axis=1)]


def test_large_faces_come_first_and_an_accepted_one_is_left_out():
    (faces, batches), (_, unaccepted) = searched(0.6, 0.5), searched(0.6, np.inf)
    sides = [batch[0, 2] for batch in batches]
    assert sides == sorted(sides, reverse=True)
    assert len(faces) == 1
    assert overlaps(FACE, faces) > 0.6
    assert (overlaps(FACE, unaccepted[-1]) > 0.11).any()
    assert not (overlaps(FACE, batches[-1]) > 0.11).any()


def test_the_step_is_fine_only_near_windows_that_passed_and_still_lack_votes():
    fine = on_odd_pixels(searched(0.7, np.inf)[1])
    assert len(fine) == len(np.unique(fine, axis=0)) > 0
    assert overlaps(FACE, fine).min() > 0.5
    assert len(on_odd_pixels(searched(0.7, 0.1)[1])) < len(fine) / 2
    assert not len(on_odd_pixels(searched(1.1, 0.5)[1]))


def test_votes_merge_into_their_mean_and_a_lone_window_is_no_face():
    hits = np.float32([[0, 0, 20, 20, 0.5, 1], [2, 0, 20, 20, 0.5, 1], [90, 0, 20, 20, 1, 1]])
    [face] = merged(hits, votes=2)
    assert face[:4].tolist() == [1, 0, 20, 20]
    assert merged(np.concatenate([hits, hits[:1]]), votes=2)[0, SCORE] > face[SCORE]


@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.parametrize("face_px", [26, 60, 150])
@pytest.mark.parametrize("grey", [False, True])
def test_a_papers_model_finds_a_face_once(name, face_px, grey):
    scene = Scene((Visit(0, 1, face_px),))
    bgr = cv2.merge([scene.bgr(0)[..., 1]] * 3) if grey else scene.bgr(0)
    [face] = Detector(name).detect(bgr)
    assert overlaps(np.float32([face.box]), np.float32(scene.boxes(0))) > 0.5


@pytest.mark.parametrize("name", PAPERS)
def test_a_papers_model_takes_a_picture_of_any_shape(name):
    detector, noise = Detector(name), np.random.default_rng(0).integers(0, 256, (90, 90, 3), "u1")

    @given(st.integers(1, 90), st.integers(1, 90))
    def finds_nothing(height, width):
        assert detector.detect(noise[:height, :width].copy()) == []

    finds_nothing()


@pytest.mark.parametrize("name", PAPERS)
def test_a_papers_model_runs_in_scan(tmp_path, capfd, name):
    scene = Scene((Visit(0.2, 1.8),))
    clip = write_video(tmp_path / "a.mp4", scene, duration_s=2)
    assert (
        run(["scan", str(clip), "--model", name, "--workers", "1", "--out", str(tmp_path / "o")])
        == 0
    )
    events = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    best = max(events, key=lambda event: event["score"])  # these models also fire on the hair
    assert [event["type"] for event in events if event["id"] == best["id"]] == ["start", "end"]
    assert overlaps(np.float32([best["box"]]), np.float32(scene.boxes(best["offset"]))) > 0.5
