from itertools import pairwise
from types import SimpleNamespace

import av
import numpy as np
import pytest

from pipeline.decoding import sleep
from pipeline.decoding.idle import Group, IdleLevel
from pipeline.decoding.looks import LookMaker
from pipeline.decoding.streams import Packets, open_video
from pipeline.decoding.timeline import Placed
from pipeline.messages import Settings, Source
from tests.support.looks import difference, looks_of, pictures
from tests.support.video import Scene, Visit, write_video

SIZE = 256, 192
BRIEF = Visit(14.6, 15.3, 24, (0.5, 0.5), (0.53, 0.5), gain=0.5)  # between two keyframes
STAYING = Visit(23.5, 24.5, 40)
CLIP = {"duration_s": 32, "fps": 10, "keyframe_gap_s": 2}


def decoded_share(looks):
    return sum(k.counts.decoded for k in looks) / sum(k.counts.frames for k in looks)


def asleep_between(looks, longer_than_s=0.5):
    pairs = pairwise(look.offset for look in looks)
    return [(start, end) for start, end in pairs if end - start > longer_than_s]


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("sleep") / "a.mp4", Scene(size=SIZE), **CLIP)


@pytest.mark.parametrize(
    ("name", "clock", "options"),
    [
        ("a.mp4", False, {}),
        ("a.mp4", True, {}),
        ("a.ts", False, {"b_frames": 3, "open_gop": True}),
        ("a.mkv", False, {"codec": "libx265", "b_frames": 3, "open_gop": True}),
        ("a.h264", False, {}),
    ],
)
def test_sleep_saves_decoding_and_loses_no_look_at_a_face(tmp_path, name, clock, options):
    scene = Scene((BRIEF, STAYING), SIZE, noise=1, clock=clock)
    path = write_video(tmp_path / name, scene, **CLIP | options)
    awake, looks = looks_of(path, sleep=False), looks_of(path)
    assert not asleep_between(awake)
    naps = asleep_between(looks)
    assert any(end < BRIEF.start_s for _, end in naps) and any(
        start > BRIEF.end_s for start, _ in naps
    )
    with_face = {look.frame for look in awake if scene.boxes(look.offset)}
    assert with_face <= {look.frame for look in looks}
    for look, bgr in pictures(looks):
        for box in scene.boxes(look.offset):
            assert difference(bgr, scene.bgr(look.offset), box) < 12
    assert all(a.frame < b.frame for a, b in pairwise(looks[:-1]))
    assert looks[-1].ending == awake[-1].ending and looks[-1].ending.damage is None


def test_an_empty_scene_is_mostly_not_decoded(empty):
    assert decoded_share(looks_of(empty)) < 0.4


def test_a_visit_that_sizes_do_not_show_is_found_from_the_next_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr(sleep.Limits, "are_passed_by", lambda self, totals: False)
    path = write_video(tmp_path / "a.mp4", Scene((STAYING,), SIZE), **CLIP)
    looks = looks_of(path)
    assert asleep_between(looks)[0][0] < 22
    assert next(look.offset for look in looks[1:] if look.patch) == STAYING.start_s


def test_movement_in_an_ignored_area_is_no_reason_to_stay_awake(tmp_path):
    swaying = [Visit(t, t + 1, 12, (0.1, 0.2), (0.11, 0.2)) for t in range(32)]
    path = write_video(tmp_path / "a.mp4", Scene(tuple(swaying), SIZE), **CLIP)
    corner = (((0, 0), (0.3, 0), (0.3, 0.4), (0, 0.4)),)
    assert asleep_between(looks_of(path, ignore=corner))
    assert not asleep_between(looks_of(path))


@pytest.mark.parametrize(
    "options",
    [{"keyframe_gap_s": 6}, {"options": {"x264-params": "intra-refresh=1"}}, {"codec": "mpeg4"}],
    ids=["long gaps", "intra refresh", "another codec"],
)
def test_it_stays_awake_where_sleep_is_not_safe(tmp_path, options):
    path = write_video(tmp_path / "a.mp4", Scene(size=(128, 96)), **CLIP | options)
    assert not asleep_between(looks_of(path))


@pytest.mark.parametrize(
    ("clock", "options"),
    [(False, {}), (True, {"fps": 25}), (False, {"b_frames": 3, "open_gop": True, "fps": 25})],
)
def test_a_constant_rate_only_naps_and_misses_no_brief_visit(tmp_path, clock, options):
    starts = (10.9, 19.25, 27.3, 35.6)  # before a nap, around one, and over its keyframe
    visits = [Visit(start, start + 0.7, 24, (0.5, 0.5), (0.53, 0.5)) for start in starts]
    scene = Scene(tuple(visits), SIZE, noise=4, clock=clock)
    rate = {"options": {"x264-params": "bitrate=600:vbv-maxrate=600:vbv-bufsize=600"}}
    path = write_video(tmp_path / "a.mp4", scene, **CLIP | rate | options | {"duration_s": 50})
    awake, looks = looks_of(path, sleep=False), looks_of(path)
    assert len([start for start, _ in asleep_between(looks, 0.4) if start > 40]) >= 3
    assert not asleep_between(looks, sleep.SHORTEST_VISIT_S)
    napping, waking = ([k for k in run if 42 < k.offset <= 48] for run in (looks, awake))
    assert decoded_share(napping) < 0.85 * decoded_share(waking)
    assert {k.frame for k in awake if scene.boxes(k.offset)} <= {k.frame for k in looks}
    for look, bgr in pictures(looks):
        for box in scene.boxes(look.offset):
            assert difference(bgr, scene.bgr(look.offset), box) < 12


