"""How long `facesieve events` and the page's queries take on a large store.

python -m benchmarks.events [--appearances 1000000] [--out DIR]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pipeline.messages import Sighting
from pipeline.sink import queries
from pipeline.sink.queries import Filter
from pipeline.sink.records import Record, to_row
from pipeline.sink.store import Store
from pipeline.sink.times import iso_time

BEGAN, YEAR_S, DAY_S = 1_767_225_600, 365 * 86_400, 86_400
LATE = BEGAN + 360 * DAY_S
CAMERAS, FILES = 50, 10_000

COMMANDS = {
    "one camera, one day": [
        "--source",
        "camera 7",
        "--since",
        iso_time(LATE),
        "--until",
        iso_time(LATE + DAY_S),
    ],
    "one day": ["--since", iso_time(LATE), "--until", iso_time(LATE + DAY_S)],
    "a rare zone": ["--zone", "vault"],
    "a high score": ["--min-score", "0.9995"],
    "two cameras, a zone and a score": [
        "--source",
        "camera 7",
        "--source",
        "camera 8",
        "--zone",
        "porch",
        "--min-score",
        "0.99",
    ],
    "a folder of files, as CSV": ["--source", "exports/42", "--format", "csv"],
}
FILTERS = {
    "no filter": Filter(),
    "one camera": Filter(sources=("camera 7",)),
    "a common zone": Filter(zone="porch"),
    "a rare zone": Filter(zone="vault"),
    "one day": Filter(since=LATE, until=LATE + DAY_S),
}


def made_up(count: int) -> Iterator[Record]:
    """A year of appearances, a tenth of them from files."""
    chance = random.Random(0)
    for n in range(count):
        at, score, file = BEGAN + YEAR_S * n / count, chance.uniform(0.5, 1), n % 10 == 0
        first = Sighting(n, at - BEGAN, at, (10.0, 20.0, 40.0, 52.0), score)
        last = Sighting(n + 75, at - BEGAN + 3, at + 3, (90.0, 20.0, 40.0, 52.0), score)
        clip = n * FILES // count
        yield Record(
            id=f"{chance.getrandbits(80):020x}",
            source=f"exports/{clip // 100}/{clip}.mp4"
            if file
            else f"camera {chance.randrange(CAMERAS)}",
            file=file,
            first=first,
            last=last,
            best=last,
            zones=chance.choices(
                [(), ("porch",), ("path", "porch"), ("vault",)], [600, 300, 99, 1]
            )[0],
            moved=True,
            ended=True,
            snapshot_bytes=8000,
        )


def fill(store: Store, count: int) -> None:
    """Rows alone: queries read neither the event log nor the pictures."""
    rows = (to_row(record) | {"revision": 1, "stored": BEGAN} for record in made_up(count))
    names = [*to_row(next(made_up(1))), "revision", "stored"]
    store.db.execute("PRAGMA cache_size = -400000")
    with store.transaction() as db:
        db.executemany(
            f"INSERT INTO appearances ({', '.join(names)}) VALUES (:{', :'.join(names)})", rows
        )


def run_events(out: Path, options: list[str]) -> int:
    command = [sys.executable, "-m", "pipeline", "events", "--out", str(out), *options]
    return subprocess.run(command, check=True, capture_output=True).stdout.count(b"\n")


def load_page(out: Path, filter: Filter) -> int:
    """All that the page asks for when a filter changes."""
    with Store(out, create=False) as store:
        queries.sources(store)
        queries.zones(store)
        queries.page(store, filter)
        low, high = queries.span(store, filter) or (0, 0)
        queries.timeline(store, filter, [low + (high - low) * n / 100 for n in range(101)])
        return queries.count(store, filter)


def show(name: str, work: Callable[[], int]) -> None:
    """The best of three."""
    times = []
    for _ in range(3):
        before, began = sum(os.times()[:4]), time.perf_counter()
        matches = work()
        times.append((time.perf_counter() - began, sum(os.times()[:4]) - before))
    wall_s, cpu_s = min(times)
    print(f"| {name} | {matches:,} | {wall_s:.2f} | {cpu_s:.2f} |", flush=True)


def measure(out: Path, count: int) -> None:
    with Store(out) as store:
        if not queries.page(store, Filter(), limit=1):
            fill(store, count)
        print(f"{queries.count(store, Filter()):,} appearances\n")
    print("| Query | Matches | Seconds | CPU seconds |\n|---|---|---|---|")
    for name, options in COMMANDS.items():
        show(f"`events`: {name}", partial(run_events, out, options))
    for name, filter in FILTERS.items():
        show(f"the page: {name}", partial(load_page, out, filter))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--appearances", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, help="keep the store here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.out or Path(scratch), arguments.appearances)


if __name__ == "__main__":
    main()
