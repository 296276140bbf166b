"""`from pipeline import scan`."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from detector.errors import FacesieveError
from pipeline.bulk.clock import Clock
from pipeline.bulk.scanning import open_scan
from pipeline.bulk.walking import AnyPath
from pipeline.config import load
from pipeline.sink.events import Event


class ScanIncomplete(FacesieveError):
    """Some files were partial or failed. Every event that could be found has been given."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems  # what went wrong, by source

    def __str__(self) -> str:
        (source, problem), *others = self.problems.items()
        return f"{source}: {problem}" + (f" (and {len(others)} more)" if others else "")


def scan(
    *paths: AnyPath,
    out: AnyPath | None = None,
    config: AnyPath | None = None,
    start: str | datetime | None = None,
    timezone: str | None = None,
    replace: bool = False,
    **options: Any,
) -> Generator[Event, None, None]:
    """The `start` and `end` of each appearance in video files, and in folders of them.

    Without `out` nothing is kept. With it, results are stored and the scan resumes, as it does
    for `facesieve scan`. `options` are that command's: `workers`, `redis`, `model`, `min_face`,
    `threshold` and so on.
    """
    clock = Clock.parse(start, timezone)
    with ExitStack() as stack:
        if out is None:
            out, options["snapshots"] = stack.enter_context(TemporaryDirectory()), False
        file = None if config is None else Path(config)
        chosen = load(file, camera_urls=False, out=Path(out), **options)
        running = stack.enter_context(open_scan(paths, chosen, clock, replace))
        for events in stack.enter_context(closing(running.run())):
            yield from events
        if problems := running.problems():
            raise ScanIncomplete(problems)
