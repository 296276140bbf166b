import json
import random
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import psutil
import pytest

from pipeline.bulk import scanning
from pipeline.bulk.ledger import Ledger
from pipeline.runners import run_segments
from tests.support.footage import command, facesieve, json_lines, repeated, stored
from tests.support.running import Metrics
from tests.support.servers import free_port, wait_for
from tests.support.video import Scene, Visit, write_video

LONG_S, PERIOD_S = 770, 11  # five segments, most of them cut during a visit


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_results_and_a_stop_at_any_write_give_a_clean_scan(
    video, scan, monkeypatch, seed
):
    shutil.copy(video, "nvr/b.mp4")
    clean = scan("nvr", "--out", "clean", "--boxes", "clean.jsonl")
    chance, writes, save, results = random.Random(seed), count(), Ledger.save, {}

    def shuffled(sources, **options):
        sources = list(sources)
        for source in chance.sample(sources, len(sources)):
            if source.id_seed not in results:
                [results[source.id_seed]] = run_segments([source], **options)
            yield results[source.id_seed]

    def save_then_stop(ledger, entry):
        save(ledger, entry)
        if next(writes) == 0 or chance.random() < 0.25:
            raise KeyboardInterrupt

    monkeypatch.setattr(scanning, "run_segments", shuffled)
    monkeypatch.setattr(Ledger, "save", save_then_stop)
    runs = [scan("nvr", "--boxes", "boxes.jsonl")]
    while runs[-1].status == 130:
        assert "Run the same command again" in runs[-1].log
        runs.append(scan("nvr", "--boxes", "boxes.jsonl"))
    assert len(runs) > 1
    assert [event for run in runs for event in run.events] == clean.events
    assert stored("facesieve-out") == stored("clean")
    assert Path("boxes.jsonl").read_text() == Path("clean.jsonl").read_text()


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A folder with a long file in it, and the results of a clean scan."""
    folder = tmp_path_factory.mktemp("long")
    scene = Scene((Visit(1, 7, 40, (0.3, 0.5), (0.7, 0.5)),), size=(128, 96))
    clip = write_video(folder / "clip.mp4", scene, duration_s=PERIOD_S, fps=1)
    repeated(clip, folder / "long.mp4", LONG_S)
    options = ["--workers", 1, "--out", "clean", "--boxes", "clean.jsonl"]
    events = json_lines(facesieve("scan", "long.mp4", *options, cwd=folder).stdout)
    assert len(events) == 2 * LONG_S // PERIOD_S
    return folder


@contextmanager
def stalled(*arguments, cwd):
    """A scan that has given an event, and cannot finish because nobody reads the rest."""
    with psutil.Popen(
        command("scan", *arguments), cwd=cwd, stdout=subprocess.PIPE, pipesize=4096, bufsize=0
    ) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            if process.poll() is None:
                process.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("runner", ["embedded", "redis"])
def test_a_killed_scan_goes_on_inside_the_file(long, runner, request):
    options = ["--out", runner, "--boxes", f"{runner}.jsonl"]
    if runner == "redis":
        options += ["--redis", request.getfixturevalue("redis_url")]
    firsts = []
    for width, number, status in ((1, signal.SIGTERM, 130), (2, signal.SIGKILL, -signal.SIGKILL)):
        with stalled("long.mp4", "--workers", width, *options, cwd=long) as (process, event):
            workers = process.children()
            process.send_signal(number)
            assert process.wait(60) == status
        wait_for(lambda workers=workers: not any(map(is_alive, workers)))
        firsts.append(event["offset"])
    last = facesieve("scan", "long.mp4", "--workers", 2, *options, cwd=long)
    assert last.returncode == 0, last.stderr
    assert firsts[0] < 180 - PERIOD_S < firsts[1]
    assert stored(long / runner) == stored(long / "clean")
    assert (long / f"{runner}.jsonl").read_text() == (long / "clean.jsonl").read_text()


def test_progress_is_served_as_metrics(long):
    listen = f"127.0.0.1:{free_port()}"
    with stalled("long.mp4", "--workers", 1, "--out", "served", "--listen", listen, cwd=long):
        metrics = Metrics(httpx.get(f"http://{listen}/metrics", timeout=60).text)
    assert metrics.total("scan_files", state="waiting") == 1
    assert metrics.total("scan_footage_seconds") == pytest.approx(LONG_S)
    assert 0 < metrics.total("scan_done_seconds") < LONG_S
    assert metrics.total("frames_total", source="files") >= 180
    assert metrics.total("events_total", source="files", type="end") > 0
