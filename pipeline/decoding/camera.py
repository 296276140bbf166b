"""A camera as an endless series of looks."""

import threading
from collections.abc import Callable, Iterator

from pipeline.config import Camera
from pipeline.messages import Look


class CameraFeed:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera

    def looks(self, stop: threading.Event, busy: Callable[[], bool]) -> Iterator[Look]:
        """Looks until `stop` is set, at least one a second; a file ends with an `ending`."""
        raise NotImplementedError

    def request_whole(self) -> None:
        """Make the next patch a whole one. Any thread may call this."""
        raise NotImplementedError
