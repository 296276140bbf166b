"""From the moment a face's first frame is sent until its `start` can be read from `watch`.

python -m benchmarks.latency [--faces 60] [--size 720p] [--redis] [--sleep]
"""

import argparse
import time
from math import ceil, inf
from statistics import median

from benchmarks.rig import SIZES, Verdict, add_cameras, runner_options, temporary_site
from tests.support.running import wait_until_searched
from tests.support.video import Scene, Visit, write_video

FPS = 25
KEYFRAME_GAP_S = 1.0
LIMIT_S = 0.7
# The gaps are uneven, so that faces arrive at every phase of the looks and of the keyframes.
FIRST_FRAMES = (5, 57, 110, 164, 220, 271)
CLIP_FRAMES = 325


def write_clip(path, size):
    lanes = [((x - 0.03, 0.5), (x + 0.03, 0.5)) for x in (0.2, 0.5, 0.8)]
    visits = [
        Visit(first / FPS, first / FPS + 1.6, size[0] // 12, *lanes[number % 3])
        for number, first in enumerate(FIRST_FRAMES)
    ]
    options = {"duration_s": CLIP_FRAMES / FPS, "fps": FPS, "keyframe_gap_s": KEYFRAME_GAP_S}
    return write_video(path, Scene(tuple(visits), size), **options)


def measure(watch, entrances, faces, width):
    """Each face's delay until a `start` in its lane. It is infinite for one that was missed."""
    seen, starts = len(watch.events(type="start")), []
    entrances.clear()
    while len(entrances) < faces + 2:  # by then the last has had four seconds
        for event in watch.events(type="start")[seen + len(starts) :]:
            x, _, face_width, _ = event["box"]
            starts.append((time.monotonic(), int(3 * (x + face_width / 2) / width)))
        time.sleep(0.01)
    return [
        min((t - came for t, at in starts if at == lane and 0 < t - came < 4), default=inf)
        for came, lane in entrances[:faces]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=60)
    parser.add_argument("--size", choices=SIZES, default="720p")
    parser.add_argument("--redis", action="store_true")
    parser.add_argument("--sleep", action="store_true", help="which may add one keyframe gap")
    arguments, verdict, entrances = parser.parse_args(), Verdict(), []

    def on_sent(number):
        if number % CLIP_FRAMES in FIRST_FRAMES:
            entrances.append((time.monotonic(), FIRST_FRAMES.index(number % CLIP_FRAMES) % 3))

    with temporary_site() as site:
        clip = write_clip(site.folder / "clip.mp4", SIZES[arguments.size])
        site.configure(cameras := add_cameras(site, clip, 1, on_sent=on_sent))
        sleep = "--sleep" if arguments.sleep else "--no-sleep"
        watch = site.serve("watch", sleep, *runner_options(site, arguments.redis))
        wait_until_searched(watch, cameras)
        delays = measure(watch, entrances, arguments.faces, SIZES[arguments.size][0])
    p95 = sorted(delays)[ceil(0.95 * len(delays)) - 1]
    verdict.check(
        p95 < LIMIT_S + arguments.sleep * KEYFRAME_GAP_S,
        f"{len(delays)} faces: median {median(delays):.2f} s, 95th percentile {p95:.2f} s, "
        f"longest {max(delays):.2f} s",
    )
    verdict.exit()


if __name__ == "__main__":
    main()
