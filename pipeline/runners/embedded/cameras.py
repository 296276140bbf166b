"""A worker process that decodes and searches several cameras, each in a thread of its own."""

import threading

from pipeline.config import Camera
from pipeline.decoding.camera import CameraFeed
from pipeline.runners.jobs import (
    CAMERA_STUCK_S,
    keep_trying,
    load_models,
    start_thread,
    telling_the_outcome,
)
from pipeline.runners.notes import Reported, Role, Watch
from pipeline.runners.processes.parent import Parent
from pipeline.runners.searching import TurnTakingDetector
from pipeline.runners.watchdog import each_watched


def work(role: Role, parent: Parent) -> None:
    load_models(role, parent)
    parent.ask_for_grace()
    running: list[CameraThread] = []
    for order in iter(parent.orders.get, None):
        if isinstance(order, Watch):
            wanted = order.cameras
            _stop([thread for thread in running if thread.camera not in wanted])
            running = [thread for thread in running if thread.camera in wanted]
            kept = [thread.camera for thread in running]
            running += [CameraThread(new, parent) for new in wanted if new not in kept]
    _stop(running)


class CameraThread:
    def __init__(self, camera: Camera, parent: Parent) -> None:
        self.camera, self._parent = camera, parent
        self.stop = threading.Event()
        self.thread = start_thread(
            camera.name, lambda: keep_trying(camera.name, self._watch, self.stop)
        )

    def _watch(self) -> None:
        with telling_the_outcome(self.camera, self.stop, self._parent):
            self._search()

    def _search(self) -> None:
        feed, detector = CameraFeed(self.camera), TurnTakingDetector(self.camera.source)
        # No look ever waits for the detector here, so the feed alone judges whether it is behind.
        looks = feed.looks(self.stop, busy=lambda: False)
        try:
            for look in each_watched(looks, CAMERA_STUCK_S):
                self._parent.tell(Reported([detector.take(look)]))
                if detector.needs_whole:
                    feed.request_whole()
        finally:
            self._parent.tell(Reported([detector.close()]))


def _stop(threads: list[CameraThread]) -> None:
    for each in threads:
        each.stop.set()
    for each in threads:
        each.thread.join()
