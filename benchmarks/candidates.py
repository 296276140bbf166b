"""Each stage of both papers, tried in the default model: what it rejects, loses and saves."""

import argparse
import csv
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from benchmarks.outside import labelled_clips, print_table
from detector.crops import Cut, cut_plane
from detector.kernels import kernel
from detector.model import Model, load_model
from detector.picture import SMALLEST_FACE_PX, Picture, Y
from detector.search import search
from detector.stages.base import Stage
from detector.stages.levels import WINDOW_PX, LevelStage
from detector.stages.proposer import Proposer
from detector.stages.verifier import Verifier
from detector.training.labels import read_labelled
from detector.training.papers.course import MATCH_IOU
from detector.training.papers.faces import WINDOW_SHARE
from detector.training.papers.patches import PATCH_PX, as_level
from detector.windows import overlaps
from pipeline.decoding.files import frames, plan, segment_looks
from pipeline.detecting import SourceDetector
from pipeline.messages import Settings, Source


class OnProposals(Stage):
    """A stage that needs a window framed on a face, so it can only follow the proposer."""

    inner: LevelStage

    def __call__(self, picture, windows):
        patches = _patches(picture.pixels, picture.layout, windows)
        return windows[self.inner.scores(*as_level(patches)) >= 0]


@kernel
def _patches(pixels, layout, windows):
    patches = np.empty((len(windows), PATCH_PX, PATCH_PX), np.float32)
    for i, (x, y, w, h, _, _) in enumerate(windows):
        side = WINDOW_SHARE * np.sqrt(w * h) * PATCH_PX / WINDOW_PX
        cut_plane(pixels, layout, Y, Cut(x + w / 2, y + h / 2, side, 0.0), patches[i])
    return (patches + 0.5).astype(np.uint8)


def candidates() -> dict[str, Model]:
    """The default model's networks, alone and with each candidate, which is named "tried"."""
    default = load_model("default")
    rules, haar, retinal = load_model("kurylyak").stages
    gradient, moments = load_model("pakazad").stages
    proposer, *verifiers = [s for s in default.stages if isinstance(s, Proposer | Verifier)]

    def before(stage: Stage) -> Model:
        return replace(default, stages=[replace(stage, name="tried"), proposer, *verifiers])

    def after(stage: LevelStage) -> Model:
        return replace(
            default, stages=[proposer, OnProposals(name="tried", inner=stage), *verifiers]
        )

    alone = replace(default, stages=[proposer, *verifiers])
    return {
        "networks alone": alone,
        "learned skin table": before(next(s for s in default.stages if s.uses_skin)),
        "skin rules": before(rules),
        "gradient filter": before(gradient),
        "gradient filter, floors of 1": before(replace(gradient, least_across=1, least_down=1)),
        **{f"{n} Haar-like features": after(haar.first(n)) for n in (2, 4, 6)},
        "retinal networks": after(retinal),
        **{
            f"moments, to stage {n}": after(replace(moments, classifiers=moments.classifiers[:n]))
            for n in range(1, len(moments.classifiers) + 1)
        },
        "no window acceptance": replace(alone, threshold=np.inf),
    }


def video_frames(data: Path, every: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for labels, clip in labelled_clips(data):
        boxes = defaultdict(list)
        for line in csv.DictReader(labels.read_text().splitlines()):
            if line["required"] == "1":
                boxes[int(line["frame"])].append([line[key] for key in "xywh"])
        for frame in frames(clip):
            if frame.number % every == 0:
                yield frame.bgr, np.array(boxes[frame.number], np.float32).reshape(-1, 4)


def stills(data: Path, count: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for name in ("fddb", "wider"):
        for picture in read_labelled(data / "test" / name)[:count]:
            required = ~picture.doubtful & (picture.boxes[:, 2] >= SMALLEST_FACE_PX)
            yield picture.read(), picture.boxes[required]


def measure(models: dict[str, Model], pictures: Iterator[tuple]) -> dict[str, Counter]:
    totals = {name: Counter() for name in models}
    threshold, rng = models["networks alone"].threshold, np.random.default_rng(0)
    for number, (bgr, boxes) in enumerate(pictures):
        found = {}
        for name in rng.permutation(list(models)):  # so that none always meets a cold cache

            def observe(stage, given, passed, total=totals[name]):
                if stage.name == "tried":
                    total.update(given=len(given), passed=len(passed))

            picture, began = Picture.from_bgr(bgr), time.thread_time()
            faces = search(picture, models[name], threshold, observe=observe)
            totals[name]["seconds"] += (time.thread_time() - began) * (number > 0)  # kernels load
            found[name] = (overlaps(boxes, faces) >= MATCH_IOU).any(axis=1)
        for name, total in totals.items():
            wanted = found["networks alone"]
            total.update(faces=int(wanted.sum()), lost=int((wanted & ~found[name]).sum()))
    return totals


def behind_the_gate(data: Path, scratch: Path) -> list[dict]:
    """The two prefilters as `scan` would run them: on changed tiles, with known faces followed."""
    default, gradient = load_model("default"), load_model("pakazad").stages[0]
    skin, *networks = default.stages
    tried = {"networks alone": networks, "learned skin table": default.stages}
    tried["the table and the gradient filter"] = [skin, gradient, *networks]
    for name, stages in tried.items():
        replace(default, stages=stages).save(scratch / f"{name}.model")
    totals = {name: Counter() for name in tried}
    for _, clip in labelled_clips(data):
        source = Source(name="", settings=Settings(), segment=plan(clip, Settings()).segments[0])
        looks, seconds, sightings = list(segment_looks(source)), defaultdict(list), {}
        for name in [*tried] * 3:
            settings = Settings(model=str(scratch / f"{name}.model"))
            detector, began = SourceDetector(replace(source, settings=settings)), time.thread_time()
            found = [each for look in looks for each in detector.take(look).appearances]
            seconds[name].append(time.thread_time() - began)
            sightings[name] = sum(len(appearance.path) for appearance in found)
        for name, total in totals.items():
            total.update(seconds=min(seconds[name]), sightings=sightings[name])
    alone_s = totals["networks alone"]["seconds"]
    return [
        {
            "behind the change gate": name,
            "sightings": f"{total['sightings']:,}",
            "time saved": f"{1 - total['seconds'] / alone_s:.0%}",
        }
        for name, total in totals.items()
    ]


def figures(total: Counter, alone: Counter, on: str) -> dict[str, str]:
    return {
        f"{on}: rejected": f"{1 - total['passed'] / total['given']:.0%}" if total["given"] else "",
        f"{on}: lost of {total['faces']:,}": f"{total['lost']:,}",
        f"{on}: time saved": f"{1 - total['seconds'] / alone['seconds']:.0%}",
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, required=True, help="holds test and video")
    options.add_argument("--every", type=int, default=20, help="search one frame in this many")
    options.add_argument("--pictures", type=int, default=60, help="of each test set")
    args = options.parse_args()
    cv2.setNumThreads(1)
    models = candidates()
    video = measure(models, video_frames(args.data, args.every))
    photos = measure(models, stills(args.data, args.pictures))
    print_table(
        [
            {"candidate": name}
            | figures(video[name], video["networks alone"], "video")
            | figures(photos[name], photos["networks alone"], "stills")
            for name in list(models)[1:]
        ]
    )
    with tempfile.TemporaryDirectory() as scratch:
        print_table(behind_the_gate(args.data, Path(scratch)))


if __name__ == "__main__":
    main()
