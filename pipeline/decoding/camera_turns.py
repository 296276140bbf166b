"""Deciding which of a process's cameras decodes next.

Left to the operating system, overloaded cameras all advance together and are all too late.
One at a time, each look that is begun is finished in time.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

Rank = tuple[float, ...]


class Turns:
    """A lock that passes to the waiter of lowest rank."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._taken = False
        self._waiting: dict[threading.Event, Rank] = {}

    @contextmanager
    def wait(self, rank: Rank, timeout_s: float) -> Iterator[bool]:
        """Gives whether the turn came in time."""
        granted = self._acquire(rank, timeout_s)
        try:
            yield granted
        finally:
            if granted:
                self._pass_on()

    def _acquire(self, rank: Rank, timeout_s: float) -> bool:
        with self._guard:
            if not self._taken:
                self._taken = True
                return True
            called = threading.Event()
            self._waiting[called] = rank
        called.wait(timeout_s)
        with self._guard:
            self._waiting.pop(called, None)
            return called.is_set()

    def _pass_on(self) -> None:
        with self._guard:
            self._taken = bool(self._waiting)
            if self._taken:
                called = min(self._waiting, key=self._waiting.__getitem__)
                del self._waiting[called]
                called.set()
