"""One file on its way through a scan: planned, searched in any order, and joined in order."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pipeline.bulk.clock import Clock
from pipeline.bulk.joining import by_start, join
from pipeline.bulk.kinds import VIDEO_SUFFIXES, starts_like_video, suffix
from pipeline.bulk.ledger import Entry, Ledger, Searched
from pipeline.bulk.settings import Fingerprint, differences, id_seed
from pipeline.bulk.walking import File
from pipeline.messages import Appearance, Settings, Source
from pipeline.sink.events import Event
from pipeline.sink.printing import printable
from pipeline.sink.records import Record

if TYPE_CHECKING:
    from pipeline.decoding.files import Recording

log = logging.getLogger(__name__)

State = Literal["waiting", "done", "partial", "failed", "passed over"]


class Job:
    def __init__(
        self, file: File, stored: Entry | None, settings: Fingerprint, ledger: Ledger, clock: Clock
    ) -> None:
        self.file, self._settings, self._ledger, self._clock = file, settings, ledger, clock
        self._stored = stored
        self._stale = stored and _why_stale(stored, file, settings)
        self.entry = None if self._stale else stored
        self.was_finished = bool(self.entry and self.entry.finished)
        self._failure: str | None = None  # why none of it can be read
        self._is_expected = file.named or suffix(file.source) in VIDEO_SUFFIXES  # to be video
        self.time_doubt: str | None = None
        self._parked: set[int] = set()

    @property
    def state(self) -> State:
        if self._failure:
            return "failed" if self._is_expected else "passed over"
        if not (self.entry and self.entry.finished):
            return "waiting"
        if self.entry.error:
            return "failed"
        return "partial" if self.entry.damage else "done"

    @property
    def problem(self) -> str | None:
        if self._failure:
            return self._failure if self._is_expected else None
        return (self.entry.error or self.entry.damage) if self.entry else None

    @property
    def can_join(self) -> bool:
        return self.entry is not None and self.entry.joined in self._parked

    def retry_if_partial(self) -> None:
        """The damage may have been the disk's or the network's, and not the file's."""
        if self.state == "partial":
            self.entry, self.was_finished, self._stale = None, False, "it was partial"

    def plan(self, settings: Settings) -> list[Source]:
        """The segments that are still to be searched."""
        from pipeline.decoding.errors import NotAVideo, VideoError
        from pipeline.decoding.files import plan

        path = Path(self.file.path)
        try:
            recording = plan(path, settings)
        except VideoError as error:
            self._is_expected |= not isinstance(error, NotAVideo) or starts_like_video(path)
            self._failure, self.entry = str(error), None
            return []
        cuts = [segment.first_frame for segment in recording.segments]
        if self.entry is None or self.entry.cuts != cuts:
            self.entry = self._start_afresh(cuts, recording)
        else:
            self._parked = self._ledger.parked(self.file.key)
        self.set_clock()
        seed = id_seed(self.file, self._settings)
        return [
            Source(
                name=self.entry.source, settings=settings, segment=s, id_seed=f"{seed}/{s.index}"
            )
            for s in recording.segments[self.entry.joined :]
            if s.index not in self._parked
        ]

    def _start_afresh(self, cuts: list[int], recording: "Recording") -> Entry:
        file = self.file
        if self._stored:
            why = self._stale or "this release cuts it differently"
            log.info("%s: replacing its results, since %s", printable(file.source), why)
            with self._ledger.store.transaction():
                self._ledger.erase(file.key)
        return Entry(
            path=file.key,
            source=file.source,
            size=file.size,
            modified_ns=file.modified_ns,
            settings=self._settings,
            cuts=cuts,
            duration_s=recording.duration_s,
            created=recording.created.timestamp() if recording.created else None,
            breaks=recording.breaks,
        )

    def set_clock(self) -> None:
        """Works out when the recording began. A new answer mends the stored times in place."""
        entry, clock = self.entry, self._clock
        assert entry
        began = clock.began(self.file.path, entry.created)
        self.time_doubt = began.doubt
        if began.authority < entry.authority:  # an earlier run was told more than this one
            self.time_doubt = None
        elif (began.time, began.authority) != (entry.began, entry.authority):
            entry.began, entry.authority = began.time, began.authority
            if entry.joined:
                self._retime(entry)
        if entry.began is not None and any(entry.time_at(at) is None for at, _ in entry.breaks):
            self.time_doubt = "its timestamps start again, and what follows has only offsets"

    def _retime(self, entry: Entry) -> None:
        store = self._ledger.store
        entry.revision += 1
        with store.transaction():
            stored = map(_as_appearance, self._ledger.records(entry.path))
            store.add(entry.source, map(entry.timed, stored), file=True)
            self._ledger.save(entry)

    def park(self, number: int, result: Searched) -> None:
        """Inside a transaction: keeps a segment's result until its turn."""
        assert self.entry
        self._ledger.park(self.file.key, number, result)
        self._ledger.save(self.entry)
        self._parked.add(number)

    def join_next(self) -> list[Event]:
        """Inside a transaction: joins the next segment, and stores the appearances that ended."""
        entry = self.entry
        assert entry
        result = self._ledger.unpark(entry.path, entry.joined)
        self._parked.remove(entry.joined)
        ended, entry.held, stretches = join(
            entry.held, result.appearances, entry.cuts[entry.joined]
        )
        entry.joined += 1
        entry.damage, entry.error = entry.damage or result.damage, entry.error or result.error
        if entry.finished:
            ended, entry.held = sorted(ended + entry.held, key=by_start), []
        entry.appearances += len(ended)
        self._ledger.add_stretches(entry.path, stretches)
        self._ledger.save(entry)
        return self._ledger.store.add(entry.source, map(entry.timed, ended), file=True)


def has_changed(stored: Entry, file: File) -> bool:
    return (stored.size, stored.modified_ns) != (file.size, file.modified_ns)


def _why_stale(stored: Entry, file: File, settings: Fingerprint) -> str | None:
    if has_changed(stored, file):
        return "it has changed"
    if differences(stored.settings, settings):
        return "the settings have changed"
    return "part of it failed last time" if stored.finished and stored.error else None


def _as_appearance(record: Record) -> Appearance:
    """Without a picture, so that the store keeps the one it has."""
    fields = ("id", "ended", "first", "last", "best", "zones", "moved")
    return Appearance(revision=0, **{name: getattr(record, name) for name in fields})
