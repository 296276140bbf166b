"""Whether memory, descriptors or processes grow while cameras keep dropping and coming back.

    python -m benchmarks.soak [--minutes 30] [--reconnects 200]

An embedded `watch` and a `watch --redis` run side by side, on four cameras each.
"""

import argparse
import math
import time
from statistics import median

import psutil

from benchmarks.rig import Verdict, busy_clip, runner_options, summed, temporary_site
from tests.support.rtsp import RtspServer
from tests.support.running import wait_until_searched

CAMERAS = 4
WARM_UP = 0.2  # of the run
COMPARED = 0.1  # of the run: the stretch after the warm-up, against the last


def sample(watch):
    """Memory is what the processes have to themselves: a share of libraries is not theirs."""
    processes = watch.processes()
    return {
        "MB": summed(processes, _own_bytes) / 1e6,
        "descriptors": summed(processes, psutil.Process.num_fds),
        "threads": summed(processes, psutil.Process.num_threads),
        "processes": len(watch.process.children(recursive=True)) + 1,
    }


def _own_bytes(process):
    memory = process.memory_info()
    return memory.rss - memory.shared


def judge(name, watch, samples, reconnects, verdict):
    begin, length = round(WARM_UP * len(samples)), max(1, round(COMPARED * len(samples)))
    for key in samples[0]:
        first, last = (
            median(s[key] for s in part[:length]) for part in (samples[begin:], samples[::-1])
        )
        allowed = (
            1.05 * first if key == "MB" else first + 2 * (key != "processes")
        )  # a scrape's own
        figure = f"{name}: {key} {first:.1f} after warm-up, {last:.1f} at the end"
        verdict.check(last <= allowed, f"{figure} ({last / first - 1:+.1%})")
    counted = watch.metrics().total("source_reconnects_total")
    verdict.check(counted >= reconnects, f"{name}: {counted:.0f} reconnects")
    verdict.check("replacing it" not in watch.log, f"{name}: no worker was replaced")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--reconnects", type=int, default=200)
    arguments, verdict = parser.parse_args(), Verdict()
    with temporary_site() as embedded, temporary_site() as cluster:
        server = embedded.enter_context(RtspServer(embedded.folder))
        clip = busy_clip(embedded, fps=5)
        cameras = {f"camera{number}": server.url("camera") for number in range(CAMERAS)}
        watches = {}
        for name, site in {"embedded": embedded, "redis": cluster}.items():
            site.configure(cameras)
            options = runner_options(site, name == "redis")
            watches[name] = site, site.serve("watch", "--workers", 1, *options)
        samples = {name: [] for name in watches}
        rounds, began = math.ceil(arguments.reconnects / CAMERAS) + 1, time.monotonic()
        for number in range(1, rounds + 1):
            with server.publish(clip, "camera"):  # when it ends, the server drops its readers
                for _, watch in watches.values():
                    wait_until_searched(watch, cameras)
                time.sleep(
                    max(0, began + 60 * arguments.minutes * number / rounds - time.monotonic())
                )
                for name, (_, watch) in watches.items():
                    samples[name].append(sample(watch))
            print(f"{number}/{rounds}", {name: s[-1] for name, s in samples.items()}, flush=True)
        print(f"{(time.monotonic() - began) / 60:.1f} minutes")
        for name, (site, watch) in watches.items():
            judge(name, watch, samples[name], arguments.reconnects, verdict)
            status, unpaired = watch.stop(), site.unpaired(watch.events())
            figure = f"{len(watch.events(type='start'))} starts, {len(unpaired)} unpaired"
            verdict.check(not status and not unpaired, f"{name}: {figure}, exit status {status}")
    verdict.exit()


if __name__ == "__main__":
    main()
