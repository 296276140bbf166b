import cv2
import numpy as np
import pytest

from pipeline.decoding.gate import Gate
from pipeline.messages import TILE_PX
from pipeline.tiles import Planes
from tests.support.looks import difference, looks_of, pictures
from tests.support.video import Scene, Visit, write_video

SIZE = 320, 240
WALL = Scene().bgr(0)
NIGHT = cv2.cvtColor(cv2.cvtColor(WALL // 6, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def planes_of(bgr, junk=0):
    height, width, _ = bgr.shape
    i420 = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    planes = [
        np.pad(plane, ((0, 0), (0, 8 + -plane.shape[1] % 8)), constant_values=junk)
        for plane in (i420[:height], *i420[height:].reshape(2, height // 2, width // 2))
    ]
    for plane in planes:
        plane.flags.writeable = False
    return Planes(*planes, (width, height))


def patches(bgrs, ignore=()):
    """What is sent for each picture after the first."""
    gate = Gate(SIZE, SIZE, ignore)
    sent = [gate.send(planes, gate.compare(planes)) for planes in map(planes_of, bgrs)]
    assert sent[0].whole
    return sent[1:]


def tiles_of(patch):
    return {divmod(int(tile), SIZE[0] // TILE_PX) for tile in np.frombuffer(patch.tiles, np.uint32)}


def test_only_the_tiles_around_a_face_are_sent():
    scene = Scene((Visit(1, 2, 24, (0.5, 0.5), (0.5, 0.5)),))
    arrival, stay = patches(scene.bgr(t) for t in (0, 1, 1.5))
    assert {(3, 4), (3, 5)} <= tiles_of(arrival) <= {(r, c) for r in (2, 3, 4) for c in (4, 5)}
    assert stay is None


@pytest.mark.parametrize(("background", "noise"), [(WALL, 3), (WALL, 10), (NIGHT, 8)])
def test_noise_and_keyframes_send_next_to_nothing(tmp_path, background, noise):
    scene = Scene(noise=noise, background=background)
    looks = looks_of(write_video(tmp_path / "a.mp4", scene, options={"crf": "28"}), sleep=False)
    sent = sum(len(tiles_of(look.patch)) for look in looks[1:] if look.patch)
    assert sent < 0.01 * 80 * len(looks)


def test_a_dark_small_slow_face_is_kept_up_to_date(tmp_path):
    creeping = Visit(1, 6, 24, (0.4, 0.4), (0.45, 0.4), gain=0.2)  # half a pixel a look
    scene = Scene((creeping,), noise=4, background=NIGHT)
    looks = looks_of(write_video(tmp_path / "a.mp4", scene, duration_s=6, fps=12))
    assert next(look.offset for look in looks[1:] if look.patch) == 1
    assert sum(bool(look.patch) for look in looks) >= 5
    clean = Scene((creeping,), background=NIGHT)
    for look, bgr in pictures(looks):
        for box in clean.boxes(look.offset):
            truth = clean.bgr(look.offset)
            assert difference(bgr, truth, box) < 0.6 * difference(NIGHT, truth, box)


def test_change_too_slow_to_see_adds_up():
    face = Scene((Visit(0, 1),)).bgr(0)
    sent = patches(cv2.addWeighted(face, n / 100, WALL, 1 - n / 100, 0) for n in range(30))
    assert sent[0] is None and any(sent)


def test_exposure_is_allowed_for_until_the_picture_is_relit():
    gains = 1, 0.95, 0.85, 0.6, 0.6
    slight, more, relit, after = patches((WALL * gain).astype(np.uint8) for gain in gains)
    assert slight is more is after is None and relit.whole


def test_a_face_is_seen_while_exposure_changes():
    [patch] = patches([WALL, (Scene((Visit(0, 1, 24),)).bgr(0) * 0.85).astype(np.uint8)])
    assert not patch.whole and (3, 3) in tiles_of(patch)


def test_the_switch_to_infrared_sends_a_whole_picture():
    grey = cv2.cvtColor(cv2.cvtColor(WALL, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert [patch.whole for patch in patches([WALL, grey, WALL])] == [True, True]


def test_tiles_wholly_ignored_are_never_sent():
    left = (((0, 0), (0.55, 0), (0.55, 1), (0, 1)),)
    scene = Scene((Visit(1, 2, 24, (0.2, 0.5)), Visit(2, 3, 56, (0.5, 0.5))))
    hidden, straddling = patches((scene.bgr(t) for t in (0, 1, 2)), left)
    assert hidden is None and min(column for _, column in tiles_of(straddling)) == 5
    everything = (((0, 0), (1, 0), (1, 1), (0, 1)),)
    assert patches([WALL, NIGHT], everything) == [None]


def test_what_lies_past_the_edge_in_memory_is_not_looked_at():
    bgr, gate = np.ascontiguousarray(WALL[:50, :70]), Gate((70, 50), (70, 50))
    gate.send(planes_of(bgr), gate.compare(planes_of(bgr)))
    assert not gate.compare(planes_of(bgr, junk=255)).stale.any()
