"""Printing cameras' events from the store, so that a slow reader holds nothing up.

Each event is struck off the store's list and then written. That order never prints one twice, and
loses one only to a SIGKILL between two adjacent system calls. The other order would leave a wider
gap, since writing wakes the reader.
"""

import errno
import logging
import os
import select
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from pipeline.sink.printing import event_line
from pipeline.sink.records import to_json
from pipeline.sink.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

RETRY_S = 0.5
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}  # which may pass, unlike a closed pipe


class Printer:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._sources: frozenset[str] = frozenset()
        self._wake = threading.Event()
        self._stopping = False
        self._trouble: int | None = None
        self._descriptor: int | None = 1 if sys.__stdout__ else None  # None: nobody reads
        self._thread = threading.Thread(target=self._run, name="stdout", daemon=True)
        self._thread.start()

    def follow(self, sources: set[str]) -> None:
        """Print these cameras' events too. Another sink on the store may have other cameras."""
        if not sources <= self._sources:
            self._sources |= sources
            self.wake()

    def wake(self) -> None:
        self._wake.set()

    def stop(self, within_s: float) -> None:
        """Print what can be printed in time. The next run prints the rest."""
        self._stopping = True
        self.wake()
        self._thread.join(within_s)

    def _run(self) -> None:
        done, waiting = False, False
        while not done:
            self._wake.wait(RETRY_S if waiting else None)
            self._wake.clear()
            done, waiting = self._stopping, True
            with suppress(StoreUnavailable), Store(self._out, create=False) as store:
                # No flush and no checkpoint may come between striking off and writing.
                store.db.executescript("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")
                waiting = not self._print_all(store)

    def _print_all(self, store: Store) -> bool:
        mine = (
            "sequence IN (SELECT sequence FROM unprinted "
            "WHERE source IN (SELECT value FROM json_each(?)) ORDER BY sequence LIMIT 100)"
        )
        while batch := store.logged(mine, [to_json(self._sources)]):
            for logged in batch:
                if not self._has_room():
                    return False
                terminal = self._descriptor is not None and os.isatty(self._descriptor)
                line = event_line(logged.as_of_now(), terminal=terminal)
                strike = "DELETE FROM unprinted WHERE sequence = ? RETURNING 1"
                if store.read(strike, (logged.sequence,)):
                    self._write(line)
        return True

    def _has_room(self) -> bool:
        return self._descriptor is None or bool(select.select([], [self._descriptor], [], 0.2)[1])

    def _write(self, line: bytes) -> None:
        while line and self._descriptor is not None:
            try:
                line = line[os.write(self._descriptor, line) :]
            except BlockingIOError:
                self._has_room()
            except OSError as error:
                if error.errno != self._trouble:
                    log.warning("standard output: %s; events are still stored", error.strerror)
                self._trouble = error.errno
                if error.errno in NO_ROOM:
                    time.sleep(RETRY_S)
                else:
                    self._descriptor = None
        self._trouble = None
