"""What cameras do to the picture, from a real RTSP server through to appearances."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pipeline.decoding import camera, camera_backlog
from pipeline.detecting import SourceDetector
from tests.support.feeds import Watched
from tests.support.servers import wait_for
from tests.support.video import Scene, Visit, write_video

FPS = 6
CHANGE_S = 4
SIZE = 256, 144
# One person stays across the change. The next shows that the camera is still being searched.
TWO_PEOPLE = Scene((Visit(2, 7, 48, (0.25, 0.5), (0.4, 0.5)), Visit(11, 13, 48, (0.8, 0.5))), SIZE)
DURATION_S = 18


@pytest.fixture
def appearances_in(rtsp_server, tmp_path, monkeypatch):
    """Plays a clip once, quickly, and gives each appearance's last revision, in order of start."""
    monkeypatch.setattr(camera, "LATE_S", 600)  # a slow test machine must not make it skip
    monkeypatch.setattr(camera_backlog, "LATE_S", 600)
    monkeypatch.setattr(camera_backlog, "HOPELESS_S", 600)

    def play(clip, restamp=lambda number: number, **options):
        path, found = tmp_path.name, {}

        def edit(number, packet):
            if number == 3:
                wait_for(lambda: f"is reading from path '{path}'" in rtsp_server.log)
            packet.pts = packet.dts = restamp(number)
            return packet if number < len(publisher) else None

        def detect(look):
            found.update((face.id, face) for face in detector.take(look).appearances)

        publisher = rtsp_server.publish(clip, path, speed=30, edit=edit)
        watched = Watched(rtsp_server.url(path), on_look=detect, timeout_s=60.0, **options)
        detector = SourceDetector(watched.camera.source)
        with publisher, watched:
            watched.first(lambda look: look.frame >= len(publisher) - 3 * FPS)
        return list(found.values())

    return play


def changed(edit):
    """`TWO_PEOPLE`, with `edit(bgr, after_the_change)` applied."""
    return SimpleNamespace(bgr=lambda offset: edit(TWO_PEOPLE.bgr(offset), offset >= CHANGE_S))


def film(path, scene=TWO_PEOPLE, duration_s=DURATION_S):
    return write_video(path, scene, duration_s=duration_s, fps=FPS)


def assert_each_person_is_announced_once(appearances):
    assert len(appearances) == 2
    stayed = appearances[0]
    assert stayed.ended
    assert stayed.last.frame - stayed.first.frame >= 4 * FPS


def infrared(bgr, after):
    return cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) if after else bgr


def lights_on(bgr, after):
    return bgr if after else (bgr * 0.3).astype(np.uint8)


@pytest.mark.parametrize("edit", [infrared, lights_on])
def test_a_change_of_light(appearances_in, tmp_path, edit):
    assert_each_person_is_announced_once(appearances_in(film(tmp_path / "a.mp4", changed(edit))))


# RTP's timestamps have 32 bits, so a step of nearly all of them arrives as a step back.
@pytest.mark.parametrize("step_s", [8, 3600, 2**32 // 90_000 - CHANGE_S], ids=["8s", "1h", "back"])
def test_timestamps_that_jump_or_restart(appearances_in, tmp_path, step_s):
    def restamp(number):
        return number + (step_s * FPS if number >= CHANGE_S * FPS + 2 else 0)

    assert_each_person_is_announced_once(appearances_in(film(tmp_path / "a.mp4"), restamp))


def test_a_change_of_size(appearances_in, tmp_path):
    larger = SimpleNamespace(bgr=lambda at: cv2.resize(TWO_PEOPLE.bgr(CHANGE_S + at), (384, 216)))
    parts = (
        film(tmp_path / "small.h264", duration_s=CHANGE_S),
        film(tmp_path / "large.h264", larger, DURATION_S - CHANGE_S),
    )
    (clip := tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    appearances = appearances_in(clip)
    assert_each_person_is_announced_once(appearances)
    assert appearances[0].last.box[2] > 1.25 * appearances[0].first.box[2]


def test_a_clock_and_leaves_neither_hide_a_face_nor_make_one(appearances_in, tmp_path):
    scene, random = Scene(TWO_PEOPLE.visits, SIZE, clock=True), np.random.default_rng(0)

    def with_leaves(offset):
        bgr = scene.bgr(offset)
        bgr[-32:, :96] = cv2.resize(random.integers(160, size=(8, 24, 3), dtype=np.uint8), (96, 32))
        return bgr

    clip = film(tmp_path / "a.mp4", SimpleNamespace(bgr=with_leaves))
    assert_each_person_is_announced_once(appearances_in(clip))


def test_a_poster_is_reported_once_however_often_it_is_covered(appearances_in, tmp_path):
    poster = Scene((Visit(0, 99, 48, (0.5, 0.5), (0.5, 0.5)),), SIZE)

    def with_passers_by(offset):
        bgr = poster.bgr(offset)
        covered = offset % 8 >= 4  # for four seconds at a time
        return cv2.rectangle(bgr, (80, 0), (176, 144), (60, 50, 40), -1) if covered else bgr

    clip = film(tmp_path / "a.mp4", SimpleNamespace(bgr=with_passers_by), duration_s=28)
    assert [face.moved for face in appearances_in(clip)] == [False]
