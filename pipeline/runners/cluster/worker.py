"""What decoder and detector processes have in common: finding work, and holding its leases."""

import logging
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import partial

import redis

from detector.errors import UsageError
from pipeline.messages import MalformedMessage, Source, decode
from pipeline.runners.cluster.connection import connect
from pipeline.runners.cluster.keys import CAMERA, SEGMENT, scan_of
from pipeline.runners.cluster.leases import Lease, Member
from pipeline.runners.cluster.offers import Offer, tell_scan
from pipeline.runners.cluster.spreading import free_to_take, to_ask_for
from pipeline.runners.jobs import keep_trying, start_thread
from pipeline.runners.notes import Refused, Role, Searched
from pipeline.runners.processes.parent import Parent
from pipeline.runners.segments import CutShort, SegmentResult, Unreadable

OVERDUE_S = 0.9  # a camera that is free for this long is one that the idler workers cannot take
AT_ONCE = 32  # cameras started between two beats, so that the next is not late

log = logging.getLogger(__name__)


class Worker(ABC):
    """Holds any number of cameras, and one segment at a time."""

    def __init__(self, role: Role, parent: Parent) -> None:
        self.role, self.parent, self.kind = role, parent, role.name
        # A scan's own workers take no cameras, so they must not count when those are shared out.
        name = f"scan-{role.name}" if role.scan else role.name
        self.member = Member(connect(role.redis), role.cluster, name, role.identity)
        self._running: dict[str, tuple[Lease, threading.Thread]] = {}
        self._next_in_line: dict[str, Lease] = {}
        self._free_since: dict[str, float] = {}
        self._declined_scans: set[str] = set()
        self._declined: set[str] = set()

    @abstractmethod
    def cameras(self) -> Collection[str]:
        """The jobs of the cameras that this worker could have."""

    @abstractmethod
    def watch_camera(self, lease: Lease) -> None: ...

    @abstractmethod
    def segments(self) -> Collection[str]:
        """The jobs of the segments that are ready for this kind of worker."""

    @abstractmethod
    def can_reach(self, offer: Offer) -> bool:
        """Whether this machine has the files that it would need."""

    @abstractmethod
    def work_through(self, lease: Lease, source: Source) -> None: ...

    def may_move(self, job: str) -> bool:
        return True

    def run(self) -> None:
        self.parent.ask_for_grace()
        start_thread("membership", self._serve)
        self.parent.stop.wait()
        running = list(self._running.values())
        for lease, _ in running:
            lease.stop.set()
        for _, thread in running:
            thread.join()
        self.member.leave()

    def _serve(self) -> None:
        try:
            self.member.serve(self.parent.stop, self.adjust)
        finally:
            self.parent.stop.set()  # were this thread to crash, the process must be replaced

    def adjust(self) -> None:
        self._running = {job: held for job, held in self._running.items() if held[1].is_alive()}
        if self.parent.stop.is_set():
            return
        if self.member.is_settled and not self.role.scan:
            self._adjust_cameras()
        if self.role.takes_segments:
            self._adjust_segment()

    def give_up(self, job: str) -> None:
        if job in self._running:
            self._running[job][0].stop.set()

    def _adjust_cameras(self) -> None:
        board, me, cameras = self.member.board, self.member.id, self.cameras()
        holders, heirs = board.holders(self.kind, CAMERA), board.holders(f"next-{self.kind}")
        for job in self._running:
            if job.startswith(CAMERA) and (job not in cameras or heirs.get(job, me) != me):
                self.give_up(job)
        self._inherit(cameras, holders)
        owners, workers = holders | heirs, board.members_of(self.kind)
        shuffled = random.sample(list(cameras), len(cameras))  # so that workers seldom collide
        free = [job for job in shuffled if job not in owners]
        for job in free_to_take(me, workers, owners, free, self._overdue(free))[:AT_ONCE]:
            self._start_camera(job)
        if not free:
            movable = [job for job in shuffled if job not in heirs and self.may_move(job)]
            for job in to_ask_for(me, workers, owners, movable):
                if lease := self.member.claim(f"next-{self.kind}", job):
                    self._next_in_line[job] = lease

    def _inherit(self, cameras: Collection[str], holders: Collection[str]) -> None:
        """Take the cameras that were asked for, once their holders have finished with them."""
        for job in [job for job in self._next_in_line if job not in holders or job not in cameras]:
            if job in cameras:
                self._start_camera(job)
            self.member.release(self._next_in_line.pop(job))

    def _overdue(self, free: list[str]) -> set[str]:
        now = time.monotonic()
        self._free_since = {job: self._free_since.get(job, now) for job in free}
        return {job for job, since in self._free_since.items() if now - since >= OVERDUE_S}

    def _start_camera(self, job: str) -> None:
        def watch(lease: Lease) -> None:
            name = job.removeprefix(CAMERA)
            keep_trying(name, partial(self.watch_camera, lease), lease.stop)
            lease.stop.wait()  # a file that has ended keeps its lease, so that nobody replays it

        self._start(job, watch)

    def _adjust_segment(self) -> None:
        board = self.member.board
        offers = board.holders("offer")
        self._declined &= offers.keys()
        for job in self._running:
            if job.startswith(SEGMENT):
                if job not in offers:
                    self.give_up(job)
                if not self._running[job][0].stop.is_set():
                    return
        taken = board.holders(self.kind, SEGMENT)
        ready = set(offers).intersection(self.segments())
        for job in sorted(ready.difference(taken, self._declined)):
            if not (source := self._acceptable(job)):
                self._declined.add(job)
            elif self._start(job, partial(self._try_segment, source)):
                return

    def _acceptable(self, job: str) -> Source | None:
        scan = scan_of(job)
        if self.role.scan not in (None, scan) or scan in self._declined_scans:
            return None
        try:
            offer = decode(self.member.board.note("offer", job), Offer)
        except MalformedMessage:
            return None
        return offer.source if self.role.scan or self.can_reach(offer) else None

    def _try_segment(self, source: Source, lease: Lease) -> None:
        """Giving the lease up ends the try, and the scan offers it again if it has no result."""
        try:
            try:
                self.work_through(lease, source)
            except Unreadable as error:
                tell_scan(lease, Searched(SegmentResult(source=source, error=str(error))))
        except (redis.RedisError, CutShort):
            pass
        except UsageError as error:
            self._declined_scans.add(scan_of(lease.job))
            if self.role.scan:
                self.parent.tell(Refused(str(error)))
            else:
                log.warning("Leaving a scan to other workers: %s", error)

    def _start(self, job: str, work: Callable[[Lease], None]) -> bool:
        if job in self._running or not (lease := self.member.claim(self.kind, job)):
            return False

        def work_and_release() -> None:
            try:
                work(lease)
            finally:
                self.member.release(lease)

        self._running = self._running | {job: (lease, start_thread(job, work_and_release))}
        return True
