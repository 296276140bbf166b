"""A worker's side: its parent's orders, its own pulse, and ending when the parent does."""

import logging
import os
import queue
import signal
import socket
import threading
import time
from contextlib import suppress

from pipeline.runners import watchdog
from pipeline.runners.notes import Note, Pulse
from pipeline.runners.processes.channel import Channel

GRACE_S = 2.0  # a little less than the parent waits

log = logging.getLogger(__name__)


class Parent:
    def __init__(self, connection: socket.socket) -> None:
        self.orders: queue.SimpleQueue[Note | None] = queue.SimpleQueue()  # None comes last
        self.stop = threading.Event()
        self._grace_s = 0.0
        self._channel = Channel(connection)
        signal.signal(signal.SIGTERM, lambda *_: connection.shutdown(socket.SHUT_RD))
        for meant_for_the_parent in (signal.SIGINT, signal.SIGHUP):
            signal.signal(meant_for_the_parent, signal.SIG_IGN)
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._pulse, daemon=True).start()

    def tell(self, note: Note) -> None:
        with suppress(OSError):  # the parent has gone, and this process is about to
            self._channel.send(note)

    def ask_for_grace(self) -> None:
        """From now on there is something to finish, so `stop` is set a while before the end."""
        self._grace_s = GRACE_S

    def _listen(self) -> None:
        """The socket closes both when the parent says stop and when it is killed."""
        for notes in iter(self._channel.receive, None):
            for note in notes:
                self.orders.put(note)
        self.stop.set()
        self.orders.put(None)
        time.sleep(self._grace_s)
        os._exit(0)

    def _pulse(self) -> None:
        while True:
            if stuck := watchdog.tick():
                log.error("%s is stuck", stuck)
                os.kill(os.getpid(), signal.SIGKILL)
            self.tell(Pulse())
            time.sleep(1)
