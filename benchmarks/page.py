"""How long the page takes in Chromium to show its list and timeline, on a large store.

python -m benchmarks.page [--appearances 1000000] [--out DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.events import DAY_S, LATE, fill
from pipeline.sink import queries
from pipeline.sink.store import Store
from pipeline.web import serving
from tests.support.browser import chromium

FILTERS: dict[str, dict[str, object]] = {
    "no filter": {},
    "one camera": {"source": "camera 7"},
    "a common zone": {"zone": "porch"},
    "a rare zone": {"zone": "vault"},
    "one day": {"since": LATE, "until": LATE + DAY_S},
}
# The list, then the timeline.
PARTS = [f"() => document.querySelector('{part}')" for part in (".appearance", "#bars button")]


def measure(out: Path) -> None:
    print("| Filter | List, s | Timeline, s | Server's CPU, s |\n|---|---|---|---|")
    with serving("127.0.0.1:0", None, out) as url, chromium() as browser:
        page = browser.new_page()
        for name, filter in FILTERS.items():
            began, cpu_before, waits = time.perf_counter(), time.process_time(), []
            page.goto(f"{url}?{urlencode(filter)}")
            for part in PARTS:
                page.wait_for_function(part)
                waits.append(f"{time.perf_counter() - began:.2f}")
            print(f"| {name} | {' | '.join(waits)} | {time.process_time() - cpu_before:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--appearances", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, help="keep the store here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Store(arguments.out or Path(scratch)) as store:
        if not queries.sources(store):
            fill(store, arguments.appearances)
        measure(store.out)


if __name__ == "__main__":
    main()
