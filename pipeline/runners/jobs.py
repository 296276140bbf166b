"""A thread for each source that a worker has."""

import logging
import threading
from collections.abc import Callable

from detector.errors import FacesieveError, UsageError
from pipeline.runners.notes import Played, Refused
from pipeline.runners.processes.parent import Parent

CAMERA_STUCK_S = 30  # a feed gives a look every second, whatever its camera does
RETRY_CRASHED_S = 2
RETRY_REFUSED_S = 60

log = logging.getLogger(__name__)


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread


def keep_watching(
    camera: str, watch: Callable[[], None], stop: threading.Event, parent: Parent
) -> None:
    """Call `watch` until it returns or `stop` is set. No camera's failure reaches another."""
    while not stop.is_set():
        try:
            watch()
        except UsageError as error:
            parent.tell(Refused(f"{camera}: {error}"))
            stop.wait(RETRY_REFUSED_S)
        except FacesieveError as error:  # only a file fails for good
            parent.tell(Played(camera, str(error)))
            return
        except Exception:
            log.exception("%s failed, and starts again", camera)
            stop.wait(RETRY_CRASHED_S)
        else:
            return
