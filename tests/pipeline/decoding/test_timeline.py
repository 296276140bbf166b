from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.decoding.timeline import HIDDEN, Timeline


def timeline(clock=None, live=False, depth=0, breaks=True, rate=25):
    flags = av.format.Flags.ts_discont.value if breaks else 0
    stream = SimpleNamespace(
        codec_context=SimpleNamespace(reorder_depth=depth),
        container=SimpleNamespace(format=SimpleNamespace(flags=flags)),
        time_base=Fraction(1, 1000),
        average_rate=None,
        guessed_rate=Fraction(rate),
    )
    return Timeline(stream, clock, live)


def packet(pts, key=False, discard=False):
    return SimpleNamespace(pts=pts, is_keyframe=key, is_discard=discard, duration=0)


def packets(stamps):
    return [packet(pts, key=not index) for index, pts in enumerate(stamps)]


@pytest.mark.parametrize(
    ("stamps", "options", "offsets_ms"),
    [
        ([64840, 64880, 64920], {}, [0, 40, 80]),
        ([None, None, None], {}, [0, 40, 80]),
        ([0, 0, 0], {"rate": 1000}, [0, 40, 80]),
        ([None, 5000, 5100], {}, [0, 40, 140]),
        ([0, 100, None, 300], {}, [0, 100, 200, 300]),
        ([5000, 5100, 0, 100], {}, [0, 100, 200, 300]),
        ([0, 100, 3_600_000, 3_600_100], {}, [0, 100, 200, 300]),
        ([0, 100, 3_600_000], {"breaks": False}, [0, 100, 3_600_000]),
        ([0, 100, 3_600_000], {"breaks": False, "live": True}, [0, 100, 200]),
        ([0, 100, 90, 300], {"live": True}, [0, 100, 101, 300]),
        ([0, 120, 40, 80, 160], {"depth": 1}, [0, 120, 40, 80, 160]),
        ([0, 120, 40, 80, 160], {"depth": 1, "live": True}, [0, 120, 40, 80, 160]),
    ],
)
def test_offsets(stamps, options, offsets_ms):
    placed = timeline(**options).place_all(packets(stamps))
    assert [round(1000 * each.offset) for each in placed] == offsets_ms


def test_a_camera_without_b_frames_is_not_delayed():
    line = timeline(live=True)
    assert all(len(line.place(each)) == 1 for each in packets([0, 40, 80]))


def test_packets_that_an_edit_list_hides_take_no_number():
    cut = [packet(-80, key=True, discard=True), packet(-40, discard=True), packet(0), packet(40)]
    assert [each.number for each in timeline().place_all(cut)] == [HIDDEN, HIDDEN, 0, 1]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 400) | st.integers(-(10**6), 10**6), st.booleans()),
        max_size=40,
    ),
    st.integers(0, 2),
)
def test_any_timestamps_give_rising_offsets_and_the_same_from_any_keyframe(stream, depth):
    source = [packet(0, key=True), *(packet(pts, key) for pts, key in stream)]
    whole = list(timeline(depth=depth).place_all(source))
    shown = sorted(whole, key=lambda each: each.number)
    assert [each.number for each in shown] == list(range(len(shown)))
    assert all(a.offset < b.offset for a, b in pairwise(shown))
    for at, keyframe in enumerate(whole):
        if keyframe.is_keyframe:
            again = timeline(keyframe.before, depth=depth).place_all(source[keyframe.index :])
            assert [(p.number, p.offset, p.on_beat) for p in again] == [
                (p.number, p.offset, p.on_beat) for p in whole[at:]
            ]
