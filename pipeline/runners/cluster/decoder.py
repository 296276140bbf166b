"""A decoder process: cameras and segments in, looks out."""

from collections.abc import Collection

import redis
from msgspec.structs import replace

from pipeline.config import Camera
from pipeline.decoding.camera import CameraFeed
from pipeline.messages import DecoderCounts, Look, Source
from pipeline.runners.cluster.keys import CAMERA
from pipeline.runners.cluster.leases import BEAT_S, Lease
from pipeline.runners.cluster.looks import BUSY_AT, FULL_AT, LookWriter
from pipeline.runners.cluster.offers import Offer, fingerprint
from pipeline.runners.cluster.worker import Worker
from pipeline.runners.counts import add_decoder_counts
from pipeline.runners.jobs import CAMERA_STUCK_S, telling_the_outcome
from pipeline.runners.notes import Role, Watch
from pipeline.runners.processes.parent import Parent
from pipeline.runners.segments import decode_segment
from pipeline.runners.watchdog import each_watched


def work(role: Role, parent: Parent) -> None:
    Decoder(role, parent).run()


class Decoder(Worker):
    def __init__(self, role: Role, parent: Parent) -> None:
        super().__init__(role, parent)
        self._cameras: dict[str, Camera] = {}  # by job: those that its own config names

    def adjust(self) -> None:
        while not self.parent.orders.empty():
            if isinstance(order := self.parent.orders.get(), Watch):
                before, self._cameras = self._cameras, {CAMERA + c.name: c for c in order.cameras}
                for job, camera in before.items():
                    if self._cameras.get(job) != camera:
                        self.give_up(job)
        super().adjust()

    def cameras(self) -> Collection[str]:
        return self._cameras

    def may_move(self, job: str) -> bool:
        return not self._cameras[job].is_file  # it would play again from its start

    def watch_camera(self, lease: Lease) -> None:
        if not (camera := self._cameras.get(lease.job)):
            return
        while camera.is_file and lease.job not in self.member.board.holders("detector"):
            if lease.stop.wait(BEAT_S / 10):  # a file can wait, so its start is not missed
                return
        feed, sender = CameraFeed(camera), CameraSender(lease)
        with telling_the_outcome(camera, lease.stop, self.parent):
            for look in each_watched(feed.looks(lease.stop, sender.is_busy), CAMERA_STUCK_S):
                if sender.send(look):
                    feed.request_whole()

    def segments(self) -> Collection[str]:
        return self.member.board.holders("offer")

    def can_reach(self, offer: Offer) -> bool:
        return offer.fingerprint is not None and fingerprint(offer.source) == offer.fingerprint

    def work_through(self, lease: Lease, source: Source) -> None:
        writer = LookWriter(lease)
        try:
            for look in decode_segment(source):
                if not writer.write_when_there_is_room(look):
                    return
            writer.wait_until_under(1)
            lease.stop.wait()  # the detector ends the try, once it has sent the result
        finally:
            writer.delete()


class CameraSender:
    """Never waits, since a camera does not. What it cannot send is counted in the next look."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._writer = lease, LookWriter(lease)
        self._unsent = DecoderCounts()

    def is_busy(self) -> bool:
        try:
            return not self._lease.member.is_in_touch or self._writer.holds(BUSY_AT)
        except redis.RedisError:
            return True

    def send(self, look: Look) -> bool:
        """Whether the next picture must be whole."""
        look = replace(look, counts=add_decoder_counts(self._unsent, look.counts))
        self._unsent = DecoderCounts()
        if look.ending:
            self._send_last(look)
            return False
        try:
            if self._lease.member.is_in_touch and not self._writer.holds(FULL_AT):
                return self._writer.write(look)
        except redis.RedisError:
            pass
        lost = DecoderCounts(dropped_looks={"overload": 1} if look.patch else {})
        self._unsent = add_decoder_counts(look.counts, lost)
        return True  # the detector will meet a gap

    def _send_last(self, look: Look) -> None:
        """A file that plays as a camera is not over until its last look has been searched."""
        while not self._lease.stop.is_set():
            try:
                if self._writer.write_when_there_is_room(look):
                    self._writer.wait_until_under(1)
                return
            except redis.RedisError:
                self._lease.stop.wait(BEAT_S)
