"""How far each file has got, kept in the results' own database and committed with them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.msgpack import decode, encode
from msgspec.structs import replace

from pipeline.bulk.clock import Authority
from pipeline.bulk.joining import Stretch
from pipeline.messages import Appearance, Sighting
from pipeline.sink import queries
from pipeline.sink.records import Record
from pipeline.sink.store import Store, StoreError

# Raise it when a table or a struct here changes, or `Appearance` or `Sighting`, which they hold.
FORMAT_VERSION = 1
LONGEST_PAUSE_S = 86_400  # in all; timestamps that leap further, or go back, tell no time

_SCHEMA = (
    "CREATE TABLE scan_files (path BLOB PRIMARY KEY, entry BLOB NOT NULL) WITHOUT ROWID",
    # Segments that have been searched, and wait for their turn to be joined.
    """CREATE TABLE scan_segments (
        path BLOB NOT NULL, number INTEGER NOT NULL, result BLOB NOT NULL, UNIQUE (path, number)
    )""",
    """CREATE TABLE scan_stretches (
        path BLOB NOT NULL, first_frame INTEGER NOT NULL, appearance TEXT NOT NULL,
        sightings BLOB NOT NULL
    )""",
    "CREATE INDEX stretches_in_order ON scan_stretches (path, first_frame, appearance)",
    "CREATE INDEX stretches_by_appearance ON scan_stretches (appearance)",
    # Not a foreign key, because an appearance is stored only once it has ended.
    """CREATE TRIGGER forget_stretches AFTER DELETE ON appearances WHEN old.file BEGIN
        DELETE FROM scan_stretches WHERE appearance = old.id;
    END""",
    f"INSERT INTO scan_format VALUES ({FORMAT_VERSION})",
)


class Entry(Struct, kw_only=True):
    """One file as it was when scanned, and what has become of it."""

    path: bytes
    source: str
    size: int
    modified_ns: int
    settings: dict[str, Any]
    cuts: list[int]  # each segment's first frame
    duration_s: float
    created: float | None  # the container's word
    breaks: list[tuple[float, float]] = []  # an offset, and the seconds left out up to there
    began: float | None = None  # the Unix time that offsets count from
    authority: Authority = Authority.FILE  # for `began`
    revision: int = 0  # of its appearances; rises when `began` changes
    joined: int = 0  # segments
    held: list[Appearance] = []  # may still cross the next cut
    appearances: int = 0  # stored
    damage: str | None = None  # why some of it cannot be read
    error: str | None = None  # why some of it was not searched, which a new try may mend

    @property
    def finished(self) -> bool:
        return self.joined == len(self.cuts)

    def time_at(self, offset: float) -> float | None:
        passed = bisect_right(self.breaks, (offset, math.inf))
        paused_s = self.breaks[passed - 1][1] if passed else 0.0
        if self.began is None or not -1 < paused_s < LONGEST_PAUSE_S:
            return None
        return self.began + offset + paused_s

    def timed(self, appearance: Appearance) -> Appearance:
        """With times for all of its sightings, or for none."""
        sightings = appearance.first, appearance.last, appearance.best
        times = [self.time_at(seen.offset) for seen in sightings]
        first, last, best = (
            replace(seen, time=None if None in times else time)
            for seen, time in zip(sightings, times, strict=True)
        )
        return replace(appearance, first=first, last=last, best=best, revision=self.revision)

    def recorded_spans(self) -> Iterator[tuple[float, float]]:
        """In Unix time, as far as that is known."""
        for start, end in pairwise([0.0, *(offset for offset, _ in self.breaks), self.duration_s]):
            if (time := self.time_at(start)) is not None:
                yield time, time + end - start


def has_ledger(store: Store) -> bool:
    """Whether a scan has ever run here. Unlike opening a `Ledger`, it writes nothing."""
    return bool(store.read("SELECT 1 FROM sqlite_schema WHERE name = 'scan_files'"))


def scanned_files(store: Store) -> dict[bytes, str]:
    """Each file's source, by its real path."""
    entries = _entries(store) if has_ledger(store) else {}
    return {path: entry.source for path, entry in entries.items()}


