"""Membership and leases.

Each process is a member that lapses unless it beats, and its leases expire with it, all by
Redis's own clock. A lease's value holds a random token, which each write checks in the same atomic
step. So a process that stalled, and was replaced, writes nothing when it wakes.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import redis
from redis.client import Pipeline

from pipeline.runners.cluster import scripts
from pipeline.runners.cluster.keys import KEY_LIFE_MS, SEGMENT, Keys

LEASE_MS = 5000
BEAT_S = 0.5
# After joining, or after Redis was away, others get this long to show up and claim what is theirs.
SETTLE_S = 1.2

Command = tuple[str | bytes | int, ...]

log = logging.getLogger(__name__)


class Fenced(redis.RedisError):
    """A write was refused, as its lease is not held just now."""


@dataclass(eq=False)
class Lease:
    member: "Member"
    kind: str
    job: str
    value: bytes
    stop: threading.Event = field(default_factory=threading.Event)  # lost, or to be given up

    @property
    def name(self) -> str:
        return f"{self.kind} {self.job}"

    def queue(self, pipeline: Pipeline, *commands: Command) -> None:
        """Add `commands` as one step, which happens only under this lease. See `unfenced`."""
        words = [word for command in commands for word in (len(command), *command)]
        pipeline.eval(scripts.FENCED, 1, self.member.keys.leases, self.name, self.value, *words)

    def run(self, *commands: Command) -> list[Any]:
        pipeline = self.member.redis.pipeline(transaction=False)
        self.queue(pipeline, *commands)
        return unfenced(pipeline.execute()[0])


def unfenced(replies: list[Any] | None) -> list[Any]:
    """The replies to the commands of one step under a lease."""
    if replies is None:
        raise Fenced("the lease is not held")
    return replies


@dataclass(frozen=True)
class Board:
    """The whole cluster at one moment."""

    version: bytes = b""
    members: tuple[str, ...] = ()
    leases: dict[str, bytes] = field(default_factory=dict)

    def members_of(self, role: str) -> list[str]:
        return [member for member in self.members if member.startswith(f"{role}:")]

    def holders(self, kind: str, jobs: str = "") -> dict[str, str]:
        """Who holds each lease of this kind, among the jobs whose names begin with `jobs`."""
        return {
            name.partition(" ")[2]: value.partition(b" ")[0].decode(errors="replace")
            for name, value in self.leases.items()
            if name.startswith(f"{kind} {jobs}")
        }

    def note(self, kind: str, job: str) -> bytes:
        return self.leases[f"{kind} {job}"].split(b" ", 2)[-1]


class Member:
    def __init__(self, client: redis.Redis, cluster: str, role: str, identity: str = "") -> None:
        self.redis, self.keys, self.role = client, Keys(cluster), role
        self.id = f"{role}:{identity or secrets.token_hex(8)}"
        self.board = Board()
        self.lapses = 0  # how often it has been out of touch
        self._in_touch_since: float | None = None
        self._lease_ms = LEASE_MS
        self._held: dict[str, Lease] = {}
        self._lock = threading.RLock()  # keeps `_held` in step with `board`

    @property
    def is_in_touch(self) -> bool:
        return self._in_touch_since is not None

    @property
    def is_settled(self) -> bool:
        since = self._in_touch_since
        return since is not None and time.monotonic() - since >= SETTLE_S

    def claim(self, kind: str, job: str, note: bytes = b"") -> Lease | None:
        lease = Lease(self, kind, job, f"{self.id} {secrets.token_hex(8)} ".encode() + note)
        with self._lock:
            if lease.name in self._held or not self._take(lease):
                return None
            self._held[lease.name] = lease
        return lease

    def release(self, lease: Lease) -> None:
        lease.stop.set()
        if self._held.get(lease.name) is not lease:
            return
        if not self.is_in_touch:  # the next beat sees to it, and stopping need not wait for one
            self._held.pop(lease.name, None)
            return
        with self._lock, suppress(redis.RedisError):
            if self._held.get(lease.name) is lease:
                del self._held[lease.name]
                self._call(scripts.RELEASE, lease.name, lease.value)

    def beat(self) -> None:
        with self._lock:
            joined, version, *rest = self._call(
                scripts.BEAT, self.id, self._lease_ms, self.board.version
            )
            if joined and self.is_in_touch:
                self._lapse()
            if self._in_touch_since is None:
                is_replacement = not joined and not self.lapses  # its share was kept for it
                self._in_touch_since = time.monotonic() - SETTLE_S * is_replacement
            if rest:
                members, leases = ([word.decode(errors="replace") for word in w] for w in rest)
                names = dict(zip(leases[::2], rest[1][1::2], strict=True))
                self.board = Board(version, tuple(members), names)
            self._reconcile()

    def serve(self, stop: threading.Event, after_beat: Callable[[], None] = lambda: None) -> None:
        """Beat until `stop` is set: at each change in the cluster, and otherwise every BEAT_S."""
        failing = False
        while not stop.is_set():
            try:
                self.beat()
                after_beat()
                self.redis.xread({self.keys.news: self.board.version}, block=int(BEAT_S * 1000))
            except redis.RedisError as error:
                if not (failing or stop.is_set()):
                    log.warning("A %s has lost Redis, and keeps trying: %s", self.role, error)
                failing = True
                self._lapse()
                stop.wait(BEAT_S)
            else:
                if failing:
                    log.info("A %s has Redis again", self.role)
                failing = False

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Be a member for the length of the block, from a thread."""
        stop = threading.Event()
        thread = threading.Thread(target=self.serve, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self.leave()  # which is news, and so wakes the thread
            thread.join(BEAT_S)

    def leave(self) -> None:
        """Give everything up now, which spares the others the wait for it to expire."""
        self._lease_ms = 0
        with suppress(redis.RedisError):
            if self.is_in_touch:
                self._call(scripts.BEAT, self.id, 0, b"")

    def _lapse(self) -> None:
        self.lapses += 1
        self._in_touch_since = None

    def _reconcile(self) -> None:
        for lease in list(self._held.values()):
            if self.board.leases.get(lease.name) == lease.value:
                continue
            # While nobody else has taken a camera, a lapse need not disturb it.
            if lease.job.startswith(SEGMENT) or not self._take(lease):
                lease.stop.set()
                self._held.pop(lease.name, None)
        mine = f"{self.id} ".encode()
        for name, value in self.board.leases.items():
            if value.startswith(mine) and name not in self._held:  # a predecessor's, or a stray
                self._call(scripts.RELEASE, name, value)

    def _take(self, lease: Lease) -> bool:
        return bool(self._call(scripts.CLAIM, self.id, lease.name, lease.value))

    def _call(self, script: str, *arguments: Any) -> Any:
        keys = (self.keys.members, self.keys.leases, self.keys.news)
        return self.redis.eval(script, len(keys), *keys, KEY_LIFE_MS, *arguments)
