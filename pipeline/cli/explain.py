"""`facesieve explain`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from detector.errors import UsageError
from pipeline.cli.options import MinFace, Model, Skin, Threshold

if TYPE_CHECKING:
    from detector.explain import Box, Explanation

LARGEST_PX = 1e6
COUNTS = "given", "passed", "given_on_box", "passed_on_box"


def explain(
    path: Annotated[Path, Argument(metavar="PATH", help="A picture or a video.")],
    at: Annotated[
        str | None, Option(metavar="TIME", help="How far into the video: 75.2 or 1:15.2.")
    ] = None,
    box: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="A face: say which stage lost it.")
    ] = None,
    output: Annotated[Path, Option(metavar="FILE.png", help="Where to draw the stages.")] = Path(
        "explain.png"
    ),
    model: Model = None,
    min_face: MinFace = None,
    threshold: Threshold = None,
    skin: Skin = None,
) -> None:
    """Draw the skin mask and what each stage lets through, and say where a face was lost."""
    from detector.explain import explain
    from detector.explain_drawing import draw
    from pipeline.bulk.telling import say
    from pipeline.inspecting import (
        check_png_path,
        chosen_detector,
        read_moment,
        set_for_video,
        write_png,
    )

    asked = None if box is None else _parse_box(box)
    check_png_path(output, "--output")
    if output.exists() and path.exists() and output.samefile(path):
        raise UsageError(f"--output would replace {path}; give it another name")
    detector = chosen_detector(model, min_face, threshold, skin)
    bgr, is_video = read_moment(path, at)
    if is_video:
        set_for_video(detector, model, skin)
    explanation = explain(detector, bgr, asked)
    write_png(output, draw(bgr, detector.model, explanation, asked))
    (_print_text if sys.stdout.isatty() else _print_json)(explanation)
    say(f"Drew {output}.")


def _parse_box(text: str) -> "Box":
    wrong = UsageError(f"--box is {text!r}; give x, y, width and height in pixels, as 10,20,40,52")
    try:
        x, y, width, height = map(float, text.strip("[] ").replace(",", " ").split())
    except ValueError:
        raise wrong from None
    if not (0 < width < LARGEST_PX and 0 < height < LARGEST_PX):
        raise wrong
    return x, y, width, height


def _print_text(explanation: "Explanation") -> None:
    from pipeline.sink.printing import printable

    _, steps, faces, verdict = explanation
    counts = COUNTS if verdict else COUNTS[:2]
    print(f"{'stage':12}", *(f"{name.replace('_', ' '):>14}" for name in counts))
    for step in steps:
        print(f"{printable(step.stage):12}", *(f"{getattr(step, name):14,}" for name in counts))
    for face in faces:
        print("face at {:.0f},{:.0f},{:.0f},{:.0f}".format(*face.box), f"score {face.score:.2f}")
    if verdict:
        print(printable(verdict.reason))


def _print_json(explanation: "Explanation") -> None:
    import json

    _, steps, faces, verdict = explanation
    counts = COUNTS if verdict else COUNTS[:2]
    stages = [{name: getattr(step, name) for name in ("stage", *counts)} for step in steps]
    found = {"stages": stages, "faces": [face._asdict() for face in faces]}
    print(json.dumps(found | (verdict._asdict() if verdict else {})))
