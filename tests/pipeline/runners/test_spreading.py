from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pipeline.runners.cluster.spreading import free_to_take, to_ask_for

WORKERS = st.sampled_from("abcde")
CAMERAS = [f"camera{number}" for number in range(23)]


def settle(named_by, owners):
    """Let the workers act in turn until none wants anything. Returns the owners and the moves."""
    owners, moves = dict(owners), 0
    for round_number in range(50):
        before = dict(owners)
        for me, named in named_by.items():
            free = [camera for camera in named if camera not in owners]
            overdue = free if round_number else ()
            owners |= dict.fromkeys(free_to_take(me, named_by, owners, free, overdue), me)
            asked = [] if free else to_ask_for(me, named_by, owners, named)
            owners |= dict.fromkeys(asked, me)
            moves += len(asked)
        if round_number and owners == before:
            return owners, moves
    raise AssertionError("the cameras never come to rest")


@given(st.dictionaries(st.sampled_from(CAMERAS), WORKERS), st.sets(WORKERS, min_size=1))
def test_any_start_comes_to_an_even_spread(owners, workers):
    owners = {camera: owner for camera, owner in owners.items() if owner in workers}
    owners, _ = settle(dict.fromkeys(sorted(workers), CAMERAS), owners)
    loads = [Counter(owners.values())[worker] for worker in workers]
    assert sum(loads) == len(CAMERAS)
    assert max(loads) - min(loads) <= 1


@given(st.dictionaries(WORKERS, st.lists(st.sampled_from(CAMERAS), unique=True), min_size=1))
def test_each_camera_goes_to_a_worker_whose_config_names_it(named_by):
    owners, _ = settle(named_by, {})
    assert set(owners) == {camera for named in named_by.values() for camera in named}
    assert all(camera in named_by[owner] for camera, owner in owners.items())


def test_a_newcomer_disturbs_only_the_cameras_that_it_takes():
    owners, _ = settle(dict.fromkeys("ab", CAMERAS), {})
    owners, moves = settle(dict.fromkeys("abc", CAMERAS), owners)
    assert moves == Counter(owners.values())["c"] == len(CAMERAS) // 3
