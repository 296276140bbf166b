"""A thread for each source that a worker has."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from detector.errors import FacesieveError, UsageError
from pipeline.config import Camera
from pipeline.messages import Settings
from pipeline.runners.notes import Played, Refused, Role
from pipeline.runners.processes.parent import Parent

CAMERA_STUCK_S = 30  # a feed gives a look every second, whatever its camera does
RETRY_CRASHED_S = 2

log = logging.getLogger(__name__)


def load_models(role: Role, parent: Parent) -> None:
    """Before taking cameras, so that no look waits for a model."""
    from pipeline.detecting import warm_up

    for model in role.models:
        try:
            warm_up(Settings(model=model))
        except UsageError as error:
            parent.tell(Refused(str(error)))


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread


def keep_trying(camera: str, watch: Callable[[], None], stop: threading.Event) -> None:
    """Call `watch` until it returns or `stop` is set. No camera's failure reaches another."""
    while not stop.is_set():
        try:
            return watch()
        except Exception:
            log.exception("%s failed, and starts again", camera)
            stop.wait(RETRY_CRASHED_S)
    return None


@contextmanager
def telling_the_outcome(camera: Camera, stop: threading.Event, parent: Parent) -> Iterator[None]:
    """Tells the parent of a camera that cannot work, and of a file that has ended."""
    try:
        yield
    except UsageError as error:
        parent.tell(Refused(f"{camera.name}: {error}"))
    except FacesieveError as error:
        if not camera.is_file:
            raise
        parent.tell(Played(camera.name, str(error)))
    else:
        if not stop.is_set():
            parent.tell(Played(camera.name))
