"""The cluster's one sink. A report leaves Redis only after it is on disk."""

import logging
import time
from contextlib import ExitStack, suppress
from typing import Any, Self

import redis

from pipeline.config import Config
from pipeline.messages import Health, MalformedMessage, Report, decode
from pipeline.runners.cluster.connection import Entry, entries_of
from pipeline.runners.cluster.health import measure_health
from pipeline.runners.cluster.leases import LEASE_MS, Lease, Member, unfenced
from pipeline.runners.desk import BATCH, Desk, open_desk
from pipeline.sink.store import StoreUnavailable

WAIT_S = 0.2
FLUSH_S = 1.0
REOPEN_S = 5.0

log = logging.getLogger(__name__)


class ClusterSink:
    """Stands by until it has the sink's lease, and only then opens its store and its page."""

    def __init__(self, client: redis.Redis, config: Config) -> None:
        self._config = config
        self._member = Member(client, config.cluster, "sink")
        self._membership, self._office = ExitStack(), ExitStack()
        self._post: tuple[Lease, Desk] | None = None
        self._standing_by_since: float | None = time.monotonic()
        self._next_try = 0.0
        self._malformed = 0

    def __enter__(self) -> Self:
        with self._membership:
            with suppress(redis.RedisError):
                self._member.beat()
            self._membership.enter_context(self._member.beating())
            self._take_office()
            self._membership = self._membership.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._membership:
            self._office.close()

    def reconfigure(self, config: Config) -> None:
        if self._post:
            self._post[1].sink.reconfigure(config)
        self._config = config

    def step(self) -> None:
        """Store what arrives in the next moment."""
        if self._post and self._post[0].stop.is_set():
            log.warning("Another sink has taken over")
            self._post, self._standing_by_since = None, time.monotonic()
            self._office.close()
        if not self._post:
            time.sleep(WAIT_S)
            if self._member.is_settled and time.monotonic() >= self._next_try:
                self._take_over()
            return
        try:
            self._store_a_batch(*self._post, wait_s=WAIT_S)
            self._post[1].tick(self._health)
        except redis.RedisError:
            time.sleep(WAIT_S)
            self._post[1].tick(self._health_alone)

    def can_finish(self) -> bool:
        """Not while reports wait for a sink, and this one may yet become it."""
        try:
            return bool(self._post) or not self._member.redis.xlen(self._member.keys.reports)
        except redis.RedisError:
            return False

    def flush(self, end_open: bool) -> None:
        """Store what is waiting, for a second at most. The rest is safe where it is."""
        if not self._post:
            return
        deadline, more = time.monotonic() + FLUSH_S, self._member.is_in_touch
        with suppress(redis.RedisError):
            while more and time.monotonic() < deadline:
                more = self._store_a_batch(*self._post, wait_s=0.001)
        if end_open:
            with suppress(StoreUnavailable):  # the next sink ends them
                self._post[1].sink.end_open()

    def _take_over(self) -> None:
        try:
            self._take_office()
        except StoreUnavailable as error:  # a standby outlasts a full disk
            log.error("%s; this sink stands by", error)
            self._next_try = time.monotonic() + REOPEN_S

    def _take_office(self) -> None:
        with suppress(redis.RedisError), ExitStack() as office:
            if lease := self._member.claim("sink", "reports"):
                office.callback(self._member.release, lease)
                self._post = lease, office.enter_context(open_desk(self._config))
                self._office = office.pop_all()
                return
        since = self._standing_by_since
        if since and time.monotonic() - since > LEASE_MS / 1000 + 1:  # so it is not a dead one
            log.warning("Cluster %s already has a sink: this one stands by", self._config.cluster)
            self._standing_by_since = None

    def _store_a_batch(self, lease: Lease, desk: Desk, wait_s: float) -> bool:
        stream = self._member.keys.reports
        pipeline = self._member.redis.pipeline(transaction=False)
        pipeline.xread({stream: 0}, count=BATCH, block=int(wait_s * 1000))
        lease.queue(pipeline)
        read, held = pipeline.execute()
        unfenced(held)
        if not (entries := entries_of(read)):
            return False
        reports = [report for entry in entries if (report := _report_in(entry))]
        if not self._store(desk, reports):
            time.sleep(WAIT_S)
            return False
        lease.run(("XDEL", stream, *(entry_id for entry_id, _ in entries)))
        self._malformed += len(entries) - len(reports)
        return True

    def _store(self, desk: Desk, reports: list[Report]) -> bool:
        """One well-formed report that makes no sense must not block the stream for ever."""
        try:
            return desk.store(reports)
        except (ArithmeticError, LookupError, ValueError, MalformedMessage) as error:
            if len(reports) > 1:
                return all(self._store(desk, [report]) for report in reports)
            log.warning("Skipped a report that cannot be stored: %r", error)
            self._malformed += 1
            return True

    def _health(self) -> Health:
        skipped: Any = self._member.redis.getdel(self._member.keys.malformed)
        self._malformed += int(skipped) if skipped and skipped.isdigit() else 0
        return measure_health(self._member, self._malformed)

    def _health_alone(self) -> Health:
        return Health(workers={"decoder": 0, "detector": 0, "sink": 1}, malformed=self._malformed)


def _report_in(entry: Entry) -> Report | None:
    try:
        return decode(entry[1].get(b"report", b""), Report)
    except MalformedMessage:
        return None
