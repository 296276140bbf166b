"""Noticing a call into a stage that never returns, in a process that is otherwise alive."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

STUCK_AFTER_S = 120  # far more than a first compilation, or a seek on a slow disk

Item = TypeVar("Item")

_seconds_left: dict[threading.Thread, list[int]] = {}


@contextmanager
def watched(limit_s: int = STUCK_AFTER_S) -> Iterator[None]:
    thread = threading.current_thread()
    _seconds_left[thread] = [limit_s]
    try:
        yield
    finally:
        del _seconds_left[thread]


def each_watched(items: Iterator[Item], limit_s: int = STUCK_AFTER_S) -> Iterator[Item]:
    while True:
        with watched(limit_s):
            item = next(items, None)
        if item is None:
            return
        yield item


def tick() -> str | None:
    """Count one second, and name a thread that is out of time. A suspended process counts none."""
    for thread, left in _seconds_left.copy().items():
        left[0] -= 1
        if left[0] < 0:
            return thread.name
    return None
