"""The progress of work that goes in named steps, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TaskID

from pipeline.bulk.telling import say

LINES_A_STEP = 5


@contextmanager
def showing_steps() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function of a step's name, done and total: bars on a terminal, and else lines."""
    tasks: dict[str, TaskID] = {}
    said: set[tuple[str, int]] = set()

    def as_bar(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)

    def as_line(step: str, done: int, total: int) -> None:
        if (part := (step, LINES_A_STEP * done // max(total, 1))) not in said:
            said.add(part)
            say(f"{step}: {done:,} of {total:,}")

    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), refresh_per_second=2) as bars:
            yield as_bar
    else:
        yield as_line
