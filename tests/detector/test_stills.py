import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector import Detector
from detector.errors import UsageError
from detector.windows import overlaps
from pipeline.synthetic import Scene, Visit


def one_face(face_px, size=(640, 480), at=(0.4, 0.5)):
    scene = Scene((Visit(0, 1, face_px, at, at),), size)
    return scene.bgr(0), scene.boxes(0)[0]


def iou(a, b):
    return overlaps(np.float32([a]), np.float32([b]))[0, 0]


@pytest.mark.parametrize("face_px", [24, 35, 48, 70, 130, 280])
def test_a_face_of_any_size_is_found_once(face_px):
    bgr, box = one_face(face_px)
    [face] = Detector().detect(bgr)
    assert iou(face.box, box) > 0.6


@pytest.mark.parametrize(
    "spoil",
    [
        lambda bgr: cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        lambda bgr: (bgr * (1.0, 0.75, 0.45)).astype(np.uint8),
        lambda bgr: (bgr * (0.35, 0.7, 1.0)).astype(np.uint8),
        lambda bgr: bgr // 5,
    ],
    ids=["grey", "blue", "orange", "dark"],
)
@pytest.mark.parametrize("part", [np.s_[:], np.s_[170:310, 190:320]], ids=["all", "the face"])
def test_no_light_hides_a_face(spoil, part):
    bgr, box = one_face(60)
    bgr[part] = spoil(bgr[part])
    [face] = Detector().detect(bgr)
    assert iou(face.box, box) > 0.6


@pytest.mark.parametrize(
    ("face_px", "min_face", "found"), [(14, 24, 0), (14, 12, 1), (60, 100, 0), (120, 100, 1)]
)
def test_min_face(face_px, min_face, found):
    bgr, box = one_face(face_px)
    faces = Detector(min_face=min_face).detect(bgr)
    assert [iou(face.box, box) > 0.5 for face in faces] == [True] * found


def test_a_box_stays_inside_the_picture():
    [face] = Detector().detect(one_face(80, at=(0.035, 0.5))[0])
    assert face.box[0] == 0


@given(st.integers(1, 90), st.integers(1, 90))
def test_noise_of_any_size_holds_no_face(height, width):
    bgr = np.random.default_rng(1).integers(256, size=(height, width, 3), dtype=np.uint8)
    assert DETECTOR.detect(bgr) == []


@pytest.mark.parametrize(
    "wrong", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_what_is_not_a_picture_is_refused(wrong):
    with pytest.raises(UsageError, match="a picture is"):
        DETECTOR.detect(wrong)


DETECTOR = Detector()
