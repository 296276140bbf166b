"""A detector process: looks in, reports out. It needs no config, since a look names its source."""

import logging
import os
from collections import deque
from collections.abc import Collection, Iterator
from functools import partial

import redis
from msgspec.structs import replace

from detector.errors import ModelError, UsageError
from detector.locations import model_path
from pipeline.messages import DecoderCounts, Look, MalformedMessage, Report, Source, encode
from pipeline.runners.backlog import MAX_BACKLOG, PAUSED
from pipeline.runners.cluster.keys import CAMERA, SEGMENT
from pipeline.runners.cluster.leases import BEAT_S, Command, Lease
from pipeline.runners.cluster.looks import LookReader
from pipeline.runners.cluster.offers import Offer, tell_scan
from pipeline.runners.cluster.worker import Worker
from pipeline.runners.counts import add_decoder_counts
from pipeline.runners.jobs import load_models
from pipeline.runners.notes import Role, Searched
from pipeline.runners.processes.parent import Parent
from pipeline.runners.relay import ProgressRelay
from pipeline.runners.searching import TurnTakingDetector
from pipeline.runners.segments import search_segment

QUIET_REPORTS = 3  # the most that wait for the sink from one camera, among those with no news

log = logging.getLogger(__name__)


def work(role: Role, parent: Parent) -> None:
    load_models(role, parent)
    Detector(role, parent).run()


class Detector(Worker):
    def __init__(self, role: Role, parent: Parent) -> None:
        super().__init__(role, parent)
        self._unable: dict[str, bytes | None] = {}  # until the camera's decoder starts it anew

    def cameras(self) -> Collection[str]:
        decoded = self.member.board.holders("decoder", CAMERA)
        return {job for job in decoded if self._unable.get(job) != self._decoder_lease(job)}

    def watch_camera(self, lease: Lease) -> None:
        try:
            CameraSearch(lease).run()
        except UsageError as error:
            log.error("Leaving %s to other detectors: %s", lease.job, error)
            self._unable[lease.job] = self._decoder_lease(lease.job)

    def _decoder_lease(self, job: str) -> bytes | None:
        return self.member.board.leases.get(f"decoder {job}")

    def segments(self) -> Collection[str]:
        return self.member.board.holders("decoder", SEGMENT)

    def can_reach(self, offer: Offer) -> bool:
        try:
            return os.access(model_path(offer.source.settings.model), os.R_OK)
        except ModelError:
            return False

    def work_through(self, lease: Lease, source: Source) -> None:
        with ProgressRelay(partial(tell_scan, lease)) as relay:
            result = search_segment(source, _unbroken_looks(lease), relay.add)
        tell_scan(lease, Searched(result))


def _unbroken_looks(lease: Lease) -> Iterator[Look]:
    """A segment's looks. With even one missing, its result would differ, so the try ends."""
    reader, expected = LookReader(lease), 0
    while not lease.stop.is_set():
        if look := reader.next():
            if look.number != expected:
                return
            expected += 1
            yield look


class CameraSearch:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._reader, self._sender = LookReader(lease), ReportSender(lease)
        self._source: Source | None = None
        self._detector: TurnTakingDetector | None = None

    def run(self) -> None:
        answers: list[Command] | None = None
        try:
            while self._sender.wait_for_room():
                try:
                    if answers is None:
                        answers = [self._reader.drop_stale(), self._reader.ask_for_whole()]
                    look = self._reader.next(*answers)
                except redis.RedisError:
                    self._lease.stop.wait(BEAT_S)
                else:
                    answers = self._search(look) if look else []
        finally:
            self._close()

    def _search(self, look: Look) -> list[Command]:
        if self._detector is None or look.source != self._source:  # its settings were reloaded
            self._close()
            self._source, self._detector = look.source, TurnTakingDetector(look.source)
        try:
            self._sender.send(self._detector.take(look))
        except MalformedMessage:
            self._reader.count_malformed()
            return [self._reader.ask_for_whole()]
        return [self._reader.ask_for_whole()] if self._detector.needs_whole else []

    def _close(self) -> None:
        if self._detector:
            detector, self._detector = self._detector, None
            self._sender.send(detector.close())


class ReportSender:
    """Sends every report of a face. The rest only as fast as the sink takes them."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._redis = lease, lease.member.redis
        self._stream = lease.member.keys.reports
        self._recent: deque[bytes] = deque(maxlen=QUIET_REPORTS)  # their ids in the stream
        self._unsent = DecoderCounts()
        self._backlog = 0

    def send(self, report: Report) -> None:
        report = replace(report, decoder=add_decoder_counts(self._unsent, report.decoder))
        self._unsent = report.decoder
        while True:
            try:
                return self._write(report)
            except redis.RedisError:
                if not report.appearances or self._lease.stop.wait(BEAT_S):
                    return None

    def wait_for_room(self) -> bool:
        """False once the lease is to be given up."""
        if self._backlog >= MAX_BACKLOG:
            log.error("%s (%s)", PAUSED, self._lease.job)
            while self._is_full() and not self._lease.stop.wait(BEAT_S):
                pass
        return not self._lease.stop.is_set()

    def _is_full(self) -> bool:
        try:
            self._backlog = self._redis.xlen(self._stream)
        except redis.RedisError:
            return True
        return self._backlog >= MAX_BACKLOG

    def _write(self, report: Report) -> None:
        if self._sink_is_behind():
            if not report.appearances:
                return
            report = replace(report, preview=None)
        entry, self._backlog = self._lease.run(
            ("XADD", self._stream, "*", "report", encode(report)), ("XLEN", self._stream)
        )
        self._recent.append(entry)
        self._unsent = DecoderCounts()

    def _sink_is_behind(self) -> bool:
        if self._backlog < QUIET_REPORTS or len(self._recent) < QUIET_REPORTS:
            return False
        return bool(self._redis.xrange(self._stream, self._recent[0], self._recent[0]))
