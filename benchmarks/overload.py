"""Four times the cameras that the machine keeps up with.

    python -m benchmarks.overload [--seconds 60] [--size 1080p] [--redis] [--capacity N]

Without `--capacity`, it is taken as every core's time over one camera's cost, which is more than
the machine really keeps up with.
"""

import argparse
import math
import time
from statistics import mean

from benchmarks import rig
from benchmarks.cameras import start_watch, trial, write_clip
from pipeline.config.model import usable_cores

SAMPLES = 12
WARM_UP_S = 150  # each decoder's buffers fill slowly, at so few frames a second


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--size", choices=rig.SIZES, default="1080p")
    parser.add_argument(
        "--clip", help="real footage, with no B-frames, in place of a made-up scene"
    )
    parser.add_argument("--redis", action="store_true")
    parser.add_argument("--capacity", type=int, help="as benchmarks.cameras found it")
    arguments, verdict = parser.parse_args(), rig.Verdict()
    with rig.temporary_site() as site:
        clip = arguments.clip or write_clip(site, "busy", rig.SIZES[arguments.size])
        capacity = arguments.capacity or math.ceil(
            usable_cores() * 3 / trial(site.folder, clip, 3, arguments.redis, 10).cores
        )
        print(f"{4 * capacity} cameras, where {capacity} would fill the machine", flush=True)
        watch, _ = start_watch(site, clip, 4 * capacity, arguments.redis)
        time.sleep(WARM_UP_S)
        scrapes, memory_mb = [watch.metrics()], []
        for _ in range(SAMPLES):
            time.sleep(arguments.seconds / SAMPLES)
            scrapes.append(watch.metrics())
            memory_mb.append(rig.pss_mb(watch.processes()))
        judge(scrapes, memory_mb, verdict)
        began = time.monotonic()
        status, took_s = watch.stop(), time.monotonic() - began
        verdict.check(
            status == 0 and took_s < 5, f"SIGTERM: exit status {status} in {took_s:.1f} s"
        )
    verdict.exit()


def judge(scrapes, memory_mb, verdict):
    before, after = scrapes[0], scrapes[-1]
    in_time = rig.share_of_looks_within(2, before, after)
    verdict.check(
        in_time >= 0.99, f"{in_time:.2%} of looks were reported within 2 s of their frame"
    )
    print("MB:", *(round(each) for each in memory_mb))
    first, last = mean(memory_mb[: SAMPLES // 3]), mean(memory_mb[-SAMPLES // 3 :])
    verdict.check(last < 1.05 * first, f"memory went from {first:.0f} MB to {last:.0f} MB")
    searched = rig.rise("frames_searched_total", before, after).values()
    verdict.check(
        min(searched) >= mean(searched) / 2 > 0,
        f"frames searched a camera: {min(searched):.0f} to {max(searched):.0f}, "
        f"{mean(searched):.0f} on average",
    )
    saying_so = sum(scrape.total("overloaded") for scrape in scrapes)
    verdict.check(
        saying_so == len(scrapes), f"{saying_so:.0f} of {len(scrapes)} scrapes say overloaded"
    )


if __name__ == "__main__":
    main()
