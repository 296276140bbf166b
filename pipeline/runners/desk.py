"""The sink stage with its page, as either runner drives it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pipeline.config import Config
from pipeline.messages import Health, Report
from pipeline.sink import Sink
from pipeline.sink.store import StoreUnavailable
from pipeline.web import serving

BATCH = 500  # reports in one transaction
RETRY_S = 0.5


class Desk:
    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self._ticked = self._failed = float("-inf")

    def store(self, reports: Sequence[Report]) -> bool:
        """Whether the reports are now safe on disk. If not, offer them again."""
        if time.monotonic() - self._failed < RETRY_S:
            return False
        try:
            self.sink.take(reports)
        except StoreUnavailable:
            self._failed = time.monotonic()
            return False
        return True

    def tick(self, health: Callable[[], Health]) -> None:
        if time.monotonic() - self._ticked >= 1:
            self.sink.tick(health())
            self._ticked = time.monotonic()


@contextmanager
def open_desk(config: Config) -> Iterator[Desk]:
    with (
        Sink(config) as sink,
        serving(config.listen, config.token, config.out, live=sink.live, registry=sink.registry),
    ):
        yield Desk(sink)
