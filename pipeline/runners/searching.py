"""Sharing one process's detector models among the threads of its sources."""

import threading

from pipeline.detecting import SourceDetector, warm_up
from pipeline.messages import Look, Report, Source
from pipeline.runners.watchdog import watched

# One search at a time: the models' buffers are shared, and threads that wait here leave the
# processor to the one that is searching, which keeps the delay short under overload.
_turn = threading.Lock()


class TurnTakingDetector:
    def __init__(self, source: Source) -> None:
        with _turn, watched():
            warm_up(source.settings)
            self._detector = SourceDetector(source)

    @property
    def needs_whole(self) -> bool:
        return self._detector.needs_whole

    def take(self, look: Look) -> Report:
        with _turn, watched():
            return self._detector.take(look)

    def close(self) -> Report:
        with _turn, watched():
            return self._detector.close()