def _entries(store: Store) -> dict[bytes, Entry]:
    decoder = msgspec.msgpack.Decoder(Entry)
    rows = store.read("SELECT path, entry FROM scan_files")
    return {path: decoder.decode(entry) for path, entry in rows}


class Searched(Struct, kw_only=True):
    """One segment's result."""

    appearances: tuple[Appearance, ...]
    damage: str | None
    error: str | None


class Ledger:
    """Methods that write belong inside a transaction of the store."""

    def __init__(self, store: Store) -> None:
        self.store = store
        with store.transaction() as db:
            db.execute("CREATE TABLE IF NOT EXISTS scan_format (version INTEGER NOT NULL)")
            [(version,)] = store.read("SELECT max(version) FROM scan_format")
            if version is None:
                for statement in _SCHEMA:
                    db.execute(statement)
            elif version > FORMAT_VERSION:
                raise StoreError(
                    f"the scan progress in {store.out} has format {version}, and this release "
                    f"reads up to {FORMAT_VERSION}: upgrade facesieve"
                )

    def entries(self) -> dict[bytes, Entry]:
        return _entries(self.store)

    def save(self, entry: Entry) -> None:
        self.store.db.execute("REPLACE INTO scan_files VALUES (?, ?)", (entry.path, encode(entry)))

    def erase(self, path: bytes) -> None:
        """Removes a file's progress and its results."""
        self.store.remove(self.appearance_ids(path))
        for table in ("scan_files", "scan_segments", "scan_stretches"):
            self.store.db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))

    def park(self, path: bytes, number: int, result: Searched) -> None:
        query = "INSERT INTO scan_segments VALUES (?, ?, ?)"
        self.store.db.execute(query, (path, number, encode(result)))

    def parked(self, path: bytes) -> set[int]:
        rows = self.store.read("SELECT number FROM scan_segments WHERE path = ?", (path,))
        return {number for (number,) in rows}

    def unpark(self, path: bytes, number: int) -> Searched:
        where = "FROM scan_segments WHERE path = ? AND number = ?"
        [(result,)] = self.store.read(f"SELECT result {where}", (path, number))
        self.store.db.execute(f"DELETE {where}", (path, number))
        return decode(result, type=Searched)

    def drop_unjoined(self, path: bytes, held: Iterable[str]) -> None:
        """Removes a file's parked segments, and the paths of some of its held appearances."""
        self.store.db.execute("DELETE FROM scan_segments WHERE path = ?", (path,))
        query = "DELETE FROM scan_stretches WHERE appearance = ?"
        self.store.db.executemany(query, ((id,) for id in held))

    def add_stretches(self, path: bytes, stretches: Iterable[Stretch]) -> None:
        rows = ((path, each.path[0].frame, each.id, encode(each.path)) for each in stretches)
        self.store.db.executemany("INSERT INTO scan_stretches VALUES (?, ?, ?, ?)", rows)

    def stretches(self, path: bytes) -> Iterator[Stretch]:
        """In order of their first frames, read one at a time."""
        rows = self.store.db.execute(
            "SELECT appearance, sightings FROM scan_stretches WHERE path = ? "
            "ORDER BY first_frame, appearance",
            (path,),
        )
        decoder = msgspec.msgpack.Decoder(list[Sighting])
        return (Stretch(id, decoder.decode(sightings)) for id, sightings in rows)

    def appearance_ids(self, path: bytes) -> list[str]:
        """In order of their starts."""
        query = "SELECT appearance FROM scan_stretches WHERE path = ? ORDER BY first_frame, 1"
        return list(dict.fromkeys(id for (id,) in self.store.read(query, (path,))))

    def records(self, path: bytes) -> list[Record]:
        """A file's stored appearances, in order of their starts."""
        found = (queries.get(self.store, id) for id in self.appearance_ids(path))
        return [record for record in found if record]
