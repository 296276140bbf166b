"""What the sink spends on a report with no news, on an appearance, and on doing nothing.

python -m benchmarks.events_sink [--cameras 100] > /dev/null
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pipeline.messages import DetectorCounts
from pipeline.sink import Sink
from tests.support.reports import HEALTH, appearance, config_for, report, visit

SEARCH = DetectorCounts(searched=True, windows=dict.fromkeys("abcd", (9, 1)), seconds=0.002)


def show(name: str, count: int, work: Callable[[int], object]) -> None:
    began, cpu = time.perf_counter(), time.process_time()
    for n in range(count):
        work(n)
    wall_us, cpu_us = (
        s / count * 1e6 for s in (time.perf_counter() - began, time.process_time() - cpu)
    )
    print(f"| {name} | {wall_us:,.0f} | {cpu_us:,.0f} |", file=sys.stderr)


def measure(out: Path, cameras: list[str]) -> None:
    quiet = [report(camera=cameras[n % len(cameras)], detector=SEARCH) for n in range(20_000)]

    def pass_by(n: int) -> None:
        for one in appearance(str(n), snapshot=bytes(8000)), visit(str(n), snapshot=bytes(9000)):
            sink.take([report(one, camera=cameras[0])])

    print("| Work | Microseconds | CPU microseconds |\n|---|---|---|", file=sys.stderr)
    with Sink(config_for(out, *cameras)) as sink:
        show("a report with no news", len(quiet), lambda n: sink.take(quiet[n : n + 1]))
        show("a second's housekeeping", 1000, lambda _: sink.tick(HEALTH))
        show("an appearance: two commits, two pictures", 200, pass_by)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cameras", type=int, default=100)
    with tempfile.TemporaryDirectory() as out:
        measure(Path(out), [f"camera {n}" for n in range(parser.parse_args().cameras)])


if __name__ == "__main__":
    main()
