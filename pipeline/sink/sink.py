"""The sink: store first, then count, show and publish."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from pipeline.messages import DecoderCounts, DetectorCounts, Health, Report
from pipeline.sink.database import explaining_files
from pipeline.sink.events import Event
from pipeline.sink.forgetting import expire
from pipeline.sink.live import Live
from pipeline.sink.silence import Silence
from pipeline.sink.stdout import Printer
from pipeline.sink.store import Store, StoreUnavailable
from pipeline.sink.tally import FILES, Tally

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from pipeline.config import Config

log = logging.getLogger(__name__)

WAIT_FOR_LOCK_S = 2.0  # then the runner gets its turn, to renew a lease or heed a signal
GOODBYE_S = 1.5  # for the last events to go out


class Sink:
    """For one thread at a time; `live` and `registry` may be read from any.

    With `watching` off it serves a scan, which stores and prints its own results.
    """

    def __init__(self, config: Config, *, watching: bool = True) -> None:
        self.live = Live()
        self._config, self._watching = config, watching
        self._tally = Tally()
        self._expired = 0
        self._stuck: set[str] = set()  # the work that the store last failed at
        self._printer: Printer | None = None

    def __enter__(self) -> Self:
        from pipeline.outputs.dispatch import Dispatch  # which imports this package

        with ExitStack() as stack:
            wait_s = WAIT_FOR_LOCK_S if self._watching else 60.0
            self.store = stack.enter_context(Store(self._config.out, wait_s=wait_s))
            self._silence = Silence(self.store)
            self._dispatch = Dispatch(self.store, self.live if self._watching else None)
            self.live.moved_earlier = self.store.open_and_moved()
            self.reconfigure(self._config)
            stack.pop_all()
        if self._watching:
            self._printer = Printer(self._config.out)
            self._printer.follow(self.live.names())
        else:
            self._tally.of(FILES)
        with suppress(StoreUnavailable):
            self.store.settle()
            self._end_if_embedded()
        self.tick(Health(workers={"sink": 1}))
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self.store:
            with suppress(StoreUnavailable):  # the next run ends them
                self._silence.flush()
                self._end_if_embedded()
            deadline = time.monotonic() + GOODBYE_S
            self._dispatch.stop(deadline if self._watching or error else None)
            if self._printer:
                self._printer.stop(max(deadline - time.monotonic(), 0.1))

    def _end_if_embedded(self) -> None:
        if self._watching and self._config.redis is None:  # no detector outlives this process
            self.end_open()

    @cached_property
    def registry(self) -> CollectorRegistry:
        from prometheus_client import CollectorRegistry

        from pipeline.sink.metrics import SinkCollector

        registry = CollectorRegistry()
        registry.register(SinkCollector(self._tally, self.live, self._dispatch.deliveries))
        return registry

    def reconfigure(self, config: Config) -> None:
        """Take up new cameras, outputs and limits. If an output is wrong, nothing changes."""
        self._dispatch.configure(config.outputs)
        self._keep = config.keep
        self.store.snapshots.min_free_bytes = config.keep.min_free_mb * 10**6
        if self._watching:
            self.live.configure(camera.source for camera in config.cameras.values())
            self._tally.keep_to(self.live.names())

    def take(self, reports: Sequence[Report]) -> None:
        """What is in `reports` is on disk when this returns, and taking it again does nothing.

        Raises `StoreUnavailable` with nothing stored or counted: offer the same reports later.
        """
        began = time.perf_counter()
        if news := [r for r in reports if r.appearances and r.source.segment is None]:
            self._store(news)
        for report in filter(self._tally.is_new, reports):
            self._tally.add_report(report)
            if report.source.segment is None:
                self._silence.heard.update(report.present)
                if self.live.see(report):
                    self._dispatch.wake()
        self._tally.durations["sink"].observe(time.perf_counter() - began)

    def _store(self, reports: Sequence[Report]) -> None:
        with self._writing("reports"), self.store.transaction():
            caused = [self.store.add(r.source.name, r.appearances, file=False) for r in reports]
        for report, events in zip(reports, caused, strict=True):
            if events and report.time is not None:
                self._tally.event_delay.observe(time.time() - report.time)
        self._publish([event for events in caused for event in events])

    def end_open(self) -> None:
        """End every open appearance of this sink's cameras, at its last sighting."""
        with self._writing("housekeeping"):
            self._publish(self._silence.end_all(self.live.names()))

    def tick(self, health: Health) -> None:
        """Housekeeping, to be called about once a second."""
        self.live.health = replace(health, malformed=health.malformed + self.store.malformed)
        self.live.drop_the_gone()
        self._tally.keep_to(self.live.names())
        with suppress(StoreUnavailable), self._writing("housekeeping"):
            self._watch_the_disk()
            self._dispatch.note_latest()
            self._expired += expire(self.store, self._keep)
            if self._printer:
                self._printer.follow(self.live.names())
            if self._printer and "reports" not in self._stuck:  # or it is we who are not listening
                self._publish(self._silence.tick())

    def notice(self, events: Sequence[Event]) -> None:
        """Count and send on the events of a file, once they are committed."""
        self._tally.add_events(events, file=True)
        self._dispatch.wake()

    def count(self, decoder: DecoderCounts, detector: DetectorCounts) -> None:
        """Count work on a file whose reports do not come here."""
        self._tally.add_work(FILES, decoder, detector)

    def progress(self, *, files: Mapping[str, int], footage_s: float, done_s: float) -> None:
        self._tally.readings |= {("scan_files", state): count for state, count in files.items()}
        self._tally.readings |= {
            ("scan_footage_seconds",): footage_s,
            ("scan_done_seconds",): done_s,
        }

    def _publish(self, events: Sequence[Event]) -> None:
        if events and self._printer:
            self._tally.add_events(events)
            self._printer.follow({event.source for event in events})
            self._printer.wake()
            self._dispatch.wake()

    @contextmanager
    def _writing(self, work: str) -> Iterator[None]:
        """Say once that the store has failed, and once that it works again."""
        skipped = self.store.snapshots.skipped
        try:
            yield
        except StoreUnavailable as error:
            self.store.snapshots.skipped = skipped
            if not self._stuck:
                log.error("%s; events wait until it can be written", error)
            self._stuck.add(work)
            self.live.store_up = False
            raise
        if self._stuck == {work}:
            log.warning("the store can be written again")
        self._stuck.discard(work)
        self.live.store_up = not self._stuck

    def _watch_the_disk(self) -> None:
        with explaining_files(self.store.out):
            disk = shutil.disk_usage(self.store.out)
        low = disk.free < self.store.snapshots.min_free_bytes
        if low and not self.live.disk_low:
            floor = self._keep.min_free_mb
            log.warning("the disk has under %d MB free: snapshots stop, events go on", floor)
        elif self.live.disk_low and not low:
            log.warning("the disk has room again: snapshots go on")
        self.live.disk_low = low
        self._tally.readings |= {
            ("disk_free_bytes",): disk.free,
            ("disk_size_bytes",): disk.total,
            ("store_bytes",): self.store.size_bytes(),
            ("snapshots_skipped_total",): self.store.snapshots.skipped,
            ("appearances_expired_total",): self._expired,
        }
