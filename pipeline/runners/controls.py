"""What steers a command that runs until it is stopped: signals, and its workers' verdicts."""

import logging
import signal
import time
from collections.abc import Callable
from typing import Self

from msgspec.structs import replace

from detector.errors import FacesieveError, UsageError
from pipeline.config import Config
from pipeline.runners.notes import Note, Played, Refused

Reload = Callable[[], Config] | None

_FIXED_AT_START = ("out", "redis", "cluster", "listen", "token", "workers")

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, config: Config, reload: Reload) -> None:
        self.config = config
        self.stop_asked: float | None = None  # on the monotonic clock
        self._reload = reload
        self._reload_wanted = self._reloaded = False
        self._played: dict[str, str | None] = {}  # each ended file's error

    def __enter__(self) -> Self:
        numbers = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._reload_wanted = True
        else:
            self.stop_asked = self.stop_asked or time.monotonic()

    @property
    def stopping(self) -> bool:
        return self.stop_asked is not None

    @property
    def all_played(self) -> bool:
        return self._played.keys() >= self.config.cameras.keys()

    def hear(self, note: Note) -> None:
        match note:
            case Refused(reason) if not self._reloaded:
                raise UsageError(reason)
            case Refused(reason):  # a mistake in a reload must not stop the other cameras
                log.error("%s", reason)
            case Played(camera, error):
                self._played[camera] = error
                if error and not self.all_played:
                    log.error("%s: %s", camera, error)

    def raise_if_a_file_failed(self) -> None:
        if failures := [f"{name}: {error}" for name, error in self._played.items() if error]:
            raise FacesieveError("; ".join(failures))

    def reload_if_asked(self, apply: Callable[[Config], None]) -> None:
        """After a SIGHUP, read the config again. If that or `apply` fails, the old one stays."""
        if not (self._reload_wanted and self._reload):
            return
        self._reload_wanted = False
        fixed = {key: getattr(self.config, key) for key in _FIXED_AT_START}
        try:
            written = self._reload()
            apply(config := replace(written, **fixed))
        except FacesieveError as error:
            log.error("Not reloaded, so nothing has changed: %s", error)
            return
        if changed := [key for key, value in fixed.items() if getattr(written, key) != value]:
            log.warning("A change of %s takes effect only after a restart", ", ".join(changed))
        self._played = {
            name: error
            for name, error in self._played.items()
            if config.cameras.get(name) == self.config.cameras[name]
        }
        self.config, self._reloaded = config, True
        log.info("Reloaded the config")
