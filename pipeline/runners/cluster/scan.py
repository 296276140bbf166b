"""`scan --redis`: offers segments to the cluster, until each has a result.

All that matters is kept in this process, so Redis may lose anything: a try that ends without a
result is offered again from its start.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import redis

from detector.errors import UsageError
from pipeline.messages import Health, MalformedMessage, Source, decode, encode
from pipeline.runners.cluster.connection import Entry, connect_and_check, entries_of
from pipeline.runners.cluster.health import count_workers, measure_health
from pipeline.runners.cluster.keys import segment_job
from pipeline.runners.cluster.leases import Lease, Member
from pipeline.runners.cluster.offers import Offer, fingerprint
from pipeline.runners.notes import Envelope, Refused, Reported, Role, Searched
from pipeline.runners.processes.crew import Crew
from pipeline.runners.segments import Progress, SegmentResult, Task

WAIT_S = 0.25


def scan_through_redis(
    sources: Iterator[Source],
    workers: int,
    url: str,
    cluster: str,
    progress: Progress,
    health: Callable[[Health], None],
) -> Iterator[SegmentResult]:
    with connect_and_check(url) as client:
        member = Member(client, cluster, "scan")
        with member.beating(), Crew() as crew:
            scan = Scan(member, sources, workers)
            told = float("-inf")
            while scan.has_work():
                _staff(crew, scan, url, cluster)
                yield from scan.step(progress)
                if time.monotonic() - told >= 1:
                    told = time.monotonic()
                    with suppress(redis.RedisError):
                        measured = measure_health(member, scan.malformed)
                        measured.workers["sink"] = 1  # a scan stores its own results
                        health(measured)


def _staff(crew: Crew, scan: "Scan", url: str, cluster: str) -> None:
    """A decoder and a detector for each segment in hand, up to the scan's number of workers."""
    while len(crew.workers) < 2 * min(scan.workers, len(scan.waiting) + len(scan.tries)):
        crew.hire(Role(name="decoder", redis=url, cluster=cluster, scan=scan.id))
        crew.hire(Role(name="detector", redis=url, cluster=cluster, scan=scan.id))
    for _, note in crew.poll(0):
        if isinstance(note, Refused):
            raise UsageError(note.reason)


@dataclass
class Try:
    task: Task
    offer: Lease
    lapses: int  # the scan's, when it was offered


class Scan:
    def __init__(self, member: Member, sources: Iterator[Source], workers: int) -> None:
        self.id = member.id.partition(":")[2]
        self.workers = workers
        self.waiting: list[Task] = []
        self.tries: dict[str, Try] = {}  # by job
        self.malformed = 0
        self._member, self._sources = member, sources
        self._stream = member.keys.results(self.id)
        self._numbers = itertools.count()

    def has_work(self) -> bool:
        """Keeps one more segment in hand than there are decoders, so that none waits."""
        wanted = max(self.workers, count_workers(self._member.board, "decoder")) + 1
        room = max(0, wanted - len(self.tries) - len(self.waiting))
        self.waiting += map(Task, itertools.islice(self._sources, room))
        return bool(self.waiting or self.tries)

    def step(self, progress: Progress) -> Iterator[SegmentResult]:
        try:
            self._offer()
            # A result is written before its try ends, so this order misses none.
            ended = [job for job, attempt in self.tries.items() if self._is_over(attempt)]
            entries = self._read()
        except redis.RedisError:
            time.sleep(WAIT_S)
            return
        for entry in entries:
            if result := self._take(entry, progress):
                yield result
        for job in ended:
            if job in self.tries and (failure := self._retry(self.tries.pop(job))):
                yield failure

    def _offer(self) -> None:
        while self.waiting:
            source, lapses = self.waiting[0].source, self._member.lapses
            job = segment_job(self.id, next(self._numbers))
            note = encode(Offer(source, fingerprint(source)))
            if not (offer := self._member.claim("offer", job, note)):
                return
            self.tries[job] = Try(self.waiting.pop(0), offer, lapses)

    def _is_over(self, attempt: Try) -> bool:
        """After a lapse, Redis may have gone back to an older state."""
        return attempt.offer.stop.is_set() or attempt.lapses != self._member.lapses

    def _read(self) -> list[Entry]:
        client = self._member.redis
        entries = entries_of(client.xread({self._stream: 0}, block=int(WAIT_S * 1000)))
        if entries:
            client.xdel(self._stream, *(entry_id for entry_id, _ in entries))
        return entries

    def _take(self, entry: Entry, progress: Progress) -> SegmentResult | None:
        job = entry[1].get(b"job", b"").decode(errors="replace")
        try:
            note = decode(entry[1].get(b"note", b""), Envelope).note
        except MalformedMessage:
            self.malformed += 1
            return None
        if job in self.tries and isinstance(note, Reported):
            self.tries[job].task.advance(note.reports, progress)
        if job in self.tries and isinstance(note, Searched):
            self._member.release(self.tries.pop(job).offer)
            return note.result
        return None

    def _retry(self, attempt: Try) -> SegmentResult | None:
        self._member.release(attempt.offer)
        if attempt.lapses == self._member.lapses and (failure := attempt.task.crashed()):
            return failure
        self.waiting.insert(0, attempt.task)
        return None
