"""Running totals in plain Python, so that counting is cheap and needs no metrics library."""

import time
from bisect import bisect_left
from collections import Counter, OrderedDict
from collections.abc import Iterable
from typing import get_args

from pipeline.messages import DecoderCounts, DetectorCounts, Report
from pipeline.outputs.settings import EventType
from pipeline.sink.events import Event

FILES = "files"  # the `source` that all files share
OVERLOAD = "overload"
BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.7, 1, 2, 5, 10, 30)
MAX_RUNS = 20_000  # several for each camera of the largest site

Series = tuple[str, ...]  # a metric's name, then its label values


class Histogram:
    def __init__(self) -> None:
        self.counts = [0] * (len(BOUNDS_S) + 1)
        self.sum = 0.0

    def observe(self, seconds: float) -> None:
        seconds = max(0.0, seconds)  # another machine's clock may be ahead
        self.counts[bisect_left(BOUNDS_S, seconds)] += 1
        self.sum += seconds


class SourceTally:
    def __init__(self) -> None:
        self.frames = self.decoded = self.skipped = self.searched = 0
        self.damaged = self.reconnects = 0
        self.dropped = Counter({OVERLOAD: 0})
        self.events = Counter(dict.fromkeys(get_args(EventType), 0))

    def add(self, decoder: DecoderCounts, detector: DetectorCounts) -> None:
        self.frames += decoder.frames
        self.decoded += decoder.decoded
        # Held frames may be decoded later, and a counter must not fall.
        self.skipped = max(self.skipped, self.frames - self.decoded)
        self.searched += detector.searched
        self.damaged += decoder.damaged_packets
        self.reconnects += decoder.reconnects
        if decoder.dropped_looks:
            self.dropped.update(decoder.dropped_looks)


class Tally:
    def __init__(self) -> None:
        self.sources: dict[str, SourceTally] = {}
        self.windows: dict[str, tuple[int, int]] = {}
        self.durations = {stage: Histogram() for stage in ("decoder", "detector", "sink")}
        self.look_delay, self.event_delay = Histogram(), Histogram()
        self.overloaded_at: float | None = None
        self.readings: dict[Series, float] = {}  # what is set, rather than added to
        self._latest: OrderedDict[tuple[str, str], int] = OrderedDict()

    def of(self, source: str) -> SourceTally:
        if source not in self.sources:
            self.sources[source] = SourceTally()
        return self.sources[source]

    def keep_to(self, cameras: set[str]) -> None:
        self.sources = {name: self.of(name) for name in cameras | ({FILES} & set(self.sources))}

    def is_new(self, report: Report) -> bool:
        """False from the second time that a report is seen."""
        run = (report.source.name, report.run)
        if report.number <= self._latest.get(run, -1):
            return False
        self._latest[run] = report.number
        self._latest.move_to_end(run)
        if len(self._latest) > MAX_RUNS:
            self._latest.popitem(last=False)
        return True

    def add_work(self, source: str, decoder: DecoderCounts, detector: DetectorCounts) -> None:
        self.of(source).add(decoder, detector)
        for stage, (entered, passed) in detector.windows.items():
            all_entered, all_passed = self.windows.get(stage, (0, 0))
            self.windows[stage] = (all_entered + entered, all_passed + passed)
        for stage, seconds in ("decoder", decoder.seconds), ("detector", detector.seconds):
            if seconds:
                self.durations[stage].observe(seconds)
        if decoder.dropped_looks.get(OVERLOAD):
            self.overloaded_at = time.monotonic()

    def add_report(self, report: Report) -> None:
        self.add_work(
            FILES if report.source.segment else report.source.name, report.decoder, report.detector
        )
        if report.time is not None and report.decoder.frames:
            self.look_delay.observe(time.time() - report.time)

    def add_events(self, events: Iterable[Event], *, file: bool = False) -> None:
        for event in events:
            self.of(FILES if file else event.source).events[event.type] += 1
