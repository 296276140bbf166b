"""Snapshot files, kept in step with the rows that own them.

A picture waits in `snapshots/incoming` until its row is committed. So no crash leaves a row with
half a picture, or a picture that no row owns and `forget` would never find.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path

from pipeline.sink.database import explaining_files
from pipeline.sink.records import snapshot_path


class Snapshots:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.min_free_bytes = 0
        self.skipped = 0
        self._incoming = out / "snapshots" / "incoming"

    def has_room(self) -> bool:
        with explaining_files(self.out):
            return shutil.disk_usage(self.out).free >= self.min_free_bytes

    def stage(self, number: int, jpeg: bytes) -> None:
        """Write the picture for row `number`, inside the transaction that writes the row."""
        with explaining_files(self.out):
            self._incoming.mkdir(mode=0o700, parents=True, exist_ok=True)
            private = partial(os.open, mode=0o600)
            with open(self._incoming / str(number), "wb", opener=private) as file:
                file.write(jpeg)
                file.flush()
                os.fsync(file.fileno())

    def staged(self) -> list[Path]:
        with explaining_files(self.out):
            return list(self._incoming.glob("[0-9]*"))

    def settle(self, db: sqlite3.Connection) -> None:
        """With the write lock held, put committed pictures in place and drop the rest."""
        query = "SELECT id FROM appearances WHERE number = ? AND snapshot_bytes = ?"
        with explaining_files(self.out):
            for file in self.staged():
                if row := db.execute(query, (file.name, file.stat().st_size)).fetchone():
                    place = self.out / snapshot_path(row[0])
                    place.parent.mkdir(mode=0o700, exist_ok=True)
                    file.replace(place)
                else:
                    file.unlink()

    def read(self, id: str) -> bytes | None:
        with explaining_files(self.out), suppress(FileNotFoundError):
            return (self.out / snapshot_path(id)).read_bytes()
        return None

    def delete(self, id: str) -> None:
        with explaining_files(self.out):
            (self.out / snapshot_path(id)).unlink(missing_ok=True)
