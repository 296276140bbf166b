"""How much footage there is, how much is done, and how long the rest will take."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeline.messages import Segment


@dataclass
class Tally:
    """A file's length is known once it is planned. Until then it is guessed from its size."""

    unplanned_bytes: int = 0
    appearances: int = 0
    planned_bytes: int = 0
    planned_s: float = 0.0
    resumed_s: float = 0.0  # searched by earlier runs
    _finished_s: float = 0.0
    _underway_s: dict[Segment, float] = field(default_factory=dict)
    _began_s: float = field(default_factory=time.monotonic)

    def plan(self, size: int, duration_s: float, to_search: Iterable[Segment]) -> None:
        self.unplanned_bytes -= size
        if duration_s:
            self.planned_bytes += size
            self.planned_s += duration_s
            self.resumed_s += max(duration_s - sum(map(_length_s, to_search)), 0)

    def advance(self, segment: Segment, offset: float) -> None:
        reached_s = min(offset - segment.start_s, _length_s(segment))
        self._underway_s[segment] = max(reached_s, self._underway_s.get(segment, 0))

    def finish(self, segment: Segment) -> None:
        self._underway_s.pop(segment, None)
        self._finished_s += _length_s(segment)

    @property
    def footage_s(self) -> float:
        return self.planned_s * (1 + self.unplanned_bytes / max(self.planned_bytes, 1))

    @property
    def searched_s(self) -> float:
        """By this run."""
        return self._finished_s + sum(self._underway_s.values())

    @property
    def done_s(self) -> float:
        return self.resumed_s + self.searched_s

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began_s

    @property
    def speed(self) -> float:
        """Against real time."""
        return self.searched_s / self.elapsed_s

    @property
    def left_s(self) -> float | None:
        return max(self.footage_s - self.done_s, 0) / self.speed if self.searched_s else None


def _length_s(segment: Segment) -> float:
    return segment.end_s - segment.start_s
