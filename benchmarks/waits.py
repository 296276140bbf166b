"""Everything else that users wait for, by the clock, with start-up included.

python -m benchmarks.waits
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.outside import FACESIEVE, print_table
from tests.support.running import passers
from tests.support.video import write_video

SIZES = (320, 240), (1280, 720), (1920, 1080), (3840, 2160)
CODECS = {"H.264": "libx264", "H.265": "libx265"}
MODELS = "default", "kurylyak", "pakazad"
CLIP_S, FPS, PICTURES = 6, 25, 2000


def timed(*command: object, tries: int = 3, **environment: str) -> str:
    """The least of several tries, each in an empty folder."""
    seconds = []
    for _ in range(tries):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            subprocess.run(
                [str(part) for part in command],
                cwd=folder,
                env=os.environ | environment,
                capture_output=True,
                check=True,
            )
            seconds.append(time.perf_counter() - began)
    return f"{min(seconds):.2f} s"


def commands(folder: Path) -> list[dict]:
    clip = write_video(folder / "second.mp4", passers(SIZES[1]), duration_s=1, fps=FPS)
    (pictures := folder / "pictures").mkdir()
    scene = passers((640, 480), noise=2)
    for number in range(PICTURES):
        cv2.imwrite(pictures / f"{number}.jpg", scene.bgr(number * CLIP_S / PICTURES))
    picture = pictures / "0.jpg"
    detect = f"import cv2, detector; detector.Detector().detect(cv2.imread({str(picture)!r}))"
    scan = f"import pipeline; list(pipeline.scan({str(clip)!r}))"
    nothing_compiled = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    waits = {
        "`--help`": timed(FACESIEVE, "--help"),
        "`scan`, 1 s of 720p": timed(FACESIEVE, "scan", clip),
        "the same, first after install": timed(
            FACESIEVE, "scan", clip, tries=1, **nothing_compiled
        ),
        "the same, from Python": timed(sys.executable, "-c", scan),
        "`detect`, one picture of 640x480": timed(FACESIEVE, "detect", picture),
        "the same picture, from Python": timed(sys.executable, "-c", detect),
        f"`detect`, {PICTURES:,} such pictures": timed(FACESIEVE, "detect", pictures),
    }
    return [{"what": what, "takes": takes} for what, takes in waits.items()]


def scans(folder: Path, size: tuple[int, int], codec: str) -> dict:
    path, scene = folder / f"{size[1]}-{codec}.mp4", passers(size, noise=2)
    write_video(path, scene, duration_s=CLIP_S, fps=FPS, codec=CODECS[codec])
    return {f"`scan`, {CLIP_S} s": f"{size[0]}x{size[1]} {codec}"} | {
        f"`{model}`": timed(FACESIEVE, "scan", path, "--model", model, tries=2) for model in MODELS
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(commands(Path(scratch)))
        print_table([scans(Path(scratch), size, codec) for size in SIZES for codec in CODECS])


if __name__ == "__main__":
    main()
