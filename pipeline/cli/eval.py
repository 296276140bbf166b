"""`facesieve eval`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from detector.errors import UsageError
from pipeline.cli.options import MinFace, Model, Skin, Threshold
from pipeline.cli.train import Classes, Data

FALSE_PER_PICTURE = 0.01, 0.1, 1.0


def eval(
    data: Data,
    model: Model = None,
    min_face: MinFace = None,
    threshold: Threshold = None,
    skin: Skin = None,
    iou: Annotated[
        float, Option(metavar="0..1", help="The overlap at which a box finds a label.")
    ] = 0.5,
    classes: Classes = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw recall against false faces here.")
    ] = None,
) -> None:
    """Score a model on labelled pictures."""
    import msgspec

    from detector import evaluation_plot
    from detector.evaluation import evaluate
    from detector.training.labels import read_all
    from pipeline.inspecting import check_png_path, chosen_detector, write_png
    from pipeline.steps import showing_steps

    if not 0 < iou <= 1:
        raise UsageError(f"--iou is {iou:g}; it must be above 0 and at most 1")
    if plot:
        check_png_path(plot, "--plot")
    detector = chosen_detector(model, min_face, threshold, skin)
    pictures = read_all(data, classes or ())
    with showing_steps() as progress:
        curve = evaluate(
            detector, pictures, iou, lambda done: progress("searching", done, len(pictures))
        )
    if not curve.faces:
        raise UsageError("no labelled face is as wide as --min-face, so there is nothing to find")
    points = {"threshold": curve.at(detector.threshold)}
    points |= {f"{rate:g} false a picture": curve.at_false_rate(rate) for rate in FALSE_PER_PICTURE}
    average = curve.average_precision()
    if sys.stdout.isatty():
        print(
            f"{curve.faces:,} faces in {curve.pictures:,} pictures; average precision {average:.3f}"
        )
        print(f"{'at':22}threshold     recall  precision  false a picture")
        for name, point in points.items():
            print(f"{name:20}", *(f"{figure:10.3f}" for figure in point))
    else:
        totals = {"pictures": curve.pictures, "faces": curve.faces, "average_precision": average}
        listed = [{"at": name, **point._asdict()} for name, point in points.items()]
        print(msgspec.json.encode({**totals, "points": listed}).decode())
    if plot:
        write_png(plot, evaluation_plot.plot(curve, detector.threshold))
