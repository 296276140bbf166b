"""The log on standard error, with every URL cut down to its host."""

import logging
import sys
import threading

from pipeline.secrets import redact

log = logging.getLogger(__name__)


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging() -> None:
    """Call once in each process. Crashes are logged too, since PyAV's errors hold the URL."""
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for package in ("detector", "pipeline"):
        logging.getLogger(package).setLevel(logging.INFO)
    sys.excepthook = lambda _kind, error, _trace: log.critical("crashed", exc_info=error)
    threading.excepthook = lambda crash: log.critical("a thread crashed", exc_info=crash.exc_value)
