import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from pipeline.cli import run
from pipeline.decoding import files
from tests.support.footage import json_lines
from tests.support.video import Scene, Visit, write_video

# With segments of 5 s: one within a segment, one across a cut, and one across two.
VISITS = (
    Visit(0.6, 2.4),
    Visit(4.0, 6.0, start_at=(0.2, 0.5), end_at=(0.4, 0.5)),
    Visit(8.6, 16.0, start_at=(0.8, 0.5), end_at=(0.5, 0.5)),
)
SCENE = Scene(VISITS)


class Outcome(NamedTuple):
    status: int
    events: list
    log: str


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "a.mp4"
    return write_video(path, SCENE, duration_s=18, fps=10, b_frames=2)


@pytest.fixture
def scene():
    return SCENE


@pytest.fixture
def video(recording, tmp_path, monkeypatch):
    """`nvr/a.mp4` in the working folder, cut every 5 s."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(files, "plan", partial(files.plan, segment_s=5))
    Path("nvr").mkdir()
    return Path(shutil.copy(recording, "nvr/a.mp4"))


@pytest.fixture
def cli(capfd):
    """Runs a command in this process."""

    def call(*arguments):
        status = run(list(map(str, arguments)))
        out, log = capfd.readouterr()
        return Outcome(status, json_lines(out), log)

    return call


@pytest.fixture
def scan(cli):
    return partial(cli, "scan", "--workers", 1)
