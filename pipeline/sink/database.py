"""The SQLite file: its tables, its version, and what its failures mean."""

import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from detector.errors import FacesieveError

FORMAT_VERSION = 1
FILE_NAME = "facesieve.db"

# Both ordered indexes hold every column that a filter reads, so no query visits rows it rejects.
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE appearances (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    file INTEGER NOT NULL,
    first TEXT NOT NULL,             -- sightings, as JSON: [frame, offset, time, box, score]
    last TEXT NOT NULL,
    best TEXT NOT NULL,
    zones TEXT NOT NULL,             -- JSON strings, with a line break before and after each
    moved INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    snapshot_bytes INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    start_time REAL NOT NULL,        -- far in the past where it is unknown
    end_time REAL,
    start_offset REAL NOT NULL,
    end_offset REAL NOT NULL,
    score REAL NOT NULL,
    stored REAL NOT NULL             -- when the row was last written
);
CREATE INDEX by_time ON appearances
    (start_time, source, start_offset, id, end_time, end_offset, score, zones);
CREATE INDEX by_source ON appearances
    (source, start_time, start_offset, id, end_time, end_offset, score, zones);
CREATE INDEX by_zones ON appearances (zones);
CREATE INDEX by_age ON appearances (stored) WHERE ended;
CREATE INDEX still_open ON appearances (stored) WHERE NOT ended;

CREATE TABLE events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    appearance INTEGER NOT NULL REFERENCES appearances ON DELETE CASCADE,
    file INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX by_appearance ON events (appearance);
CREATE TABLE unprinted (
    sequence INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    source TEXT NOT NULL
);
CREATE TABLE cursors (output TEXT PRIMARY KEY, sequence INTEGER NOT NULL);
CREATE TABLE refusals (
    sequence INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    output TEXT NOT NULL,
    PRIMARY KEY (sequence, output)
);
-- Hashes of deleted appearances' ids, so that a later revision does not bring one back.
CREATE TABLE forgotten (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE);

CREATE TABLE totals (snapshot_blocks INTEGER NOT NULL);  -- of 4096 bytes
INSERT INTO totals VALUES (0);
CREATE TRIGGER count_added AFTER INSERT ON appearances WHEN new.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks + (new.snapshot_bytes + 4095) / 4096;
END;
CREATE TRIGGER count_removed AFTER DELETE ON appearances WHEN old.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks - (old.snapshot_bytes + 4095) / 4096;
END;
CREATE TRIGGER count_changed AFTER UPDATE ON appearances
WHEN new.snapshot_bytes != old.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks
        + (new.snapshot_bytes + 4095) / 4096 - (old.snapshot_bytes + 4095) / 4096;
END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

_PASSING = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class StoreError(FacesieveError):
    """A store that is missing, damaged or from a later release."""


class StoreUnavailable(StoreError):
    """A full disk, or a lock held for long. Nothing was written, and a later try may succeed."""


@contextmanager
def explaining(out: Path) -> Iterator[None]:
    """Say in one line what the disk or the database did wrong. Faults in our SQL pass through."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_IOERR and _is_full(out):
            raise StoreUnavailable(f"cannot use the store in {out}: the disk is full") from None
        if code in _PASSING:
            raise StoreUnavailable(f"cannot use the store in {out}: {error}") from None
        if code in _DAMAGED:
            raise StoreError(f"{out / FILE_NAME} is damaged: {error}") from None
        raise


def _is_full(out: Path) -> bool:
    with explaining_files(out):
        return shutil.disk_usage(out).free < 2**20


@contextmanager
def explaining_files(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(f"cannot use the store in {out}: {error.strerror}") from None


def connect(out: Path, *, create: bool, wait_s: float) -> sqlite3.Connection:
    with explaining_files(out), explaining(out):
        if create:
            _make_private(out)
        elif not (out / FILE_NAME).exists():
            raise _nothing_stored(out)
        db = sqlite3.connect(
            (out / FILE_NAME).absolute(), wait_s, isolation_level=None, check_same_thread=False
        )
        try:
            _prepare(db, out, create)
        except (StoreError, sqlite3.Error, OSError):
            db.close()
            raise
    return db


def _prepare(db: sqlite3.Connection, out: Path, create: bool) -> None:
    if create and _version(db) == 0:
        _create_tables(db, out)
    version = _version(db)
    if version == 0:
        raise _nothing_stored(out)
    if version > FORMAT_VERSION:
        raise StoreError(
            f"the store in {out} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade facesieve"
        )
    db.executescript(
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        "PRAGMA journal_size_limit = 8000000"
    )


def _nothing_stored(out: Path) -> StoreError:
    return StoreError(f"{out} holds no results: give the --out that scan or watch was given")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _create_tables(db: sqlite3.Connection, out: Path) -> None:
    # SQLite does not wait for its own lock while it changes the journal mode.
    with open_lock(out, "create") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _version(db) == 0:
            db.executescript(SCHEMA)


@contextmanager
def open_lock(out: Path, name: str) -> Iterator[int]:
    with explaining_files(out):
        descriptor = os.open(out / "locks" / name, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _make_private(out: Path) -> None:
    """Lay out the folder for its owner alone. SQLite gives its side files the database's mode."""
    if out.exists() and not out.is_dir():
        raise StoreError(f"{out} is a file: --out takes a folder")
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    folders = [out / "locks", out / "snapshots"]
    for folder in folders:
        folder.mkdir(mode=0o700, exist_ok=True)
    # Never open a database that exists: closing it would drop this process's locks on it.
    with suppress(FileExistsError):
        (out / FILE_NAME).touch(mode=0o600, exist_ok=False)
    modes = dict.fromkeys(folders, 0o700) | dict.fromkeys(out.glob(f"{FILE_NAME}*"), 0o600)
    # A folder with other things in it, such as /tmp or the recorder's, is not ours to close.
    if all(path in modes or path.name.startswith(FILE_NAME) for path in out.iterdir()):
        modes[out] = 0o700
    for path, mode in modes.items():
        with suppress(PermissionError, FileNotFoundError):  # FAT has no modes; side files vanish
            path.chmod(mode)
