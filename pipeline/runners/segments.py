"""Searching one segment of a file, and deciding when to give it up. Both runners do it so."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec import Struct, field

from detector.errors import FacesieveError, UsageError
from pipeline.messages import Appearance, DecoderCounts, Ending, Report, Source
from pipeline.runners.counts import add_decoder_counts

# A worker that is killed from outside dies at a different place each time, and a file that
# crashes it, at the same one. So only tries that got no further than before are counted.
MAX_FRUITLESS_TRIES = 5

Progress = Callable[[Report], None]


class SegmentResult(Struct, frozen=True, kw_only=True):
    """Everything found in one segment. It has either an `ending` or an `error`."""

    source: Source
    appearances: tuple[Appearance, ...] = ()
    ending: Ending | None = None
    error: str | None = None
    counts: DecoderCounts = field(default_factory=DecoderCounts)


def search_file_segment(source: Source, progress: Progress) -> SegmentResult:
    """Decode and search a segment in this thread."""
    from pipeline.decoding.files import segment_looks
    from pipeline.detecting import SourceDetector

    try:
        return gather(map(SourceDetector(source).take, segment_looks(source)), progress)
    except UsageError:
        raise
    except FacesieveError as error:
        return SegmentResult(source=source, error=str(error))


def gather(reports: Iterable[Report], progress: Progress) -> SegmentResult:
    """The result that a segment's reports add up to."""
    appearances: list[Appearance] = []
    counts = DecoderCounts()
    for report in reports:
        progress(report)
        appearances += report.appearances
        counts = add_decoder_counts(counts, report.decoder)
        if report.ending:
            break
    return SegmentResult(
        source=report.source, appearances=tuple(appearances), ending=report.ending, counts=counts
    )


@dataclass
class Task:
    """A segment, and how its tries have gone."""

    source: Source
    furthest_offset: float = -1.0
    fruitless_tries: int = 0

    def advance(self, offset: float) -> None:
        if offset > self.furthest_offset:
            self.furthest_offset, self.fruitless_tries = offset, 0

    def crashed(self) -> SegmentResult | None:
        """Count a try whose worker was lost. The result, if that was its last."""
        self.fruitless_tries += 1
        if self.fruitless_tries < MAX_FRUITLESS_TRIES:
            return None
        error = f"it crashed or hung its worker {MAX_FRUITLESS_TRIES} times at the same place"
        return SegmentResult(source=self.source, error=error)
