"""Searching one segment of a file, and deciding when to give it up. Both runners do it so."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec import Struct, field

from detector.errors import FacesieveError, UsageError
from pipeline.messages import Appearance, DecoderCounts, Ending, Look, Report, Source
from pipeline.runners.counts import add_decoder_counts
from pipeline.runners.watchdog import each_watched

# A worker that is killed from outside dies at a different place each time, and a file that
# crashes it, at the same one. So only tries that got no further than before are counted.
MAX_FRUITLESS_TRIES = 5
BURST_LOOKS, BURST_BYTES = 24, 8 * 2**20

Progress = Callable[[Report], None]


class Unreadable(FacesieveError):
    """A segment that cannot be searched, however often it is tried."""


class CutShort(FacesieveError):
    """A try whose looks stopped before the segment's end."""


class SegmentResult(Struct, frozen=True, kw_only=True):
    """Everything found in one segment. It has either an `ending` or an `error`."""

    source: Source
    appearances: tuple[Appearance, ...] = ()
    ending: Ending | None = None
    error: str | None = None
    counts: DecoderCounts = field(default_factory=DecoderCounts)


def decode_segment(source: Source) -> Iterator[Look]:
    from pipeline.decoding.files import segment_looks

    with _blaming_the_file():
        yield from _in_bursts(each_watched(segment_looks(source)))


def _in_bursts(looks: Iterator[Look]) -> Iterator[Look]:
    """Decoding and searching each run faster for keeping the processor's caches a while."""
    burst, size = [], 0
    for look in looks:
        burst.append(look)
        size += len(look.patch.pixels) if look.patch else 0
        if len(burst) >= BURST_LOOKS or size >= BURST_BYTES:
            yield from burst
            burst, size = [], 0
    yield from burst


def search_segment(source: Source, looks: Iterator[Look], progress: Progress) -> SegmentResult:
    from pipeline.runners.searching import TurnTakingDetector

    detector, counts = TurnTakingDetector(source), DecoderCounts()
    appearances: list[Appearance] = []
    try:
        for look in looks:
            with _blaming_the_file():
                report = detector.take(look)
            progress(report)
            appearances += report.appearances
            counts = add_decoder_counts(counts, report.decoder)
            if look.ending:
                found = tuple(appearances)
                return SegmentResult(
                    source=source, appearances=found, ending=look.ending, counts=counts
                )
    except Unreadable as error:
        return SegmentResult(source=source, error=str(error))
    raise CutShort


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Whatever a strange file provokes in a stage, the other files go on."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        expected = isinstance(error, FacesieveError)
        raise Unreadable(str(error) if expected else repr(error)) from error


@dataclass
class Task:
    """A segment, and how its tries have gone."""

    source: Source
    furthest_offset: float = -1.0
    fruitless_tries: int = 0

    def advance(self, reports: list[Report], progress: Progress) -> None:
        for report in reports:
            progress(report)
            if report.offset > self.furthest_offset:
                self.furthest_offset, self.fruitless_tries = report.offset, 0

    def crashed(self) -> SegmentResult | None:
        """Count a try whose worker was lost. The result, if that was its last."""
        self.fruitless_tries += 1
        if self.fruitless_tries < MAX_FRUITLESS_TRIES:
            return None
        error = f"it crashed or hung its worker {MAX_FRUITLESS_TRIES} times at the same place"
        return SegmentResult(source=self.source, error=error)
