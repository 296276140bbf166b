import cv2
import numpy as np
import pytest

from detector.lattice import Area, lattice
from detector.model import load_model
from detector.picture import Picture
from detector.stages.proposer import WALK
from detector.windows import NO_WINDOWS, overlaps
from pipeline.synthetic import Scene, Visit

STRIPES = np.uint8([[(150, 110, 90), (90, 140, 90), (140, 100, 130), (120, 120, 120)]])
SCENE = Scene((Visit(0, 1, 40),), (640, 480), background=STRIPES)


def sift(bgr):
    picture, stage = Picture.from_bgr(bgr), load_model("default").stages[0]
    windows = lattice(picture, WALK, 0.5, Area.whole(picture), NO_WINDOWS)
    return windows, stage(picture, windows)


@pytest.mark.parametrize("gain", [1, 0.4])
def test_it_keeps_the_face_and_drops_most_of_the_wall(gain):
    windows, kept = sift((SCENE.bgr(0) * gain).astype(np.uint8))
    assert overlaps(kept, np.float32(SCENE.boxes(0))).max() > 0.4
    assert len(kept) < len(windows) / 2


def test_it_steps_aside_on_infrared_and_under_coloured_light():
    grey = cv2.cvtColor(SCENE.bgr(0), cv2.COLOR_BGR2GRAY)[..., None]
    for bgr in (grey * (1, 1, 1), grey * (1, 0.8, 0.95), SCENE.bgr(0) * (1, 0.4, 0.2)):
        windows, kept = sift(bgr.astype(np.uint8))
        assert len(kept) == len(windows)
