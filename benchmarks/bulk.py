"""Recorded footage in bulk: two workers against one, kills, growth, and a second run.

    python -m benchmarks.bulk                       # every part
    python -m benchmarks.bulk workers --clip FILE   # on other footage, which has no B-frames
    python -m benchmarks.bulk kills --scale 0.25    # a quarter of the footage

Long recordings are a short clip's packets, copied end to end. `benchmarks.events` times queries.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import rig
from pipeline.sink import queries
from pipeline.sink.store import Store
from tests.support.footage import command, repeated, stored
from tests.support.running import send
from tests.support.video import Scene, Visit, write_video

HOUR_S = 3600
PERIOD_S = 11  # does not divide a segment's length, so cuts fall at every point of a visit
KILLS, FILES = 10, 10_000
LEAST_SPEED_UP, MOST_MB, SECOND_RUN_S = 1.7, 400, 5


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float  # of the largest process


class Bench:
    def __init__(self, site, arguments):
        self.site, self.scale, self.seed = site, arguments.scale, arguments.seed
        self.verdict, self._outs = rig.Verdict(), count()
        self.clip = arguments.clip or self.made_up_clip((320, 240), fps=10)
        self.scan(self.clip)  # so that no timed run compiles kernels

    def made_up_clip(self, size, fps):
        visits = (
            Visit(1, 8, size[0] // 7, (0.2, 0.4), (0.4, 0.5)),
            Visit(5, 9, size[0] // 9, (0.8, 0.6), (0.65, 0.5)),
        )
        path = self.site.folder / f"clip-{size[1]}.mp4"
        return write_video(path, Scene(visits, size), duration_s=PERIOD_S, fps=fps)

    def recording(self, name, duration_s, clip=None):
        path = self.site.folder / name
        path.parent.mkdir(exist_ok=True)
        return repeated(clip or self.clip, path, duration_s * self.scale)

    def new_out(self):
        return self.site.folder / f"out-{next(self._outs)}"

    def scan(self, path, *options, workers=1, out=None):
        out = out or self.new_out()
        return measure("scan", path, "--workers", workers, "--out", out, *options)


def start(*arguments):
    return psutil.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def measure(*arguments):
    began, cpu_before_s, peak_mb = time.perf_counter(), sum(os.times()[2:4]), 0
    with start(*arguments) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, largest_peak_mb(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        wall_s, log = time.perf_counter() - began, process.stderr.read().decode()
        assert process.wait() == 0, log
    return Cost(wall_s, sum(os.times()[2:4]) - cpu_before_s, peak_mb)


def largest_peak_mb(process):
    peaks_kb = [0]
    with suppress(psutil.Error, OSError):
        for each in (process, *process.children()):
            status = Path(f"/proc/{each.pid}/status").read_text()
            peaks_kb += map(int, re.findall(r"VmHWM:\s*(\d+)", status))
    return max(peaks_kb) * 1024 / 1e6


def count_stored(out):
    with Store(out) as store:
        return queries.count(store, queries.Filter())


def workers(bench):
    files = [bench.recording(f"folder/{number}.mp4", 600) for number in range(12)]
    for name, path, hours in (
        ("a folder", files[0].parent, 2),
        ("one file", bench.recording("hour.mp4", HOUR_S), 1),
    ):
        outs = bench.new_out(), bench.new_out()
        one, two = (bench.scan(path, workers=n, out=out) for n, out in enumerate(outs, 1))
        bench.verdict.check(
            one.wall_s >= LEAST_SPEED_UP * two.wall_s and stored(outs[0]) == stored(outs[1]),
            f"{name}, {hours * bench.scale:g} h: one worker {one.wall_s:.1f} s, two "
            f"{two.wall_s:.1f} s, {one.wall_s / two.wall_s:.2f} times as fast; results "
            f"{'equal' if stored(outs[0]) == stored(outs[1]) else 'differ'}",
        )


def kills(bench, through_redis=False):
    """Each kill comes a random time after a random mark, to the main process or to them all."""
    clip, lengths_s = bench.made_up_clip((256, 144), fps=2), (60, HOUR_S, 400, 1800)
    files = [bench.recording(f"kills/{n}.mp4", s, clip) for n, s in enumerate(lengths_s)]
    folder, chance = files[0].parent, random.Random(bench.seed)
    clean, boxes = bench.new_out(), bench.site.folder / "boxes"
    clean_s = bench.scan(folder, "--boxes", boxes, workers=2, out=clean).wall_s
    expected = stored(clean), boxes.read_bytes()
    out, killed = bench.new_out(), 0
    options = ["--boxes", boxes, *rig.runner_options(bench.site, through_redis)]
    for mark in sorted(chance.uniform(0, 0.7 * len(expected[0])) for _ in range(KILLS)):
        with start("scan", folder, "--workers", 2, "--out", out, *options) as process:
            while process.poll() is None and count_stored(out) < mark:
                time.sleep(0.1)
            time.sleep(chance.uniform(0, clean_s / KILLS))
            if process.poll() is None:
                send([process, *chance.choice([[], process.children()])], signal.SIGKILL)
                killed += 1
    before = count_stored(out)
    bench.scan(folder, *options, workers=2, out=out)
    same = (stored(out), boxes.read_bytes()) == expected
    bench.verdict.check(
        same and killed == KILLS and before > 0,
        f"{'Redis' if through_redis else 'embedded'}: "
        f"killed {killed} times, with {before} of {len(expected[0])} appearances "
        f"stored by then; appearances, snapshots and boxes {'equal' if same else 'differ'}",
    )


def kills_redis(bench):
    kills(bench, through_redis=True)


def growth(bench):
    boxes = "--boxes", bench.site.folder / "boxes"
    large = bench.made_up_clip((1920, 1080), fps=10)
    for name, clip, duration_s in (("small frames", bench.clip, 720), ("1080p", large, 120)):
        start_up = bench.scan(bench.recording("moment.mp4", 1 / bench.scale, clip), *boxes)
        short, long = (
            bench.scan(bench.recording(f"{times}.mp4", times * duration_s, clip), *boxes)
            for times in (1, 10)
        )
        ratio = (long.cpu_s - start_up.cpu_s) / (short.cpu_s - start_up.cpu_s)
        bench.verdict.check(
            ratio <= 11 and long.peak_mb <= min(1.1 * short.peak_mb, MOST_MB),
            f"{name}, {duration_s * bench.scale / 60:g} min and ten times that: "
            f"{short.wall_s:.1f} s and {long.wall_s:.1f} s "
            f"({ratio:.1f} times the CPU, start-up aside); "
            f"{short.peak_mb:.0f} MB and {long.peak_mb:.0f} MB",
        )


def second_run(bench):
    scene = Scene((Visit(0, 1, face_px=40),), size=(128, 96))
    clip = write_video(bench.site.folder / "tiny.mp4", scene, duration_s=0.6, fps=5)
    folder, out, files = bench.site.folder / "many", bench.new_out(), round(FILES * bench.scale)
    for number in range(files):
        path = folder / f"day-{number // 1000}" / f"{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(clip, path)
    first, second = (bench.scan(folder, workers=2, out=out) for _ in range(2))
    bench.verdict.check(
        second.wall_s < SECOND_RUN_S and count_stored(out) == files,
        f"{files:,} files: {first.wall_s:.1f} s at first, and {second.wall_s:.2f} s once finished",
    )


def main():
    parts = {part.__name__: part for part in (workers, kills, kills_redis, growth, second_run)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--scale", type=float, default=1, help="of the footage and the file counts")
    parser.add_argument("--clip", type=Path, help="to repeat, in place of a made-up one")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with rig.temporary_site() as site:
        bench = Bench(site, arguments)
        for name in arguments.parts or parts:
            parts[name](bench)
    bench.verdict.exit()


if __name__ == "__main__":
    main()
