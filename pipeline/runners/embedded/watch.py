"""`watch` with no server: worker processes report straight to the sink in this one."""

import logging
import time
from collections import deque
from itertools import islice

from msgspec.structs import replace

from detector.errors import FacesieveError
from pipeline.config import Camera, Config
from pipeline.messages import Health, Report
from pipeline.runners.backlog import MAX_BACKLOG, PAUSED
from pipeline.runners.controls import Controls, Reload
from pipeline.runners.desk import BATCH, RETRY_S, Desk, open_desk
from pipeline.runners.notes import Reported, Role, Watch
from pipeline.runners.processes.crew import Crew

POLL_S = 0.2

log = logging.getLogger(__name__)


def watch_cameras(config: Config, reload: Reload) -> None:
    with Controls(config, reload) as controls, open_desk(config) as desk, Crew() as crew:
        inbox = Inbox(desk)

        def reconfigure(config: Config) -> None:
            desk.sink.reconfigure(config)
            _deal_cameras(crew, config)

        _deal_cameras(crew, config)
        while not (controls.stopping or controls.all_played):
            if inbox.is_full:
                time.sleep(POLL_S)  # the workers' sockets fill up, and then they wait too
            else:
                for _, note in crew.poll(POLL_S):
                    controls.hear(note)
                    inbox.add(note.reports if isinstance(note, Reported) else [])
            inbox.store()
            desk.tick(lambda: inbox.health(len(crew.alive)))
            controls.reload_if_asked(reconfigure)
        for note in crew.stop():
            inbox.add(note.reports if isinstance(note, Reported) else [])
        inbox.store_the_last()
    controls.raise_if_a_file_failed()


def _deal_cameras(crew: Crew, config: Config) -> None:
    """Cameras stay with the worker that has them; new ones go to whichever has fewest."""
    models = frozenset(camera.settings.model for camera in config.cameras.values())
    while len(crew.workers) < min(config.workers, len(config.cameras)):
        crew.hire(Role(name="cameras", models=models))
    undealt = dict(config.cameras)
    hands: list[list[Camera]] = [
        [undealt.pop(old.name) for old in worker.watching.cameras if old.name in undealt]
        for worker in crew.workers
    ]
    for camera in undealt.values():
        min(hands, key=len).append(camera)
    for worker, hand in zip(crew.workers, hands, strict=True):
        worker.tell(Watch.of(hand))


class Inbox:
    """Reports that are not yet stored. There are none for long, unless the disk is full."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._waiting: deque[tuple[float, Report]] = deque()  # each with its time of arrival
        self._is_stuck = False

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= MAX_BACKLOG

    def add(self, reports: list[Report]) -> None:
        if self._is_stuck:
            reports = [replace(report, preview=None) for report in reports if report.appearances]
        self._waiting += [(time.monotonic(), report) for report in reports]
        if reports and self.is_full:
            log.error(PAUSED)

    def store(self) -> None:
        while batch := [report for _, report in islice(self._waiting, BATCH)]:
            self._is_stuck = not self._desk.store(batch)
            if self._is_stuck:
                return
            for _ in batch:
                self._waiting.popleft()

    def store_the_last(self) -> None:
        if self._is_stuck:
            time.sleep(RETRY_S)
        self.store()
        if lost := sum(bool(report.appearances) for _, report in self._waiting):
            raise FacesieveError(f"{lost} reports of faces are lost, as they could not be stored")

    def health(self, workers: int) -> Health:
        age_s = time.monotonic() - self._waiting[0][0] if self._waiting else 0.0
        snapshots = (
            face.snapshot or b"" for _, report in self._waiting for face in report.appearances
        )
        return Health(
            workers={"decoder": workers, "detector": workers, "sink": 1},
            queue_depth={"looks": 0, "reports": len(self._waiting)},
            queue_bytes={"looks": 0, "reports": sum(map(len, snapshots))},
            queue_age_s={"looks": 0.0, "reports": age_s},
            paused=self.is_full,
        )
