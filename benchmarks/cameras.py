"""How many real RTSP cameras this machine keeps up with, and what each one costs.

    python -m benchmarks.cameras [--scene busy|quiet | --clip FILE] [--size 1080p] [--redis]
    python -m benchmarks.cameras --size 720p --cameras 16      # one count only, as for memory

It measures a few cameras, works out from their cost how many should fit, and runs that many,
then fewer until they do. The RTSP server shares the machine, so the count is on the low side.
"""

import argparse
import time
from dataclasses import dataclass

import psutil
import redis

from benchmarks import rig
from pipeline.config.model import usable_cores
from tests.support.running import Site
from tests.support.servers import Redis
from tests.support.video import Scene, write_video

FPS = 25
NOISE = 2.0
SETTLE_S = 15  # a quiet camera learns its idle level before it sleeps
MEMORY_MB = 1500  # for sixteen 720p cameras


@dataclass
class Trial:
    cameras: int
    keeps_up: bool
    cores: float
    pss_mb: float


def write_clip(site, scene, size):
    if scene == "busy":
        return rig.busy_clip(site, size, FPS, noise=NOISE, clock=True)
    empty = Scene((), size, noise=NOISE, clock=True)
    return write_video(site.folder / "quiet.mp4", empty, duration_s=6, fps=FPS)


def start_watch(site, clip, count, through_redis):
    site.configure(rig.add_cameras(site, clip, count))
    server = site.enter_context(Redis(site.folder)) if through_redis else None
    watch = site.serve("watch", *(["--redis", server.url] if server else []))
    watch.until(lambda: watch.metrics().total("source_up") == count, timeout_s=300)
    return watch, server


def trial(folder, clip, count, through_redis, seconds):
    (folder := folder / f"{count}-cameras").mkdir()
    with Site(folder) as site:
        watch, server = start_watch(site, clip, count, through_redis)
        time.sleep(SETTLE_S)
        before, first = watch.metrics(), _counters(watch, server)
        time.sleep(seconds)
        last, after = _counters(watch, server), watch.metrics()
        pss_mb = rig.pss_mb(
            [*watch.processes(), *([psutil.Process(server.process.pid)] if server else [])]
        )
    rates = {key: (last[key] - first[key]) / (last["s"] - first["s"]) for key in last}
    looks = (
        after.total("look_delay_seconds_count") - before.total("look_delay_seconds_count")
    ) / seconds
    dropped = sum(rig.rise("looks_dropped_total", before, after, reason="overload").values())
    in_time = rig.share_of_looks_within(1, before, after)
    keeps_up = dropped <= 0.01 * looks * seconds and in_time >= 0.99
    cores = rates["workers"] + rates["sink"] + rates.get("redis", 0)
    print(
        f"{count} cameras: {'keeps up' if keeps_up else 'falls behind'}; {dropped:.0f} dropped, "
        f"{in_time:.1%} of looks reported within 1 s; {cores:.2f} cores; {pss_mb:.0f} MB PSS\n"
        f"  a camera: {1000 * cores / count:.1f} ms of CPU and {looks / count:.1f} reports a "
        f"second; the sink: {1000 * rates['sink'] / looks:.2f} ms a report",
        flush=True,
    )
    if server:
        print(
            f"  Redis, a camera a second: {rates['in'] / count / 1e3:.0f} kB in, "
            f"{rates['out'] / count / 1e3:.0f} kB out, {rates['commands'] / count:.0f} commands, "
            f"{1000 * rates['redis'] / count:.2f} ms of CPU"
        )
    return Trial(count, keeps_up, cores, pss_mb)


def _counters(watch, server):
    counters = {"s": time.monotonic(), "workers": rig.cpu_s(watch.workers())}
    counters["sink"] = rig.cpu_s([watch.process])
    if server:
        with redis.Redis.from_url(server.url) as client:
            info = client.info()
        counters["redis"] = info["used_cpu_sys"] + info["used_cpu_user"]
        counters["in"], counters["out"] = (
            info["total_net_input_bytes"],
            info["total_net_output_bytes"],
        )
        counters["commands"] = info["total_commands_processed"]  # those inside scripts too
    return counters


def find_capacity(run):
    few = run(4)
    count = max(5, int(0.85 * usable_cores() * few.cameras / few.cores))
    while count > few.cameras:
        if (result := run(count)).keeps_up:
            return result
        count = int(0.8 * count)
    return few


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", choices=("busy", "quiet"), default="busy")
    parser.add_argument(
        "--clip", help="real footage, with no B-frames, in place of a made-up scene"
    )
    parser.add_argument("--size", choices=rig.SIZES, default="1080p")
    parser.add_argument("--redis", action="store_true")
    parser.add_argument("--cameras", type=int, help="try only this many")
    parser.add_argument("--seconds", type=float, default=20, help="measured, for each count")
    arguments, verdict = parser.parse_args(), rig.Verdict()
    with rig.temporary_site() as site:
        clip = arguments.clip or write_clip(site, arguments.scene, rig.SIZES[arguments.size])

        def run(count):
            return trial(site.folder, clip, count, arguments.redis, arguments.seconds)

        result = run(arguments.cameras) if arguments.cameras else find_capacity(run)
    verdict.check(result.keeps_up, f"{usable_cores()} cores keep up with {result.cameras} cameras")
    if (result.cameras, arguments.size, arguments.clip) == (16, "720p", None):
        verdict.check(result.pss_mb < MEMORY_MB, f"they take {result.pss_mb:.0f} MB")
    verdict.exit()


if __name__ == "__main__":
    main()
