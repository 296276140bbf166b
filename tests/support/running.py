"""The `facesieve` command as a process, seen from outside: its output, metrics and workers."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from pipeline.sink import queries
from pipeline.sink.store import Store
from pipeline.synthetic import Scene, Visit
from tests.support.servers import free_port, wait_for

PASSERS_PERIOD_S = 6


def passers(size=(320, 240), duration_s=PASSERS_PERIOD_S, **scene):
    """A scene in which someone is always walking, for 2 s each, in one of three places in turn."""
    # They all have one face, so each must begin further from the last than anyone could step.
    places = (0.18, 0.28), (0.5, 0.72), (0.82, 0.28)
    lanes = [((x - 0.05, y - 0.02), (x + 0.05, y + 0.02)) for x, y in places]
    visits = [
        Visit(start_s, start_s + 2, size[0] // 7, *lanes[number % 3])
        for number, start_s in enumerate(range(0, duration_s, 2))
    ]
    return Scene(tuple(visits), size, **scene)


class Running:
    """One command. It can be started again, and its output then goes on in the same files."""

    def __init__(self, arguments, files, *, port=None, env=None, prefix=()):
        self.command = [*prefix, sys.executable, "-m", "pipeline", *map(str, arguments)]
        self.port, self.env = port, os.environ | (env or {})
        self._stdout, self._stderr = files.with_suffix(".out"), files.with_suffix(".log")
        self.start()

    def start(self):
        with self._stdout.open("ab") as stdout, self._stderr.open("ab") as stderr:
            self.process = psutil.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=self.env
            )

    @property
    def log(self):
        return self._stderr.read_text()

    def events(self, **wanted):
        *lines, _unfinished = self._stdout.read_text().split("\n")
        return [event for event in map(json.loads, lines) if wanted.items() <= event.items()]

    def get(self, path):
        """A page's text, which is empty while nothing listens."""
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}{path}", verify=False, timeout=10).text
        except httpx.TransportError:
            return ""

    def metrics(self):
        return Metrics(self.get("/metrics"))

    def until(self, condition, timeout_s=90):
        """Like `wait_for`, but it gives up if the command ends, and then shows the log."""
        try:
            wait_for(lambda: self.process.poll() is not None or condition(), timeout_s, 0.2)
        except TimeoutError:
            raise AssertionError(f"still waiting after {timeout_s} s:\n{self.log}") from None
        assert self.process.poll() is None, f"it ended:\n{self.log}"

    def workers(self, role=None):
        found = []
        with suppress(psutil.NoSuchProcess):
            for child in self.process.children():
                with suppress(psutil.NoSuchProcess):
                    if (words := child.cmdline()) and role in (None, words[-1]):
                        found.append(child)
        return found

    def processes(self):
        return [self.process, *self.workers()]

    def stop(self, number=signal.SIGTERM):
        """Its exit status."""
        self.process.send_signal(number)
        return self.process.wait(60)

    def kill(self):
        if self.process.poll() is None:
            send(self.processes(), signal.SIGKILL)
            self.process.wait()


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Metrics:
    def __init__(self, text):
        families = text_string_to_metric_families(text)
        self._samples = [sample for family in families for sample in family.samples]

    def by(self, label, name, **labels):
        """The metric `facesieve_NAME`, summed for each value of one label."""
        sums = Counter()
        for sample in self._samples:
            if sample.name == f"facesieve_{name}" and labels.items() <= sample.labels.items():
                sums[sample.labels.get(label)] += sample.value
        return sums

    def total(self, name, **labels):
        return self.by(None, name, **labels)[None]


class Site(ExitStack):
    """A folder with a config and a store, and the commands run there. Leaving it kills them."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)
        self.out, self.config = self.folder / "out", self.folder / "facesieve.toml"
        self._numbers = count()

    def configure(self, cameras, extra=""):
        """`cameras` maps names to URLs."""
        tables = (
            f"[cameras.{name}]\nurl = {json.dumps(str(url))}" for name, url in cameras.items()
        )
        self.config.write_text("\n".join([extra, *tables]))

    def run(self, *arguments, **options):
        running = Running(
            arguments, self.folder / f"{arguments[0]}-{next(self._numbers)}", **options
        )
        self.callback(running.kill)
        return running

    def serve(self, *arguments, **options):
        """Run a command that has a sink, with this site's config and store."""
        port = free_port()
        own = ("--config", self.config, "--out", self.out, "--listen", f"127.0.0.1:{port}")
        return self.run(*arguments, *own, port=port, **options)

    def stored(self):
        with Store(self.out, create=False) as store:
            return list(queries.find(store, queries.Filter()))

    def unpaired(self, events):
        """Ids that lack exactly one `start`, one `end` and one stored, ended appearance."""
        tallies = [Counter(e["id"] for e in events if e["type"] == t) for t in ("start", "end")]
        tallies.append(Counter(record.id for record in self.stored() if record.ended))
        ids = {event["id"] for event in events} | {record.id for record in self.stored()}
        return sorted(id for id in ids if any(tally[id] != 1 for tally in tallies))


def wait_until_searched(sink, cameras, timeout_s=90):
    """The seconds until every camera has had a frame searched that arrived after this call."""
    began, fresh_at = time.time(), {}

    def all_searched():
        metrics = sink.metrics()
        arrived = metrics.by("source", "source_last_frame_timestamp_seconds")
        searched = metrics.by("source", "frames_searched_total")
        for name in cameras:
            if arrived[name] > began:
                fresh_at.setdefault(name, searched[name])
        return all(searched[name] > fresh_at.get(name, float("inf")) for name in cameras)

    sink.until(all_searched, timeout_s)
    return time.time() - began