def test_large_idle_packets_in_a_clean_stream_hide_no_visit(tmp_path):
    scene, random = Scene((BRIEF,), SIZE), np.random.default_rng(0)

    def with_a_busy_corner(offset):
        bgr = scene.bgr(offset)
        if random.random() < 0.2:
            bgr[-32:, :32] = random.integers(256, size=(4, 4, 3)).repeat(8, 0).repeat(8, 1)
        return bgr

    path = write_video(tmp_path / "a.mp4", SimpleNamespace(bgr=with_a_busy_corner), **CLIP)
    looks = looks_of(path, ignore=(((0, 0.6), (0.3, 0.6), (0.3, 1), (0, 1)),))
    assert asleep_between(looks) and not asleep_between(looks, sleep.SHORTEST_VISIT_S)
    assert any(look.patch and scene.boxes(look.offset) for look in looks)


def test_a_nap_ends_when_the_keyframe_is_late():
    asleep, held = sleep.Sleep(trust_noisy=False), []
    for number in range(110):
        placed = Placed(av.Packet(bytes(3000)), number, number, None, offset=number / 10)
        if number % 20 == 0 and number < 100:
            asleep.allows_dozing(placed, 10**6)
        else:
            asleep.asleep = asleep.allows_holding(placed)
            held += [number] * asleep.asleep
    assert [number for number in held if number > 80] == list(range(95, 102))


def test_held_packets_are_bounded(empty, monkeypatch):
    monkeypatch.setattr(sleep, "MAX_HELD_BYTES", 50)
    assert not asleep_between(looks_of(empty))


def test_a_request_for_a_whole_picture_wakes_a_camera(empty):
    maker, looks = LookMaker(Source(name="door", settings=Settings())), []
    with open_video(empty) as stream:
        maker.start(stream)
        for _, packet in zip(range(205), Packets(stream), strict=False):
            looks += maker.take(packet, 1000.0)
        assert looks[-1].offset == maker.status().offset == 20
        maker.request_whole()
        assert next(maker.take(next(Packets(stream)), 1000.0)).patch.whole


def test_the_burst_of_looks_on_waking_is_not_dropped_as_overload(tmp_path, monkeypatch):
    monkeypatch.setattr(sleep.Limits, "are_passed_by", lambda self, totals: False)
    path = write_video(tmp_path / "a.mp4", Scene((Visit(12.5, 14.5),), SIZE), **CLIP)
    queued, offsets = [], []

    def busy():
        """The detector takes a look each time it is asked."""
        return bool(queued and queued.pop())

    maker = LookMaker(Source(name="door", settings=Settings()), busy)
    with open_video(path) as stream:
        maker.start(stream)
        for _, packet in zip(range(140), Packets(stream), strict=False):
            offsets += [look.offset for look in maker.take(packet, 1000.0)]
        assert offsets[-1] == 12
        for look in maker.take(next(Packets(stream)), 1000.0):
            offsets.append(look.offset)
            queued += [look] * 2
    assert len([offset for offset in offsets if 12 < offset < 14]) == 11


def idle_level(keyframes, levels, scatter=0.03):
    random, idle = np.random.default_rng(0), IdleLevel()
    for n, (keyframe, level) in enumerate(zip(keyframes, levels, strict=True)):
        sizes = random.normal(level, scatter * level, 59).astype(int).tolist()
        idle.learn(Group(keyframe, sizes, 2 * n, 2 * n + 2))
    return idle


@pytest.mark.parametrize(
    ("keyframes", "levels", "trusted"),
    [
        ([40000] * 4, [60] * 4, True),
        ([40000] * 4, [3000, 3150, 2950, 3100], True),
        ([40000] * 2, [60] * 2, False),
        ([40000] * 4, [3000] * 4, False),
        ([40000, 30000, 45000, 32000], [60] * 4, False),
        ([40000, 42500, 39500, 42000], [3000, 3150, 2950, 3100], False),
        ([90000] * 4, [30000, 31500, 29500, 31000], False),
        ([8000] * 4, [3000, 4000, 2500, 3500], False),
    ],
    ids=[
        "clean",
        "free",
        "too few",
        "steady",
        "quality jumps",
        "quality swings",
        "all noise",
        "erratic",
    ],
)
def test_which_sizes_are_trusted(keyframes, levels, trusted):
    idle = idle_level(keyframes, levels)
    assert (idle.limits(1920 * 1080, trust_noisy=True) is not None) == trusted
    assert (idle.limits(1920 * 1080, trust_noisy=False) is not None) == (
        trusted and levels[0] < 200
    )


def test_a_slight_rise_shows_when_it_lasts():
    limits = idle_level([40000] * 4, [3000, 3150, 2950, 3100]).limits(1920 * 1080, trust_noisy=True)
    before = [0] + [3050] * 30
    assert not limits.are_passed_by(np.cumsum([*before, 3350]))
    assert limits.are_passed_by(np.cumsum(before + [3350] * 18))
    assert limits.are_passed_by(np.cumsum([*before, 4200]))
