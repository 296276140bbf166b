"""False appearances per hour, ours and gated YuNet's, on video with no face in it.

The video is made from the face-free pictures that training leaves out. Each is shown for half a
minute, with pans, moving patches, noise and changes of light.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.outside import clip_folders, parser, print_table, referee
from detector.images import read_bgr
from detector.training.default import held_out
from detector.training.labels import read_labelled
from tests.support.video import write_video

SIZE, FPS, SHOT_S = (640, 360), 10, 30
SHOTS_PER_CLIP = 20


class Shot:
    def __init__(self, backgrounds: list[Path], number: int) -> None:
        self.rng = rng = np.random.default_rng(number)
        back = read_bgr(backgrounds[number % len(backgrounds)])
        zoom = max(SIZE[0] / back.shape[1], SIZE[1] / back.shape[0]) * rng.uniform(1.1, 1.5)
        self.back = cv2.resize(back, None, fx=zoom, fy=zoom)
        self.pan, self.flicker = rng.uniform(0.1, 0.4) * (number % 2), rng.uniform(0, 0.4)
        self.switch_s, self.dim = rng.uniform(0, 2 * SHOT_S), rng.uniform(0.25, 0.6)
        self.noise = rng.normal(0, rng.uniform(0, 6), (SIZE[1] + 64, SIZE[0] + 64, 3)).astype("i1")
        sizes = rng.integers(50, 160, (3, 2))
        others = (read_bgr(backgrounds[i]) for i in rng.integers(len(backgrounds), size=3))
        self.patches = [cv2.resize(bgr, size) for bgr, size in zip(others, sizes, strict=True)]
        self.paces = rng.uniform(0.1, 0.6, (3, 2))

    def bgr(self, offset: float) -> np.ndarray:
        picture = _swinging_view(self.back, SIZE, self.pan * offset * np.array([1, 0.7])).copy()
        for patch, pace in zip(self.patches, self.paces, strict=True):
            _swinging_view(picture, patch.shape[1::-1], pace * (offset + 50))[:] = patch
        gain = (1 + self.flicker * np.sin(offset / 3)) * (self.dim if offset > self.switch_s else 1)
        noise = _swinging_view(self.noise, SIZE, self.rng.uniform(0, 7, 2))
        return cv2.add(cv2.convertScaleAbs(picture, alpha=gain), noise, dtype=cv2.CV_8U)


class Reel:
    """Shots end to end, from the `first` on."""

    def __init__(self, backgrounds: list[Path], first: int, count: int) -> None:
        self.shots = [Shot(backgrounds, number) for number in range(first, first + count)]

    def bgr(self, offset: float) -> np.ndarray:
        return self.shots[int(offset // SHOT_S)].bgr(offset % SHOT_S)


def _swinging_view(picture: np.ndarray, size: tuple[int, ...], phase: np.ndarray) -> np.ndarray:
    room = np.subtract(picture.shape[1::-1], size)
    left, top = (room * (1 + np.sin(phase)) / 2).astype(int)
    return picture[top : top + size[1], left : left + size[0]]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--minutes", type=int, default=60)
    options.add_argument("--keep", type=Path, help="build the video here, or reuse it")
    args = options.parse_args()
    backgrounds = [p.path for p in read_labelled(args.data / "train") if held_out(p)]
    shots = args.minutes * 60 // SHOT_S
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch)
        for first in range(0, shots, SHOTS_PER_CLIP):
            count = min(SHOTS_PER_CLIP, shots - first)
            if not (path := clip_folders(root)[1] / f"{first:03}.mp4").exists():
                write_video(
                    path, Reel(backgrounds, first, count), duration_s=count * SHOT_S, fps=FPS
                )
        rows = referee(args, "accuracy", "--data", root, "--who", "gated,facesieve")
    totals = [row for row in rows if row["input"] == "ALL"]
    print_table(
        [{"who": r["who"], "false an hour": r["false"] * 60 / args.minutes} for r in totals]
    )


if __name__ == "__main__":
    main()
