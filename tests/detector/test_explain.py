import json

import cv2
import pytest
from msgspec.structs import replace

from detector.explain import explain
from detector.model import load_model
from detector.stages.gradient import Gradient
from detector.stills import Detector
from pipeline.cli import run
from pipeline.synthetic import Scene, Visit
from tests.support.video import write_video

MODELS = "default", "kurylyak", "pakazad"
SCENE = Scene((Visit(0, 1),))
BGR, FACE, WALL = SCENE.bgr(0), SCENE.boxes(0)[0], (250, 20, 40, 50)


@pytest.mark.parametrize("name", MODELS)
def test_it_finds_what_detect_finds_and_counts_every_stage(name):
    detector = Detector(name)
    _, steps, faces, verdict = explain(detector, BGR, FACE)
    assert faces == detector.detect(BGR)
    assert verdict.lost_at is None
    assert [step.passed for step in steps[:-1]] == [step.given for step in steps[1:]]
    assert explain(detector, BGR, WALL).verdict.lost_at in [step.stage for step in steps]


def test_it_names_the_stage_that_lost_the_box():
    model = load_model("default")
    wall = Gradient(name="strict", least_across=99, least_down=99)
    blocked = replace(model, stages=[*model.stages[:-1], wall, model.stages[-1]])
    assert explain(Detector(blocked), BGR, FACE).verdict.lost_at == "strict"


@pytest.mark.parametrize(
    ("options", "lost_at"), [({"min_face": 200}, "size"), ({"threshold": 1}, "threshold")]
)
def test_it_names_the_option_that_lost_the_box(options, lost_at):
    assert explain(Detector("pakazad", **options), BGR, FACE).verdict.lost_at == lost_at


@pytest.mark.parametrize("name", MODELS)
def test_the_command_explains_a_moment_of_a_video(tmp_path, capsys, name):
    scene = Scene((Visit(0.4, 1),))
    clip, drawing = write_video(tmp_path / "a.mp4", scene, duration_s=1), tmp_path / "e.png"
    box = ",".join(map(str, scene.boxes(0.6)[0]))
    command = ["explain", str(clip), "--model", name, "--box", box, "--output", str(drawing)]
    for at, found in (("0", False), ("0:00.6", True)):
        assert run([*command, "--at", at]) == 0
        said = json.loads(capsys.readouterr().out)
        assert (said["lost_at"] is None) == found
        assert said["stages"][0]["stage"] == load_model(name).stages[0].name
    assert cv2.imread(str(drawing)).shape[1] > 1200  # panels side by side


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--box 1,2,3", "--box is '1,2,3'"),
        ("--box 900,0,40,40", "outside the picture, which is 320x240"),
        ("--at soon", "--at is 'soon'"),
        ("--output a.png", "would replace a.png"),
        ("--output e.jpg", "ends in .png"),
    ],
)
def test_wrong_usage_gets_one_line(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.png", BGR)
    assert run(["explain", "a.png", *options.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
