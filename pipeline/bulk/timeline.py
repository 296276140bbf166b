"""Lays a scan out in lanes: one for each day of a folder, or for each file of unknown time."""

import math
import posixpath
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from pipeline.bulk.ledger import Entry
from pipeline.sink.records import Record

DAY_S = 86_400
BARS = 160  # across a lane
TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600)
MOST_TICKS = 8


class Seen(NamedTuple):
    at_s: float  # on its lane's axis: the time of day, or the offset
    record: Record


class Bar(NamedTuple):
    left: float  # like every place on an axis, in percent of its length
    height: float
    seen: list[Seen]


@dataclass
class Lane:
    name: str  # a folder, or a file
    day: date | None
    covered: list[tuple[float, float]] = field(default_factory=list)
    seen: list[Seen] = field(default_factory=list)


@dataclass
class Chart:
    """Lanes on one axis."""

    lanes: list[Lane]

    def __post_init__(self) -> None:
        moments = [at_s for lane in self.lanes for span in lane.covered for at_s in span]
        moments += [seen.at_s for lane in self.lanes for seen in lane.seen]
        self._low_s = min(moments)
        self._length_s = max(max(moments) - self._low_s, 1)
        bins = (seen for lane in self.lanes for seen in self._bins(lane).values())
        self._tallest = max(map(len, bins), default=1)

    def place(self, at_s: float) -> float:
        return round(100 * (at_s - self._low_s) / self._length_s, 2)

    def bars(self, lane: Lane) -> list[Bar]:
        return [
            Bar(100 * number / BARS, round(100 * len(seen) / self._tallest), seen)
            for number, seen in self._bins(lane).items()
        ]

    def ticks(self) -> Iterator[tuple[float, str]]:
        least_s = self._length_s / MOST_TICKS
        step_s = next((s for s in TICK_STEPS_S if s >= least_s), DAY_S * math.ceil(least_s / DAY_S))
        first_s = step_s * math.ceil(self._low_s / step_s)
        for at_s in range(first_s, math.ceil(self._low_s + 0.95 * self._length_s), step_s):
            label = clock_text(at_s, self.lanes[0])
            yield self.place(at_s), label[:-3] if self.lanes[0].day and step_s >= 60 else label

    def _bins(self, lane: Lane) -> dict[int, list[Seen]]:
        bins = defaultdict(list)
        for seen in lane.seen:
            bins[min(int(self.place(seen.at_s) * BARS / 100), BARS - 1)].append(seen)
        return bins


def clock_text(at_s: float, lane: Lane) -> str:
    """A time of day as 09:05:07, and an offset as +5:07, so that neither passes for the other."""
    return time.strftime("%H:%M:%S", time.gmtime(at_s)) if lane.day else offset_text(at_s)


def offset_text(offset: float) -> str:
    hours, minutes, seconds = int(offset // 3600), int(offset // 60 % 60), int(offset % 60)
    return f"+{hours}:{minutes:02}:{seconds:02}" if hours else f"+{minutes}:{seconds:02}"


def charts(files: Iterable[tuple[Entry, list[Record]]], zone: tzinfo | None) -> list[Chart]:
    """All the days on one chart, then a chart for each file with faces and no known time."""
    days: dict[tuple[date, str], Lane] = {}
    untimed = []

    def lane_of(day: date, entry: Entry) -> Lane:
        folder = posixpath.dirname(entry.source)
        return days.setdefault((day, folder), Lane(folder, day))

    for entry, records in files:
        for start, end in entry.recorded_spans():
            for day, span in _by_day(start, end, zone):
                lane_of(day, entry).covered.append(span)
        seen = []
        for record in records:
            if record.first.time is None:
                seen.append(Seen(record.first.offset, record))
            else:
                day, at_s = _on_the_clock(record.first.time, zone)
                lane_of(day, entry).seen.append(Seen(at_s, record))
        untimed += [Lane(entry.source, None, [(0, entry.duration_s)], seen)] if seen else []
    for lane in days.values():
        lane.covered = _merged(lane.covered)
        lane.seen.sort(key=lambda seen: (seen.record.first.time, seen.record.id))
    timed = [Chart([days[key] for key in sorted(days)])] if days else []
    return timed + [Chart([lane]) for lane in untimed]


def _on_the_clock(unix: float, zone: tzinfo | None) -> tuple[date, float]:
    shown = datetime.fromtimestamp(unix, zone)
    return shown.date(), 3600 * shown.hour + 60 * shown.minute + shown.second + unix % 1


def _by_day(
    start: float, end: float, zone: tzinfo | None
) -> Iterator[tuple[date, tuple[float, float]]]:
    (first, start_s), (last, end_s) = _on_the_clock(start, zone), _on_the_clock(end, zone)
    for day in map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)):
        low_s, high_s = sorted((start_s if day == first else 0, end_s if day == last else DAY_S))
        if high_s > 0:
            yield day, (low_s, high_s)


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A recorder's files follow one another to within a second or two."""
    merged: list[tuple[float, float]] = []
    for low_s, high_s in sorted(spans):
        if merged and low_s <= merged[-1][1] + 2:
            merged[-1] = merged[-1][0], max(merged[-1][1], high_s)
        else:
            merged.append((low_s, high_s))
    return merged
