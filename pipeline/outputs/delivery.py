"""The one loop that carries the store's event log to a receiver, in order and at least once."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from detector.errors import UsageError
from pipeline.outputs.settings import Output
from pipeline.sink.events import Event, Logged
from pipeline.sink.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

POLL_S = 1.0  # for events that another process stores; this one's wake the loop at once
FIRST_RETRY_S = 0.25
LAST_RETRY_S = 10.0
TIMEOUT_S = 10.0  # for a receiver to connect or to answer


class TryAgain(Exception):
    """The receiver may take the event later. The message never holds a secret."""

    def __init__(self, reason: str, after_s: float = 0.0) -> None:
        super().__init__(reason)
        self.after_s = after_s


class Refused(Exception):
    """The receiver will never take this event."""


class Channel(ABC):
    """A way to one receiver. Its constructor checks the settings and opens nothing."""

    @abstractmethod
    def send(self, logged: Logged, store: Store) -> None:
        """Return once the receiver has the event, or raise `TryAgain` or `Refused`."""

    @abstractmethod
    def close(self) -> None: ...

    def tend(self) -> None:  # noqa: B027 - most channels have nothing to do between events
        """Called before each event, and at least once a second while there is none."""


def refused_by(name: str, store: Store) -> Iterator[Event]:
    """The events that an output has set aside."""
    known = [output for (output,) in store.read("SELECT output FROM cursors")]
    if name not in known:
        raise UsageError(f"no such output has run here; there are: {', '.join(known) or 'none'}")
    refused = "sequence IN (SELECT sequence FROM refusals WHERE output = ? AND sequence > ?)"
    after = 0
    while batch := store.logged(refused, (name, after), limit=1000):
        yield from (logged.as_of_now() for logged in batch)
        after = batch[-1].sequence


class Delivery:
    def __init__(self, name: str, settings: Output, channel: Channel, store: Store) -> None:
        """An output that the store does not know yet starts from now."""
        self.name, self.settings, self._channel = name, settings, channel
        self.up = True
        self.delivered = self.failures = self.refused = 0
        self.latest = store.last_sequence()
        if self._saved_cursor(store) is None:
            with store.transaction() as db:
                db.execute("INSERT OR IGNORE INTO cursors VALUES (?, ?)", (name, self.latest))
        self._cursor = self._saved_cursor(store) or 0
        self._pause_s = FIRST_RETRY_S
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._draining = False
        self._thread = threading.Thread(target=self._run, args=[store.out], name=name, daemon=True)

    @property
    def backlog(self) -> int:
        return max(self.latest - self._cursor, 0)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self, *, drain: bool) -> None:
        """With `drain`, first send what is left, up to the first failure."""
        self._draining = drain
        self._stopping.set()
        self._wake.set()

    def join(self, deadline: float | None) -> None:
        self._thread.join(None if deadline is None else max(deadline - time.monotonic(), 0))
        self._draining = False

    def _run(self, out: Path) -> None:
        with closing(self._channel):
            while True:
                self._wake.clear()
                last = self._stopping.is_set()
                self._try(out, last)
                if last:
                    return

    def _try(self, out: Path, last: bool) -> None:
        try:
            with Store(out, create=False) as store:
                store.read("PRAGMA synchronous = NORMAL")  # a cursor lost only repeats events
                self._deliver(store)
                while not last and not self._stopping.is_set():
                    self._wake.wait(POLL_S)
                    self._wake.clear()
                    self._deliver(store)
        except (TryAgain, StoreUnavailable) as error:
            self._back_off(str(error), getattr(error, "after_s", 0.0))
        except Exception as error:  # noqa: BLE001 - no library's surprise may end deliveries
            self._back_off(type(error).__name__, LAST_RETRY_S)  # its text may hold the URL

    def _back_off(self, reason: str, at_least_s: float) -> None:
        if self.up:
            log.warning("output %s: %s; its events wait in the store", self.name, reason)
        self.up = False
        self.failures += 1
        self._stopping.wait(max(self._pause_s, at_least_s))
        self._pause_s = min(self._pause_s * 2, LAST_RETRY_S)

    def _succeeded(self) -> None:
        if not self.up:
            log.warning("output %s works again", self.name)
        self.up, self._pause_s = True, FIRST_RETRY_S

    def _deliver(self, store: Store) -> None:
        if self._cut_short():
            return
        self._channel.tend()
        if store.last_sequence() <= self._cursor:
            self._succeeded()
            return
        with store.lock(f"output.{self.name}") as mine:  # a scan and a watch may both have it
            self._cursor = max(self._cursor, self._saved_cursor(store) or 0)
            while mine and not self._cut_short() and self._send_next(store):
                self._channel.tend()

    def _cut_short(self) -> bool:
        return self._stopping.is_set() and not self._draining

    def _send_next(self, store: Store) -> bool:
        """Events are read one at a time, so that none goes out after it was forgotten."""
        latest = store.last_sequence()
        wanted = "sequence > ? AND file <= ?"
        for logged in store.logged(wanted, (self._cursor, self.settings.files), limit=1):
            accepted = logged.event.type not in self.settings.events or self._send(logged, store)
            self._advance(store, logged.sequence, refused=not accepted)
            return True
        if latest > self._cursor:
            self._advance(store, latest, refused=False)
        return False

    def _send(self, logged: Logged, store: Store) -> bool:
        try:
            self._channel.send(logged, store)
        except Refused as error:
            log.warning("output %s: an event is set aside, as %s", self.name, error)
            self.refused += 1
            self._succeeded()
            return False
        self.delivered += 1
        self._succeeded()
        return True

    def _advance(self, store: Store, sequence: int, *, refused: bool) -> None:
        self._cursor = sequence
        with suppress(StoreUnavailable), store.transaction() as db:  # go on through a full disk
            db.execute("UPDATE cursors SET sequence = ? WHERE output = ?", (sequence, self.name))
            if refused:
                db.execute(
                    "INSERT OR IGNORE INTO refusals SELECT sequence, ? FROM events "
                    "WHERE sequence = ?",
                    (self.name, sequence),
                )

    def _saved_cursor(self, store: Store) -> int | None:
        rows = store.read("SELECT sequence FROM cursors WHERE output = ?", (self.name,))
        return int(rows[0][0]) if rows else None
