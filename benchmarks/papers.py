"""Each claim of the two papers, beside what this project measures."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from benchmarks.outside import print_table
from detector.evaluation import evaluate
from detector.explain import unfolded
from detector.lattice import Walk
from detector.model import load_model
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.search import search
from detector.stages.retinal import Retinal
from detector.stills import Detector
from detector.training import pakazad
from detector.training.kurylyak.active import Schedule, train_ensemble
from detector.training.kurylyak.haar import select_haar
from detector.training.labels import read_labelled
from detector.training.papers.course import MATCH_IOU, Course
from detector.training.papers.faces import Faces, cut_faces, typical, virtual_examples
from detector.training.papers.patches import as_level
from detector.training.papers.scenery import Scenery
from pipeline.synthetic import astronaut
from tests.support.signs import write_signs


def row(measure: str, paper: str, ours: str) -> dict:
    return {"measure": measure, "paper": paper, "ours": ours}


def quietly(*progress: object) -> None:
    pass


def cbcl(args: argparse.Namespace, scratch: Path) -> list[dict]:
    """CBCL's crops are tighter than the shipped model's, so this trains as the paper did."""
    data, rng = np.load(args.data / "cbcl.npz"), np.random.default_rng(0)
    pictures = read_labelled(args.data / "train")
    course = Course(pictures, scratch / "cbcl", 0, 0.02, quietly)
    course.scenery = Scenery([p for p in pictures if not len(p.boxes)], course.walk)
    crops = data["train_faces"]
    places, unused = np.tile([9.5, 9.5, 19], (len(crops), 1)), np.zeros(len(crops))
    faces = virtual_examples(Faces(crops, places, unused, unused, unused), 3242, rng)
    haar = select_haar(faces, as_patches(data["train_nonfaces"]), 2)
    schedule = Schedule(rounds=args.rounds, gathered=25, networks=3, copies=2)
    ensemble = Retinal(name="", networks=train_ensemble(course, faces, [haar], schedule), agree=2)

    def errors(name: str, *stages) -> dict:
        on_faces, on_others = (
            np.all([s.scores(*as_level(as_patches(data[part]))) >= 0 for s in stages], axis=0)
            for part in ("test_faces", "test_nonfaces")
        )
        wrong = np.concatenate([~on_faces, on_others]).mean()
        ours = f"{wrong:.2%}: faces {1 - on_faces.mean():.1%}, non-faces {on_others.mean():.2%}"
        return row(f"CBCL test error, {name}", "1.96%", ours)

    one = replace(ensemble, networks=ensemble.networks[:1], agree=1)
    return [errors("one network", one), errors("2 features and 2 of 3 networks", haar, ensemble)]


def as_patches(crops: np.ndarray) -> np.ndarray:
    windows = np.array([cv2.resize(crop, (20, 20)) for crop in crops])
    return np.pad(windows, ((0, 0), (1, 1), (1, 1)), mode="edge")


def windows(args: argparse.Namespace, scratch: Path) -> list[dict]:
    """The paper's portrait is not published. This one has its size, and a face 48 px wide."""
    x, y, w, h = astronaut().face
    width, height = round(71 * w / 48), round(74 * w / 48)
    left, top = int(x + (w - width) / 2), int(y + (h - height) / 2)
    grey = cv2.cvtColor(
        astronaut().bgr[top : top + height, left : left + width], cv2.COLOR_BGR2GRAY
    )
    small = cv2.resize(grey, (71, 74), interpolation=cv2.INTER_AREA)
    picture, model = Picture.from_bgr(cv2.merge([small] * 3)), load_model(args.kurylyak)
    *_, haar, retinal = model.stages
    improved = replace(model.walk, face_px=SMALLEST_FACE_PX)  # down to the picture's own size

    def count(name: str, paper: int, walk: Walk, stages: list, accept_from: float) -> dict:
        given = Counter()
        tried = replace(model, walk=walk, stages=[*stages, retinal], threshold=accept_from)
        observe = lambda stage, windows, _: given.update({stage.name: len(windows)})  # noqa: E731
        faces = search(picture, tried, model.threshold, observe=observe)
        ours = f"{given[retinal.name]:,}" + ("" if len(faces) == 1 else f" ({len(faces)} faces)")
        return row(f"Windows classified, {name}", f"{paper:,}", ours)

    classical = replace(improved, step_px=1, fine_step_px=None)
    return [
        count("classical search", 5792, classical, [], np.inf),
        count("improved search", 295, improved, [], model.threshold),
        *(
            count(f"with {n} Haar-like features", paper, improved, [haar.first(n)], model.threshold)
            for n, paper in ((2, 64), (4, 13), (6, 7))
        ),
    ]


