import json

import cv2
import numpy as np
import pytest

from detector.evaluation import Curve, judged
from detector.evaluation_plot import LINE
from detector.stills import Face
from pipeline.cli import run
from pipeline.synthetic import Scene, Visit

CURVE = Curve(np.array([0.9, 0.8, 0.7, 0.7, 0.2]), np.array([1, 0, 0, 1, 1], bool), 4, 10)


def test_a_face_counts_once_and_an_optional_one_not_at_all():
    boxes, required = np.float32([[0, 0, 40, 40], [100, 0, 10, 10]]), np.array([True, False])
    places = [(2, 0, 40, 40), (0, 0, 40, 40), (100, 0, 12, 12), (50, 50, 30, 30)]
    found = [Face(box, score) for box, score in zip(places, (0.9, 0.8, 0.7, 0.6), strict=True)]
    assert judged(found, boxes, required, 0.5) == [(0.9, True), (0.8, False), (0.6, False)]


@pytest.mark.parametrize(
    ("rate", "point"),
    [(0, (0.9, 0.25, 1, 0)), (0.1, (0.8, 0.25, 0.5, 0.1)), (0.2, (0.2, 0.75, 0.6, 0.2))],
)
def test_the_threshold_for_a_rate_of_false_faces(rate, point):
    assert CURVE.at_false_rate(rate) == point


def test_average_precision():
    assert CURVE.average_precision() == pytest.approx((1 + 0.6 + 0.6) / 4)


def test_eval_prints_figures_and_plots_the_curve(tmp_path, capsys):
    scene = Scene((Visit(0, 1),))
    cv2.imwrite(str(tmp_path / "a.png"), scene.bgr(0))
    face = " ".join(map(str, scene.boxes(0)[0]))
    (tmp_path / "labels.txt").write_text(f"a.png\n3\n{face}\n260 10 40 40\n0 0 9 9\n")
    assert run(["eval", str(tmp_path), "--plot", str(tmp_path / "curve.png")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["faces"], figures["average_precision"]) == (2, 0.5)
    assert (figures["points"][0]["recall"], figures["points"][0]["precision"]) == (0.5, 1)
    assert (cv2.imread(str(tmp_path / "curve.png")) == LINE).all(axis=2).any()


def test_a_damaged_picture_is_named(tmp_path, capsys):
    write = {"labels.txt": "a.png\n1\n0 0 30 30\n", "a.png": "text"}
    for name, text in write.items():
        (tmp_path / name).write_text(text)
    assert run(["eval", str(tmp_path)]) == 1
    assert "a.png: not a picture" in capsys.readouterr().err
