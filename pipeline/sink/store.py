"""Everything under `--out`: appearances, the log of their events, and their snapshots."""

import fcntl
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import structs

from pipeline.messages import Appearance, Sighting
from pipeline.sink.database import StoreError, StoreUnavailable, connect, explaining, open_lock
from pipeline.sink.events import Event, Logged, events_between
from pipeline.sink.records import COLUMNS, Record, digest, from_row, is_sound, to_json, to_row
from pipeline.sink.snapshots import Snapshots

__all__ = ["Store", "StoreError", "StoreUnavailable"]

MAX_FORGOTTEN = 100_000  # only an appearance that is open or just ended can be reported again

_decode_event = msgspec.json.Decoder(Event).decode


class Store:
    """One connection, for one thread at a time. Any number of processes may share a store."""

    def __init__(self, out: Path, *, create: bool = True, wait_s: float = 60.0) -> None:
        self.out = out
        self.db = connect(out, create=create, wait_s=wait_s)
        self.snapshots = Snapshots(out)
        self.malformed = 0  # revisions skipped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def read(self, query: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        with explaining(self.out):
            return self.db.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when it ends. An inner one is part of the outer one."""
        if self.db.in_transaction:
            yield self.db
            return
        self.settle()  # what a crash left, before a new row can take its number
        with self._write_lock():
            yield self.db
        with suppress(StoreUnavailable):  # the rows are safe, so their pictures can wait
            self.settle()

    def settle(self) -> None:
        if self.snapshots.staged():
            with self._write_lock():
                self.snapshots.settle(self.db)

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        with explaining(self.out), self.db:  # which commits, or rolls back
            self.db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def lock(self, name: str) -> Iterator[bool]:
        """Whether this caller now has `name` to itself. A process that dies lets go."""
        with open_lock(self.out, name) as descriptor:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = True
            except BlockingIOError:
                held = False
            yield held

    def add(self, source: str, appearances: Iterable[Appearance], *, file: bool) -> list[Event]:
        """Store revisions, which may be repeated or out of order, and return the new events."""
        with self.transaction():
            return [event for one in appearances for event in self._revise(source, one, file)]

    def _revise(self, source: str, appearance: Appearance, file: bool) -> list[Event]:
        if not all(map(is_sound, (appearance.first, appearance.last, appearance.best))):
            self.malformed += 1
            return []
        old, revision = self._stored(appearance.id)
        if appearance.revision <= revision or (old is None and self._forgotten(appearance.id)):
            return []
        jpeg = self._affordable(appearance.snapshot)
        new = Record(
            id=appearance.id,
            source=source,
            file=file,
            first=appearance.first,
            last=appearance.last,
            best=appearance.best,
            zones=appearance.zones,
            moved=appearance.moved,
            # A detector that was presumed dead may improve an appearance, but not reopen it.
            ended=appearance.ended or bool(old and old.ended),
            snapshot_bytes=len(jpeg) if jpeg else old.snapshot_bytes if old else 0,
        )
        number, events = self._write(old, new, appearance.revision)
        if jpeg:
            self.snapshots.stage(number, jpeg)
        return events

    def _affordable(self, jpeg: bytes | None) -> bytes | None:
        if jpeg and not self.snapshots.has_room():
            self.snapshots.skipped += 1
            return None
        return jpeg

    def _stored(self, id: str) -> tuple[Record | None, int]:
        rows = self.read(f"SELECT {COLUMNS}, revision FROM appearances WHERE id = ?", (id,))
        return (from_row(rows[0][:-1]), rows[0][-1]) if rows else (None, -1)

    def _forgotten(self, id: str) -> bool:
        return bool(self.read("SELECT 1 FROM forgotten WHERE digest = ?", (digest(id),)))

    def _write(self, old: Record | None, new: Record, revision: int) -> tuple[int, list[Event]]:
        row = to_row(new) | {"revision": revision, "stored": time.time()}
        names, values = ", ".join(row), ":" + ", :".join(row)
        self.db.execute(
            f"UPDATE appearances SET ({names}) = ({values}) WHERE id = :id"
            if old
            else f"INSERT INTO appearances ({names}) VALUES ({values})",
            row,
        )
        [(number,)] = self.read("SELECT number FROM appearances WHERE id = ?", (new.id,))
        events = events_between(old, new)
        for event in events:
            self._log(number, event, new.file)
        return number, events

    def _log(self, number: int, event: Event, file: bool) -> None:
        query = "INSERT INTO events (appearance, file, body) VALUES (?, ?, ?)"
        sequence = self.db.execute(query, (number, file, to_json(event))).lastrowid
        if not file:  # `scan` prints its own
            self.db.execute("INSERT INTO unprinted VALUES (?, ?)", (sequence, event.source))

    def open_appearances(self) -> dict[str, tuple[str, float]]:
        """The source of each, and when it was last written."""
        rows = self.read("SELECT id, source, stored FROM appearances WHERE NOT ended")
        return {id: (source, stored) for id, source, stored in rows}

    def open_and_moved(self) -> frozenset[str]:
        rows = self.read("SELECT id FROM appearances WHERE NOT ended AND moved")
        return frozenset(id for (id,) in rows)

    def extend(self, sightings: Mapping[str, Sighting], *, end: Iterable[str] = ()) -> list[Event]:
        """Note the latest sightings of open appearances, then end those named in `end`."""
        ending = dict.fromkeys(end)
        with self.transaction():
            return [
                event
                for id in {**sightings, **ending}
                for event in self._extend(id, sightings.get(id), id in ending)
            ]

    def _extend(self, id: str, seen: Sighting | None, ended: bool) -> list[Event]:
        old, revision = self._stored(id)
        if old is None or old.ended:
            return []
        is_later = seen and is_sound(seen) and (seen.time or 0) >= (old.last.time or 0)
        last = seen if seen and is_later else old.last
        return self._write(old, structs.replace(old, last=last, ended=ended), revision)[1]

    def remove(self, ids: Iterable[str]) -> None:
        """Delete appearances with their events and pictures. Pictures go first, and free room."""
        with self.transaction() as db:
            for id in ids:
                self.snapshots.delete(id)
                db.execute(
                    "INSERT OR IGNORE INTO forgotten (digest) "
                    "SELECT ? FROM appearances WHERE id = ? AND NOT file",
                    (digest(id), id),
                )
                db.execute("DELETE FROM appearances WHERE id = ?", (id,))
            db.execute(
                "DELETE FROM forgotten WHERE number <= (SELECT max(number) FROM forgotten) - ?",
                (MAX_FORGOTTEN,),
            )

    def last_sequence(self) -> int:
        """Rises with each event, and never falls."""
        rows = self.read("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
        return int(rows[0][0]) if rows else 0

    def logged(self, condition: str, values: Sequence[object], limit: int = 100) -> list[Logged]:
        """The oldest events of the log that meet an SQL condition."""
        rows = self.read(
            f"SELECT sequence, file, body FROM events WHERE {condition} ORDER BY sequence LIMIT ?",
            (*values, limit),
        )
        return [Logged(sequence, bool(file), _decode_event(body)) for sequence, file, body in rows]

    def size_bytes(self) -> int:
        [(size,)] = self.read(
            "SELECT page_count * page_size + snapshot_blocks * 4096 "
            "FROM pragma_page_count, pragma_page_size, totals"
        )
        return int(size)
