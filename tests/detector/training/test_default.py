import cv2
import numpy as np
import pytest

from detector import Detector
from detector.training.default import train
from detector.training.labels import LabelledPicture
from pipeline.synthetic import Scene, Visit

pytestmark = pytest.mark.torch
EFFORT = 0.006


class Interrupted(Exception):
    pass


def scene(rng):
    at = tuple(rng.uniform(0.25, 0.75, 2))
    return Scene((Visit(0, 1, int(rng.integers(26, 70)), at, at),))


def test_training_learns_a_face_and_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr("detector.training.default.fitting.STEPS_PER_CHECKPOINT", 20)
    rng, pictures = np.random.default_rng(0), []
    for number in range(30):
        made, path = scene(rng), tmp_path / f"{number}.png"
        cv2.imwrite(str(path), made.bgr(0))
        pictures.append(LabelledPicture(path, np.float32(made.boxes(0)), np.zeros(1, bool)))

    def interrupt(step, done, total):
        if (step, done) == ("verifier", 50):
            raise Interrupted

    with pytest.raises(Interrupted):
        train(pictures, tmp_path / "resumed", 1, EFFORT, interrupt)
    for name in ("resumed", "clean"):
        model = train(pictures, tmp_path / name, 1, EFFORT, lambda *_: None)
        model.save(tmp_path / f"{name}.model")
    assert (tmp_path / "resumed.model").read_bytes() == (tmp_path / "clean.model").read_bytes()
    unseen = scene(rng)
    best = Detector(model, threshold=0.5).detect(unseen.bgr(0))[0]
    assert best.box == pytest.approx(unseen.boxes(0)[0], abs=12)
