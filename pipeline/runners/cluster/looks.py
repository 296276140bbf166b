"""A source's stream of looks: its decoder's end, and its detector's."""

from contextlib import suppress

import redis
from msgspec.structs import replace

from pipeline.messages import Look, MalformedMessage, decode, encode
from pipeline.runners.cluster import scripts
from pipeline.runners.cluster.connection import Entry, entries_of
from pipeline.runners.cluster.keys import KEY_LIFE_MS, SEGMENT
from pipeline.runners.cluster.leases import BEAT_S, Command, Lease, unfenced

# A look stays in its stream until it has been searched.
BUSY_AT = 2  # a camera skips looks from here on: one is being searched, and one waits
FULL_AT = 4  # nothing more is added
STALE_S = 1  # to 2, as it is counted in whole seconds


class LookWriter:
    def __init__(self, lease: Lease) -> None:
        self._lease, self._redis, self._keys = lease, lease.member.redis, lease.member.keys
        self._stream = self._keys.looks(lease.job)
        self._depth = FULL_AT  # at most; a decoder before this one may have left some

    def holds(self, looks: int) -> bool:
        """Whether this many are waiting. Only this writer adds any, so Redis is seldom asked."""
        if self._depth >= looks:
            self._depth = self._redis.xlen(self._stream)
        return self._depth >= looks

    def wait_until_under(self, looks: int) -> bool:
        """False if the lease is to be given up first."""
        while not self._lease.stop.is_set() and self.holds(looks):
            pipeline = self._redis.pipeline(transaction=False)
            pipeline.pexpire(self._stream, KEY_LIFE_MS)
            pipeline.blpop([self._keys.room(self._lease.job)], BEAT_S)
            pipeline.execute()
        return not self._lease.stop.is_set()

    def write(self, look: Look) -> bool:
        """Add a look, and say whether the detector wants the next picture whole."""
        lease, keys = self._lease, self._keys
        pixels = memoryview(look.patch.pixels if look.patch else b"")  # sent with no copy
        head = replace(look, patch=look.patch and replace(look.patch, pixels=b""))
        self._depth += 1  # even if the reply is lost
        transaction = self._redis.pipeline()
        transaction.xadd(self._stream, {"look": encode(head), "pixels": pixels})
        touched = (keys.leases, self._stream, keys.wants_whole(lease.job))
        transaction.eval(scripts.KEEP_LOOK, 3, *touched, lease.name, lease.value, KEY_LIFE_MS)
        self._depth, wants_whole = unfenced(transaction.execute()[1])
        return bool(wants_whole)

    def write_when_there_is_room(self, look: Look) -> bool:
        """False if the lease is to be given up first."""
        while self.wait_until_under(FULL_AT):
            try:
                self.write(look)
                return True
            except redis.OutOfMemoryError:
                self._lease.stop.wait(BEAT_S)
        return False

    def delete(self) -> None:
        with suppress(redis.RedisError):  # they expire then
            self._lease.run(("DEL", self._stream, self._keys.room(self._lease.job)))


class LookReader:
    """Reads from the start of the stream each time, so it has no position to lose."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._redis, self._keys = lease, lease.member.redis, lease.member.keys
        self._stream = self._keys.looks(lease.job)
        self._searched: bytes | None = None

    def next(self, *answers: Command) -> Look | None:
        """Remove the last look and run `answers`, as one step; then wait a moment for another."""
        pipeline = self._redis.pipeline(transaction=False)
        self._lease.queue(pipeline, *self._removal(), *answers)
        pipeline.xread({self._stream: 0}, count=1, block=int(BEAT_S * 1000))
        answered, read = pipeline.execute()
        unfenced(answered)
        self._searched = None
        for entry in entries_of(read):
            self._searched = entry[0]
            try:
                return _look_in(entry)
            except MalformedMessage:
                self.count_malformed()
        return None

    def drop_stale(self) -> Command:
        """Nobody waits for old looks any more, and one may be what ended the last detector."""
        now_s, _ = self._redis.time()
        return ("XTRIM", self._stream, "MINID", 1000 * (now_s - STALE_S))

    def ask_for_whole(self) -> Command:
        return ("SET", self._keys.wants_whole(self._lease.job), 1, "PX", KEY_LIFE_MS)

    def count_malformed(self) -> None:
        counter = self._keys.malformed
        with suppress(redis.RedisError):
            self._lease.run(("INCR", counter), ("PEXPIRE", counter, KEY_LIFE_MS))

    def _removal(self) -> list[Command]:
        if self._searched is None:
            return []
        removal: list[Command] = [("XDEL", self._stream, self._searched)]
        if self._lease.job.startswith(SEGMENT):
            room = self._keys.room(self._lease.job)
            removal += [("LPUSH", room, 1), ("LTRIM", room, 0, 0), ("PEXPIRE", room, KEY_LIFE_MS)]
        return removal


def _look_in(entry: Entry) -> Look:
    _, fields = entry
    look = decode(fields.get(b"look", b""), Look)
    return replace(
        look, patch=look.patch and replace(look.patch, pixels=fields.get(b"pixels", b""))
    )
