"""Notes over a socket. Reading never waits for the rest of a note, as its sender may be frozen."""

import socket
import struct
import threading

from pipeline.messages import decode, encode
from pipeline.runners.notes import Envelope, Note

_LENGTH = struct.Struct("!Q")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unread = bytearray()
        self._sending = threading.Lock()

    def send(self, note: Note) -> None:
        data = encode(Envelope(note))
        with self._sending:
            self.socket.sendall(_LENGTH.pack(len(data)) + data)

    def receive(self) -> list[Note] | None:
        """The notes that one read completes, or None once the other end has closed."""
        try:
            data = self.socket.recv(1 << 18)
        except ConnectionResetError:
            return None
        self._unread += data
        return list(iter(self._next_note, None)) if data else None

    def _next_note(self) -> Note | None:
        if len(self._unread) < _LENGTH.size:
            return None
        end = _LENGTH.size + _LENGTH.unpack_from(self._unread)[0]
        if len(self._unread) < end:
            return None
        note = decode(bytes(self._unread[_LENGTH.size : end]), Envelope).note
        del self._unread[:end]
        return note
