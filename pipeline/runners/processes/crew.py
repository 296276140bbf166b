"""The parent's side: a crew of worker processes, each replaced when it crashes or hangs."""

import logging
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from detector.errors import FacesieveError
from pipeline.runners.notes import Lost, Note, Pulse, Role, Watch
from pipeline.runners.processes.channel import Channel

HUNG_AFTER_S = 15.0  # without a pulse
RESTART_EVERY_S = 1.0  # at most, so that a worker that cannot start does not spin
GOODBYE_S = 2.5  # of the 5 s that stopping may take; the rest is the sink's
LEAST_GOODBYE_S = 0.5
MAX_FALSE_STARTS = 5
FALSE_START_S = 10.0

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Without these, glibc hands each picture's memory back to the kernel and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "2",
}

log = logging.getLogger(__name__)


class Worker:
    """One place in the crew. It keeps its role and cameras when its process is replaced."""

    def __init__(self, role: Role) -> None:
        self.role = role
        self.watching = Watch.of([])
        self.false_starts = 0
        self.start()

    def start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.main", self.role.name],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is for the parent, which stops its workers in order
            )
        ours.settimeout(HUNG_AFTER_S)
        self.channel = Channel(ours)
        self.is_alive, self.started, self.silent_s = True, time.monotonic(), 0.0
        self.tell(self.role)
        self.tell(self.watching)

    def tell(self, note: Note) -> None:
        if isinstance(note, Watch):
            self.watching = note
        try:
            self.channel.send(note)
        except OSError:  # it is dead or frozen, and the crew's next poll replaces it
            self.process.kill()

    def end(self) -> int:
        self.is_alive = False
        self.process.kill()
        self.channel.socket.close()
        return self.process.wait()


class Crew:
    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self._selector = selectors.DefaultSelector()
        self._polled = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._selector.close()

    @property
    def alive(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.is_alive]

    def hire(self, role: Role) -> Worker:
        self.workers.append(worker := Worker(role))
        self._listen_to(worker)
        return worker

    def poll(self, timeout_s: float) -> list[tuple[Worker, Note]]:
        """What the workers have said. Call it often, since it also replaces them."""
        self._restart_dead()
        heard: list[tuple[Worker, Note]] = []
        for worker, notes in self._read(timeout_s):
            if notes is None:
                self._mourn(worker)
                notes = [Lost()]
            heard += [(worker, note) for note in notes if not isinstance(note, Pulse)]
        self._kill_silent()
        return heard

    def stop(self, asked: float | None = None) -> list[Note]:
        """Stop every worker, and return their last words. Their time counts from when `asked`."""
        heard: list[Note] = []
        now = time.monotonic()
        deadline = max((asked or now) + GOODBYE_S, now + LEAST_GOODBYE_S)
        try:
            for worker in self.alive:
                with suppress(OSError):  # it has just died
                    worker.channel.socket.shutdown(socket.SHUT_WR)
            while self.alive and (left_s := deadline - time.monotonic()) > 0:
                for worker, notes in self._read(left_s):
                    if notes is None:
                        self._end(worker)
                    heard += notes or ()
        finally:
            for worker in self.alive:
                self._end(worker)
        return heard

    def _listen_to(self, worker: Worker) -> None:
        self._selector.register(worker.channel.socket, selectors.EVENT_READ, worker)

    def _read(self, timeout_s: float) -> Iterator[tuple[Worker, list[Note] | None]]:
        for key, _ in self._selector.select(timeout_s):
            key.data.silent_s = 0.0
            yield key.data, key.data.channel.receive()

    def _end(self, worker: Worker) -> int:
        self._selector.unregister(worker.channel.socket)
        return worker.end()

    def _mourn(self, worker: Worker) -> None:
        status = self._end(worker)
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        log.warning("A worker for %s ended (%s); replacing it", worker.role.name, cause)
        failed_by_itself = status > 0 and time.monotonic() - worker.started < FALSE_START_S
        worker.false_starts = worker.false_starts + 1 if failed_by_itself else 0
        if worker.false_starts >= MAX_FALSE_STARTS:
            raise FacesieveError("a worker process cannot start: the log above says why")

    def _restart_dead(self) -> None:
        for worker in self.workers:
            if not worker.is_alive and time.monotonic() - worker.started >= RESTART_EVERY_S:
                worker.start()
                self._listen_to(worker)

    def _kill_silent(self) -> None:
        # Time for which this process was itself suspended or busy says nothing of the workers.
        now = time.monotonic()
        listened_s, self._polled = min(now - self._polled, 1.0), now
        for worker in self.alive:
            worker.silent_s += listened_s
            if worker.silent_s > HUNG_AFTER_S:
                log.warning("A worker for %s has hung", worker.role.name)
                worker.silent_s = 0.0
                worker.process.kill()
