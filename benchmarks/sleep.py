"""Does sleeping lose an appearance, and what does it save?

Builds quiet clips with brief visits, over a range of encoders, rates, keyframe gaps and noise, and
scans each awake, asleep and with `deep_sleep`. Exits with 1 if the default sleep lost a visit that
staying awake found.

    python -m benchmarks.sleep                       # made-up scenes at 1280x720
    python -m benchmarks.sleep --data DIR            # and real faces, and re-encoded real footage

DIR holds test/fddb (images/ and a labels.txt in WIDER FACE's format) and
video/faces/quiet_1080p.mp4.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from detector.training.labels import read_labelled
from pipeline.decoding.files import frames, plan, segment_looks
from pipeline.detecting import SourceDetector, warm_up
from pipeline.messages import Settings, Source
from pipeline.synthetic import Portrait, Scene, Visit, astronaut
from tests.support.video import write_video

FIRST_VISIT_S, VISIT_EVERY_S = 20.0, 12.0
SHORTEST_VISIT_S = 0.7
FACES = ((28, 1.0), (64, 1.0), (32, 0.4), (44, 0.7), (110, 1.0))  # width in pixels, and gain
IDLE_FRAMES = 200  # the real footage starts with at least this many, which repeat


@dataclass(frozen=True)
class Case:
    name: str
    noise: float = 2
    keyframe_gap_s: float = 2
    codec: str = "libx264"
    b_frames: int = 0
    crf: int = 26
    bits_a_pixel: float | None = None  # a constant rate, in place of crf
    filler: bool = False
    clock: bool = False
    real_noise: bool = False  # the visits are drawn over real footage

    def options(self, pixels_per_s: int) -> dict[str, str]:
        options = {"preset": "veryfast" if self.codec == "libx264" else "ultrafast"}
        if self.bits_a_pixel is None:
            return options | {"crf": str(self.crf)}
        kbit = round(self.bits_a_pixel * pixels_per_s / 1000)
        params = f"bitrate={kbit}:vbv-maxrate={kbit}:vbv-bufsize={kbit}"
        params += ":nal-hrd=cbr" if self.filler else ""
        return options | {f"{self.codec.removeprefix('lib')}-params": params}


CASES = (
    Case("no noise", noise=0),
    Case("light noise"),
    Case("more noise", noise=4),
    Case("heavy noise", noise=7),
    Case("high quality", crf=20),
    Case("low quality", crf=34, noise=4),
    Case("keyframes 1 s", keyframe_gap_s=1),
    Case("keyframes 4 s", keyframe_gap_s=4),
    Case("keyframes 10 s", keyframe_gap_s=10),
    Case("B-frames", b_frames=3),
    Case("clock", clock=True),
    Case("H.265", codec="libx265"),
    Case("H.265 noise, B-frames", codec="libx265", noise=4, b_frames=3),
    Case("constant low", bits_a_pixel=0.02),
    Case("constant high", bits_a_pixel=0.1),
    Case("constant, filler", bits_a_pixel=0.03, noise=0, filler=True),
    Case("H.265 constant", codec="libx265", bits_a_pixel=0.02),
    Case("real noise", real_noise=True),
    Case("real noise, H.265", real_noise=True, codec="libx265"),
    Case("real noise, constant", real_noise=True, bits_a_pixel=0.025),
)


@dataclass
class Footage:
    """Visits drawn over real frames, which play forward and back."""

    idle: list[np.ndarray]
    visits: tuple[Visit, ...]

    def bgr(self, offset: float) -> np.ndarray:
        last = len(self.idle) - 1
        picture = self.idle[last - abs(round(offset * 30) % (2 * last) - last)].copy()
        for visit in self.visits:
            visit.draw(picture, offset)
        return picture


def real_portraits(data: Path) -> Iterator[Portrait]:
    for labelled in read_labelled(data / "test/fddb"):
        if len(labelled.boxes) != 1:
            continue
        x, y, width, height = map(round, labelled.boxes[0].tolist())
        left, top = width // 2, height // 2
        if width > 80 and x >= left and y >= top:
            picture = cv2.imread(str(labelled.path))
            head = picture[y - top : y + height + top, x - left : x + width + left]
            yield Portrait(head, (left, top, width, height))


def make_visits(case: Case, count: int, portraits: list[Portrait]) -> tuple[Visit, ...]:
    """Each lies wholly between two keyframes, and nowhere near another."""
    random, visits = np.random.default_rng(0), []
    for index in range(count):
        gap = case.keyframe_gap_s
        keyframe_s = (FIRST_VISIT_S + index * VISIT_EVERY_S) // gap * gap
        start_s = keyframe_s + random.uniform(0.05, gap - SHORTEST_VISIT_S - 0.05)
        (face_px, gain), (x, y) = FACES[index % len(FACES)], random.uniform(0.3, 0.7, 2)
        walk = (x, y), (x + face_px / 2000, y)
        portrait = portraits[index % len(portraits)]
        visits.append(Visit(start_s, start_s + SHORTEST_VISIT_S, face_px, *walk, gain, portrait))
    return tuple(visits)


def scan(path: Path, visits: tuple[Visit, ...], **options: bool) -> tuple[set[Visit], float, float]:
    """The visits found, the share of frames decoded, and the CPU seconds."""
    settings, began = Settings(**options), time.process_time()
    recording, found, decoded = plan(path, settings), set(), 0
    for segment in recording.segments:
        source = Source(name="clip", settings=settings, segment=segment)
        detector = SourceDetector(source)
        for look in segment_looks(source):
            decoded += look.counts.decoded
            for appearance in detector.take(look).appearances:
                best = appearance.best
                found |= {v for v in visits if v.box(best.offset, recording.display_size)}
    return found, decoded / recording.frames, time.process_time() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, help="real faces and footage")
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--fps", type=int, default=25)
    parser.add_argument("--visits", type=int, default=len(FACES), help="in each clip")
    parser.add_argument("--only", default="", help="only the cases whose name holds this")
    args = parser.parse_args()
    width, height = map(int, args.size.split("x"))
    portraits, idle = [astronaut()], []
    if args.data:
        portraits = list(islice(real_portraits(args.data), args.visits))
        footage = islice(frames(args.data / "video/faces/quiet_1080p.mp4"), IDLE_FRAMES)
        idle = [cv2.resize(frame.bgr, (width, height)) for frame in footage]
    warm_up(Settings())
    print(f"{'case':24}  awake asleep  decoded   cpu  deep  decoded  lost asleep (face width)")
    lost_in_all = 0
    for case in CASES:
        if args.only not in case.name or (case.real_noise and not idle):
            continue
        visits = make_visits(case, args.visits, portraits)
        scene = Scene(visits, (width, height), case.noise, case.clock, idle[0] if idle else None)
        with tempfile.TemporaryDirectory() as folder:
            path = write_video(
                Path(folder) / "clip.mp4",
                Footage(idle, visits) if case.real_noise else scene,
                duration_s=visits[-1].end_s + 6,
                fps=args.fps,
                keyframe_gap_s=case.keyframe_gap_s,
                b_frames=case.b_frames,
                codec=case.codec,
                options=case.options(width * height * args.fps),
            )
            awake, _, awake_s = scan(path, visits, sleep=False)
            asleep, decoded, asleep_s = scan(path, visits)
            deep, deep_decoded, _ = scan(path, visits, deep_sleep=True)
        lost = sorted(visit.face_px for visit in awake - asleep)
        lost_in_all += len(lost)
        counts = f"{len(awake):>7}{len(asleep):>7}{decoded:>9.0%}{asleep_s / awake_s:>6.2f}"
        counts += f"{len(deep):>6}{deep_decoded:>9.0%}"
        print(f"{case.name:24}{counts}  {lost or ''}", flush=True)
    return 1 if lost_in_all else 0


if __name__ == "__main__":
    sys.exit(main())
