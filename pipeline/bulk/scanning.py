"""A scan: hands files' segments to a runner, and commits what comes back.

Segments finish in any order, but are joined and published in the order of the files. So what a
scan gives, and in which order, does not depend on the runner, the workers or a crash.
"""

import dataclasses
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice

from detector.errors import FacesieveError, UsageError
from pipeline.bulk.clock import Clock
from pipeline.bulk.job import Job, has_changed
from pipeline.bulk.kinds import is_beside_video
from pipeline.bulk.ledger import Entry, Ledger, Searched
from pipeline.bulk.settings import Fingerprint, differences, fingerprint
from pipeline.bulk.tally import Tally
from pipeline.bulk.walking import AnyPath, File, Found, find_files, source_name
from pipeline.config import Config
from pipeline.messages import Health, Report, Source
from pipeline.runners import SegmentResult, run_segments
from pipeline.sink import Sink
from pipeline.sink.events import Event

TICK_S = 0.25
EXPORTED_STATES = ("waiting", "done", "skipped", "partial", "failed")


@contextmanager
def open_scan(
    paths: Sequence[AnyPath], config: Config, clock: Clock, replace: bool
) -> Iterator["Scan"]:
    """Finds the files, and takes `config.out` for this scan alone."""
    settings = fingerprint(config.settings)
    found = find_files(paths, is_beside_video, leave_out=[config.out])
    if clock.start is not None and len(found.files) > 1:
        raise UsageError(f"--start is for one file, and there are {len(found.files)} here")
    with Sink(config, watching=False) as sink, sink.store.lock("scan") as locked:
        if not locked:
            raise FacesieveError(
                f"another scan is using {config.out}: wait for it to end, or give another --out"
            )
        yield Scan(found, config, sink, settings, clock, replace)


class Scan:
    def __init__(
        self,
        found: Found,
        config: Config,
        sink: Sink,
        settings: Fingerprint,
        clock: Clock,
        replace: bool,
    ) -> None:
        self.found, self.config, self.sink, self.ledger = found, config, sink, Ledger(sink.store)
        stored = self.ledger.entries()
        if not replace:
            _refuse_other_settings(found.files, stored, settings)
        found.files = _named_apart(found.files, stored)
        self.jobs = {
            file.key: Job(file, stored.pop(file.key, None), settings, self.ledger, clock)
            for file in found.files
        }
        for job in self.jobs.values() if replace else ():
            job.retry_if_partial()
        self.others_with_other_settings = sum(
            bool(differences(entry.settings, settings)) for entry in stored.values()
        )
        self.tally = Tally(unplanned_bytes=sum(file.size for file in found.files))
        self.on_tick: Callable[[], None] = lambda: None
        self._unpublished = deque(self.jobs.values())
        self._states = Counter(failed=len(found.unreadable), waiting=len(self.jobs))
        self._health, self._ticked_s = Health(workers={}), 0.0

    def run(self) -> Generator[list[Event], None, None]:
        """Events, a batch at a time, each stored for good before it is given."""
        for job in self.jobs.values():
            if job.was_finished:
                job.set_clock()
                self._count_in(job, [])
        with closing(self._search()) as results:
            for result in results:
                yield self._commit(result)
        yield self._commit(None)

    def entries(self) -> list[Entry]:
        return [job.entry for job in self.jobs.values() if job.entry]

    def problems(self) -> dict[str, str]:
        """What went wrong, by source: each begins with `failed` or `partial`."""
        unreadable = {source: f"failed: {why}" for source, why in self.found.unreadable.items()}
        jobs = self.jobs.values()
        return unreadable | {j.file.source: f"{j.state}: {j.problem}" for j in jobs if j.problem}

    def _search(self) -> Generator[SegmentResult, None, None]:
        sources = self._sources()
        # A worker takes a second to start, so there are never more of them than segments.
        if first := list(islice(sources, self.config.workers)):
            yield from run_segments(
                chain(first, sources),
                workers=len(first),
                redis=self.config.redis,
                cluster=self.config.cluster,
                progress=self._on_report,
                health=self._on_health,
            )

    def _sources(self) -> Iterator[Source]:
        for job in self.jobs.values():
            if not job.was_finished:
                sources = job.plan(self.config.settings)
                self._count_in(job, sources)
                yield from sources

    def _count_in(self, job: Job, sources: list[Source]) -> None:
        segments = [source.segment for source in sources if source.segment]
        self.tally.plan(job.file.size, job.entry.duration_s if job.entry else 0, segments)
        self.tally.appearances += job.entry.appearances if job.entry else 0

    def _commit(self, result: SegmentResult | None) -> list[Event]:
        """One transaction holds a result, all that it lets be published, and the progress."""
        with self.sink.store.transaction():
            if result and (segment := result.source.segment):
                damage = result.ending.damage if result.ending else None
                searched = Searched(
                    appearances=result.appearances, damage=damage, error=result.error
                )
                self.jobs[segment.path].park(segment.index, searched)
                self.tally.finish(segment)
            events = list(self._publish())
        self.tally.appearances += sum(event.type == "end" for event in events)
        self.sink.notice(events)
        self._tick(now=result is None)
        return events

    def _publish(self) -> Iterator[Event]:
        while self._unpublished:
            job = self._unpublished[0]
            while job.can_join:
                yield from job.join_next()
            if job.state == "waiting":
                return
            self._unpublished.popleft()
            skipped = job.was_finished and job.state == "done"
            self._states.update({"skipped" if skipped else job.state: 1, "waiting": -1})

    def _on_report(self, report: Report) -> None:
        if segment := report.source.segment:
            self.tally.advance(segment, report.offset)
        self.sink.count(report.decoder, report.detector)
        self._tick()

    def _on_health(self, health: Health) -> None:
        self._health = health
        self._tick()

    def _tick(self, now: bool = False) -> None:
        if now or time.monotonic() - self._ticked_s >= TICK_S:
            self._ticked_s, tally = time.monotonic(), self.tally
            files = {state: self._states[state] for state in EXPORTED_STATES}
            self.sink.progress(files=files, footage_s=tally.footage_s, done_s=tally.done_s)
            self.sink.tick(self._health)
            self.on_tick()


def _named_apart(files: list[File], stored: dict[bytes, Entry]) -> list[File]:
    """A spelling that stood for another file, in another working folder, gives way to the path."""
    owners = {os.path.normpath(entry.source): path for path, entry in stored.items()}
    return [
        file
        if owners.get(os.path.normpath(file.source), file.key) == file.key
        else dataclasses.replace(file, source=source_name(file.path))
        for file in files
    ]


def _refuse_other_settings(
    files: Sequence[File], stored: dict[bytes, Entry], settings: Fingerprint
) -> None:
    """A slip of the finger must not throw away days of work, so replacing has to be asked for."""
    for file in files:
        entry = stored.get(file.key)
        if (
            entry
            and not has_changed(entry, file)
            and (changes := differences(entry.settings, settings))
        ):
            raise UsageError(
                f"{file.source!r} was scanned with other settings ({'; '.join(changes)}): "
                "add --replace to scan it again in place of those results, or give another --out"
            )