def skin(args: argparse.Namespace, scratch: Path) -> list[dict]:
    detector, rows = Detector(args.kurylyak), []
    for name in ("fddb", "wider"):
        pictures, seconds = read_labelled(args.data / "test" / name)[: args.pictures], []
        for detector.skin in (True, False):
            detector.detect(pictures[0].read())  # loads the kernels
        for bgr in (picture.read() for picture in pictures):
            for detector.skin in (True, False):
                began = time.thread_time()
                detector.detect(bgr)
                seconds.append(time.thread_time() - began)
        with_skin, without = np.reshape(seconds, (-1, 2)).T
        ratios = without / with_skin
        spread = f"{ratios.min():.1f} to {ratios.max():.1f} by picture"
        ours = f"{without.sum() / with_skin.sum():.1f} times; {spread}"
        rows.append(row(f"Speed-up from skin, `{name}`", "5 to 20 times", ours))
    return rows


def cascade(args: argparse.Namespace, scratch: Path) -> list[dict]:
    model, rng = load_model(args.pakazad), np.random.default_rng(0)
    (gradient, moments), parts = model.stages, unfolded(model).stages[1:]
    # FDDB draws its boxes otherwise than the training sets do, so faces come from WIDER FACE.
    faces = typical(cut_faces(read_labelled(args.data / "test" / "wider")))
    patches = virtual_examples(faces, 10_000, rng, pakazad.SPREAD)
    pictures = read_labelled(args.data / "test" / "fddb")[: args.pictures]
    faces_left = np.cumprod([part.scores(*as_level(patches)) >= 0 for part in parts], axis=0)

    left = np.zeros(len(parts) + 2)  # windows away from faces: all, then after each stage
    for _, (picture, others) in zip(
        pictures, Scenery(pictures, model.walk).views([], rng), strict=False
    ):
        left[0] += len(others)
        for number, stage in enumerate([gradient, *parts], 1):
            others = stage(picture, others) if len(others) else others
            left[number] += len(others)

    classifiers = moments.classifiers
    print_table(
        [
            {
                "stage": number,
                "features": len(classifier.features),
                "hidden units": len(classifier.network.hidden),
                "operations": classifier.operations(),
                "detection rate": f"{classifier.detection_rate:.2%}",
                "false-positive rate": f"{classifier.false_positive_rate:.3f}",
            }
            for number, classifier in enumerate(classifiers, 1)
        ]
    )
    detected = np.prod([classifier.detection_rate for classifier in classifiers])
    reach = np.cumprod([1, *(classifier.false_positive_rate for classifier in classifiers)])
    operations = np.array([classifier.operations() for classifier in classifiers])
    return [
        row("Detection rate, product of the stages'", "93.97%", f"{detected:.2%}"),
        row(
            "Detection rate, windows on the typical faces of `wider`",
            "",
            f"{faces_left[-1].mean():.2%}",
        ),
        row("False-positive rate, product of the stages'", "1.15e-5", f"{reach[-1]:.2e}"),
        row("False-positive rate, all windows of `fddb`", "", f"{left[-1] / left[0]:.2e}"),
        row(
            "Operations per location, from the stages' rates",
            "209",
            f"{reach[:-1] @ operations:.0f}",
        ),
        row("Operations per location, on `fddb`", "", f"{left[1:-1] @ operations / left[0]:.0f}"),
    ]


def signs(args: argparse.Namespace, scratch: Path) -> list[dict]:
    taught = read_labelled(write_signs(scratch / "taught", 300, seed=1))
    model = pakazad.train(taught, scratch / "signs", 0, 0.1, quietly)
    unseen = read_labelled(write_signs(scratch / "unseen", 300, seed=2))
    point = evaluate(Detector(model), unseen, MATCH_IOU).at(model.threshold)
    ours = f"recall {point.recall:.2f}, precision {point.precision:.2f}"
    return [row("Another object: a made-up sign", "suitable", ours)]


def main() -> None:
    measures = {measure.__name__: measure for measure in (cbcl, windows, skin, cascade, signs)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, required=True, help="holds train, test and cbcl.npz")
    options.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    options.add_argument("--pictures", type=int, help="of each test set; all unless given")
    options.add_argument("--rounds", type=int, default=100, help="of active training on CBCL")
    options.add_argument("--kurylyak", default="kurylyak", help="another model of this recipe")
    options.add_argument("--pakazad", default="pakazad", help="another model of this recipe")
    args = options.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        print_table([each for name in args.only for each in measures[name](args, Path(scratch))])


if __name__ == "__main__":
    main()
