"""What the benchmarks of cameras and clusters share: real servers, sampling, and a verdict."""

import sys
import tempfile
from contextlib import contextmanager, suppress

import psutil

from tests.support.rtsp import RtspServer
from tests.support.running import PASSERS_PERIOD_S, Site, passers
from tests.support.servers import Redis
from tests.support.video import write_video

SIZES = {"240p": (320, 240), "360p": (640, 360), "720p": (1280, 720), "1080p": (1920, 1080)}


@contextmanager
def temporary_site():
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        yield site


def busy_clip(site, size=SIZES["240p"], fps=15, **scene):
    path, scene = site.folder / f"busy-{size[1]}.mp4", passers(size, **scene)
    return write_video(path, scene, duration_s=PASSERS_PERIOD_S, fps=fps)


def add_cameras(site, clip, count, **publishing):
    """Names and URLs of cameras that all show `clip`, each over an RTSP connection of its own."""
    server = site.enter_context(RtspServer(site.folder))
    site.enter_context(server.publish(clip, "camera", **publishing))
    return {f"camera{number}": server.url("camera") for number in range(count)}


def runner_options(site, through_redis):
    return ["--redis", site.enter_context(Redis(site.folder)).url] if through_redis else []


def summed(processes, measure):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += measure(process)
    return total


def pss_mb(processes):
    return summed(processes, lambda process: process.memory_full_info().pss) / 1e6


def cpu_s(processes):
    return summed(processes, lambda process: sum(process.cpu_times()[:2]))


def share_of_looks_within(limit_s, before, after):
    """Of the looks between two scrapes, the share whose report reached the sink in that time."""
    first, last = (metrics.by("le", "look_delay_seconds_bucket") for metrics in (before, after))
    counts = {float(bound): last[bound] - first[bound] for bound in last}
    return counts[max(b for b in counts if b <= limit_s)] / max(1, counts[float("inf")])


def rise(name, before, after, **labels):
    """How much each camera's counter rose between two scrapes."""
    first, last = (metrics.by("source", name, **labels) for metrics in (before, after))
    return {source: last[source] - first[source] for source in last if source != "files"}


class Verdict:
    def __init__(self):
        self.failures = []

    def check(self, holds, figure):
        print(f"{'ok  ' if holds else 'FAIL'}  {figure}", flush=True)
        if not holds:
            self.failures.append(figure)

    def exit(self):
        print("FAILED" if self.failures else "PASSED")
        sys.exit(bool(self.failures))
