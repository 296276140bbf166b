import threading

from pipeline.decoding.camera_turns import Turns
from tests.support.servers import wait_for


def test_the_turn_passes_by_rank_and_not_by_arrival():
    turns, order = Turns(), []

    def take(rank):
        with turns.wait(rank, 60) as granted:
            order.append(granted and rank)

    threads = [threading.Thread(target=take, args=[(rank,)]) for rank in (2, 0, 3, 1)]
    with turns.wait((0,), 0):
        for thread in threads:
            thread.start()
        wait_for(lambda: len(turns._waiting) == 4)
    for thread in threads:
        thread.join()
    assert order == [(0,), (1,), (2,), (3,)]


def test_a_waiter_that_gives_up_does_not_keep_the_turn():
    turns = Turns()
    with turns.wait((0,), 0) as first, turns.wait((0,), 0.01) as second:
        assert (first, second) == (True, False)
    with turns.wait((0,), 0) as third:
        assert third
