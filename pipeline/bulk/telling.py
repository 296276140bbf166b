"""What a bulk command says on standard error: progress, and a summary."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipeline.bulk.tally import Tally
from pipeline.sink.printing import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from pipeline.bulk.scanning import Scan

BAR_AFTER_S = 1.0  # a scan that is over sooner need not wait for the bar's import
LINE_EVERY_S = 30.0  # where there is no terminal to draw a bar on
NAMES_LISTED = 5


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def complain(source: str, why: str) -> None:
    say(f"facesieve: {source}: {why}")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def length(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def progress_line(tally: Tally) -> str:
    about = "~" if tally.unplanned_bytes else ""
    parts = [f"{length(tally.done_s)} of {about}{length(tally.footage_s)}"]
    if tally.left_s is not None:
        parts += [f"{tally.speed:,.1f}x real time", f"{length(tally.left_s)} left"]
    return ", ".join([*parts, count(tally.appearances, "face")])


class Meter:
    """A bar on a terminal, and otherwise a line now and then."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._terminal = tally, sys.stderr.isatty()
        self._due_s = BAR_AFTER_S if self._terminal else LINE_EVERY_S
        self._bar: Progress | None = None

    def show(self) -> None:
        tally = self._tally
        if tally.elapsed_s < self._due_s:
            return
        if self._terminal:
            bar = self._bar = self._bar or _new_bar()
            [task], line = bar.task_ids, progress_line(tally)
            bar.update(
                task, total=tally.footage_s or None, completed=tally.done_s, description=line
            )
            bar.start()
            bar.refresh()
        else:
            self._due_s = tally.elapsed_s + LINE_EVERY_S
            say(progress_line(tally))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Takes the bar away while something else is printed."""
        self.close()
        yield
        self.show()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    bar = Progress(
        BarColumn(20),
        "{task.description}",
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("")
    return bar


def summary(scan: "Scan") -> Iterator[str]:
    """The totals, what the user may want to mend, and last each file that is not clean."""
    jobs = scan.jobs.values()
    if scan.entries():
        yield _totals(scan)
    elif not scan.problems():
        yield "There is no video here."
    if earlier := sum(job.was_finished for job in jobs):
        yield f"Skipped {count(earlier, 'finished file')}; `facesieve events` lists every face."
    if unknown := [job.file.source for job in jobs if job.state == "passed over"]:
        yield f"Passed over {count(len(unknown), 'file')} with no video: {_some(unknown)}"
    for doubt in dict.fromkeys(job.time_doubt for job in jobs if job.time_doubt):
        sources = [job.file.source for job in jobs if job.time_doubt == doubt]
        yield f"No time of recording for {_some(sources)}: {doubt}."
    if others := scan.others_with_other_settings:
        yield f"{scan.config.out} also holds {count(others, 'file')} scanned with other settings."
    for source, problem in scan.problems().items():
        yield f"facesieve: {source}: {problem}"


def _totals(scan: "Scan") -> str:
    tally, states = scan.tally, Counter(job.state for job in scan.jobs.values())
    states["failed"] += len(scan.found.unreadable)
    files = count(states["done"] + states["partial"] + states["failed"], "file")
    if flawed := [f"{states[state]:,} {state}" for state in ("partial", "failed") if states[state]]:
        files += f" ({', '.join(flawed)})"
    line = f"{count(tally.appearances, 'appearance')} in {length(tally.done_s)} of video, {files}."
    if tally.searched_s:
        line += f" It took {length(tally.elapsed_s)}, at {tally.speed:,.1f} times real time."
    return line


def _some(sources: list[str]) -> str:
    more = len(sources) - NAMES_LISTED
    return ", ".join(sources[:NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")
