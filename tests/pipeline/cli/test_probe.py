import json
import sys

import cv2
import pytest

from pipeline import cli
from tests.support.feeds import mjpeg_camera
from tests.support.video import ONE_VISIT, write_video


def grey(offset):
    return cv2.cvtColor(ONE_VISIT.bgr(offset), cv2.COLOR_BGR2GRAY)


def test_it_says_what_an_rtsp_camera_sends(rtsp_server, tmp_path, capsys):
    clip = write_video(tmp_path / "a.mp4", duration_s=4, fps=15, keyframe_gap_s=2)
    with rtsp_server.publish(clip, "probed", speed=8):
        assert cli.run(["probe", rtsp_server.url("probed")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found.pop("bitrate_kbps") == pytest.approx(clip.stat().st_size * 8 / 4000, rel=0.1)
    assert found.pop("cores") > 0
    assert found == {
        "source": "127.0.0.1",
        "codec": "h264",
        "width": 320,
        "height": 240,
        "fps": 15,
        "keyframe_gap_s": pytest.approx(2, abs=0.1),
        "colour": True,
        "damaged_packets": 0,
        "sample_s": pytest.approx(4, abs=0.1),
    }


def test_it_finds_a_camera_by_its_name_in_the_config(tmp_path, capsys):
    with mjpeg_camera(grey, login="admin:pw") as url:
        config = tmp_path / "site.toml"
        config.write_text(f'cameras.door = {{url = "{url}", username = "admin", password = "pw"}}')
        assert cli.run(["probe", "door", "--config", str(config), "--seconds", "1"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["source"], found["codec"], found["colour"]) == ("door", "mjpeg", False)


def test_a_terminal_gets_text_and_advice_on_rare_keyframes(tmp_path, capsys, monkeypatch):
    clip = write_video(tmp_path / "a.mp4", duration_s=8, fps=2, keyframe_gap_s=60)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli.run(["probe", str(clip)]) == 0
    out = capsys.readouterr().out
    assert "h264, 320x240, 2 frames a second" in out
    assert "more than 7.5 s apart: set 1 or 2 s on the camera" in out


def test_it_says_why_a_camera_cannot_be_reached(rtsp_server, capfd):
    """capfd would also catch what FFmpeg logs by itself."""
    with mjpeg_camera(grey, login="admin:right") as url:
        assert cli.run(["probe", url.replace("//", "//admin:hunter2@")]) == 1
    assert cli.run(["probe", rtsp_server.url("absent?password=hunter2")]) == 1
    assert capfd.readouterr().err.splitlines() == [
        "facesieve: 127.0.0.1: wrong username or password",
        "facesieve: 127.0.0.1: it has no stream at this path: check the URL after the host",
    ]
