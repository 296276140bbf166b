"""Both papers' recipes, end to end, on a made-up object."""

import os
import re

import pytest

from detector.evaluation import evaluate
from detector.stills import Detector
from detector.training import recipes
from detector.training.labels import read_labelled
from detector.training.recipes import Training
from pipeline.cli import run
from tests.support.signs import write_signs


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("signs") / "taught", 80, seed=1)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return read_labelled(write_signs(tmp_path_factory.mktemp("signs") / "unseen", 30, seed=2))


def assert_finds_signs(path, pictures):
    detector = Detector(path)
    point = evaluate(detector, pictures, 0.5).at(detector.threshold)
    assert point.recall >= 0.8
    assert point.precision >= 0.8


def test_the_second_paper_learns_another_object(signs, unseen, tmp_path, capsys):
    model = tmp_path / "signs.model"
    options = ["--recipe", "pakazad", "--effort", "0.01", "--output", str(model)]
    assert run(["train", str(signs), *options]) == 0
    assert re.search(r"Read 80 labels.*stage 1 of 7: .*Wrote", capsys.readouterr().err, re.S)
    assert list(tmp_path.iterdir()) == [model]
    assert_finds_signs(model, unseen)


def test_an_interrupted_run_resumes_to_the_same_model(signs, unseen, tmp_path):
    training = Training("kurylyak", read_labelled(signs), 3, 0.01, {"haar_features": 2})
    unbroken, resumed, steps = tmp_path / "unbroken", tmp_path / "resumed", set()

    def interrupt(step, done, total):
        if (step, done) == ("retinal networks", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.run(resumed, interrupt)
    training.run(resumed, lambda step, done, total: steps.add(step))
    training.run(unbroken, lambda *_: None)
    assert steps == {"retinal networks", "setting the threshold"}
    assert resumed.read_bytes() == unbroken.read_bytes()
    assert_finds_signs(resumed, unseen)


def test_other_data_or_options_get_other_checkpoints(tmp_path):
    first, second = read_labelled(write_signs(tmp_path / "two", 2, seed=0))
    base = Training("kurylyak", [first, second], 0, 1.0, {})
    others = [
        base._replace(recipe="pakazad"),
        base._replace(seed=1),
        base._replace(effort=0.5),
        base._replace(options={"haar_features": 2}),
        base._replace(pictures=[first]),
        base._replace(pictures=[first, second._replace(boxes=second.boxes + 1)]),
    ]
    folders = {each.checkpoints(tmp_path / "m") for each in (base, base, *others)}
    os.utime(first.path, (0, 0))
    assert len(folders | {base.checkpoints(tmp_path / "m")}) == len(others) + 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "needs the train extra"),
        ("--effort nan", "--effort is nan"),
        ("--haar 4", "for --recipe kurylyak"),
        ("--recipe kurylyak --skin-spaces rgb,hsv", "no colour space 'hsv'"),
        ("--recipe pakazad --class face", "no object of class 'face'"),
    ],
)
def test_wrong_usage_gets_one_line(signs, tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.setattr(recipes, "TRAIN_EXTRA", ("not_installed",))
    assert run(["train", str(signs), "--output", str(tmp_path / "m"), *options.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
