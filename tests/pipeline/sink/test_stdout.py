"""The sink as a process, which is killed, or whose standard output is blocked or closed."""

import os
import pty
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.support.reports import json_lines, logged, steps, stored, whole
from tests.support.servers import wait_for

# Takes each visit in two reports, always from the first, as if none had been acknowledged.
SINK = """
import sys
from pathlib import Path
from pipeline.sink import Sink, sink as module
from tests.support.reports import *
module.GOODBYE_S = 60
out, visits, camera = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
with Sink(config_for(out, camera, redis="unused://")) as sink:
    print("ready", file=sys.stderr, flush=True)
    for n in range(visits):
        sink.take([report(appearance(str(n)), camera=camera)])
        sink.take([report(visit(str(n), snapshot=b"best of %d" % n), camera=camera)])
    sys.stdin.read()
"""


def start(out, visits, stdout=subprocess.PIPE, camera="door"):
    process = subprocess.Popen(
        [sys.executable, "-c", SINK, out, str(visits), camera],
        cwd=Path(__file__).parents[3],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.PIPE,
    )
    assert process.stderr.readline() == b"ready\n"
    return process


def print_the_rest(out, visits, lines, camera="door"):
    """Runs a sink until the last visit's end is among the lines."""
    with start(out, visits, camera=camera) as process:
        while steps(json_lines(b"".join(lines[-1:]))) != [(str(visits - 1), "end")]:
            lines.append(process.stdout.readline())
        assert process.communicate()[0] == b""
    return steps(json_lines(b"".join(lines)))


def test_killed_at_any_moment_it_stores_each_event_once_and_prints_none_twice(tmp_path):
    chance, lines, kills = random.Random(1), [], 6
    for run in range(kills):
        with start(tmp_path, 10 * (run + 1)) as process:
            lines += [process.stdout.readline() for _ in range(3)]
            time.sleep(chance.random() / 200)
            process.kill()
            lines += process.stdout.readlines()
        assert set(steps(json_lines(b"".join(lines)))) <= set(logged(tmp_path))
    printed, expected = print_the_rest(tmp_path, 70, lines), whole(*map(str, range(70)))
    assert logged(tmp_path) == expected
    assert printed == [step for step in expected if step in printed]
    assert len(printed) >= len(expected) - kills  # each kill can fall between two system calls
    pictures = {path.read_text() for path in (tmp_path / "snapshots").rglob("*") if path.is_file()}
    assert pictures == {f"best of {n}" for n in range(70)}


def test_a_blocked_reader_holds_nothing_up_and_the_next_run_prints_the_rest(tmp_path):
    with start(tmp_path, 100, camera="x" * 1000) as process:  # more than a pipe holds
        wait_for(lambda: len(logged(tmp_path)) == 200)
        process.stdin.close()
        assert process.wait(60) == 0
        lines = process.stdout.readlines()
    assert 0 < len(lines) < 200
    assert print_the_rest(tmp_path, 100, lines, "x" * 1000) == whole(*map(str, range(100)))


def test_a_closed_reader_is_mentioned_once_and_storing_goes_on(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with start(tmp_path, 5, stdout=writing) as process:
        os.close(writing)
        errors = process.communicate()[1]
    assert (process.returncode, len(stored(tmp_path))) == (0, 5)
    assert errors == b"standard output: Broken pipe; events are still stored\n"


def test_a_file_that_cannot_grow_gets_every_line_once_it_can(tmp_path):
    room, file = 2**30, tmp_path / "events.jsonl"
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    with file.open("w+b") as output:
        output.seek(room - 300)  # the file is sparse, and ends within the second line
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, hard))
        try:
            process = start(tmp_path / "out", 3, stdout=output)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        with process:
            assert b"File too large" in process.stderr.readline()
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (soft, hard))
            wait_for(lambda: os.pread(output.fileno(), 9999, room - 300).count(b"\n") == 6)
        assert steps(json_lines(os.pread(output.fileno(), 9999, room - 300))) == whole(*"012")


def test_a_terminal_gets_text_that_it_will_not_obey(tmp_path):
    screen, terminal = pty.openpty()
    with (
        start(tmp_path, 1, stdout=terminal, camera="\x1b[2Jdoor") as process,
        os.fdopen(screen) as text,
    ):
        line = text.readline()
        process.communicate()
    os.close(terminal)
    assert line.split()[2:] == ["start", r"\x1b[2Jdoor", "score", "0.90", "0"]
