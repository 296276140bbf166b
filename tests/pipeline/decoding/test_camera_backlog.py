from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.decoding import camera_backlog
from pipeline.decoding.camera_backlog import HOPELESS_S, LATE_S, MAX_BYTES, Arrival, Backlog


def run(steps):
    """Each step is a packet ("K" a keyframe, "p" not, "H" huge), a read ("r"), or seconds to pass.

    Returns the arrivals that were read, with all that were left at the end.
    """
    backlog, now, read = Backlog(), 0.0, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(camera_backlog, "monotonic", lambda: now)
        number = 0
        for step in steps:
            if step == "r":
                read.append(backlog.get())
            elif isinstance(step, str):
                size = MAX_BYTES // 2 if step == "H" else 1
                packet = SimpleNamespace(is_keyframe=step == "K", size=size, number=number)
                backlog.put(Arrival(packet, clock=now))
                number += 1
            else:
                now += step
        backlog.close()
        while not backlog.finished:
            read.append(backlog.get())
    return list(filter(None, read))


@pytest.mark.parametrize(
    ("steps", "numbers"),
    [
        ([*"Kpp", LATE_S / 2, *"Kp"], [0, 1, 2, 3, 4]),
        ([*"KpKp", 2 * LATE_S, *"Kp"], [4, 5]),
        ([*"KpKp", 2 * LATE_S], [2, 3]),
        ([*"Krpp", 2 * LATE_S, *"p"], [0, 1, 2, 3]),
        ([*"Krpp", 2 * HOPELESS_S, *"ppKp"], [0, 5, 6]),
        ([*"KHHpK"], [4]),
    ],
    ids=["on time", "late", "late reader", "late with no keyframe", "hopeless", "too large"],
)
def test_what_is_dropped(steps, numbers):
    assert [arrival.packet.number for arrival in run(steps)] == numbers


@given(st.lists(st.sampled_from([*"KppprrH", 0.6, 6.0]), max_size=60))
def test_every_gap_is_counted_and_ends_at_a_keyframe(steps):
    expected = 0
    for arrival in run(steps):
        assert arrival.packet.number == expected + arrival.dropped_before
        assert arrival.packet.is_keyframe or not arrival.dropped_before
        expected = arrival.packet.number + 1
