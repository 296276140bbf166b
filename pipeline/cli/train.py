"""`facesieve train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from detector.errors import UsageError

MOST_EFFORT = 10

Data = Annotated[
    list[Path],
    Argument(metavar="DATA", help="Labels in WIDER FACE's or Pascal VOC's format, or folders."),
]
Classes = Annotated[
    list[str] | None,
    Option("--class", metavar="NAME", help="Of Pascal VOC's objects, only these.  [default: all]"),
]


def train(
    data: Data,
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the model.")],
    recipe: Annotated[
        Literal["default", "kurylyak", "pakazad"], Option(help="Which model to train.")
    ] = "default",
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="For repeating.")] = 0,
    effort: Annotated[
        float, Option(metavar="FRACTION", help="Of the recipe's examples and steps.")
    ] = 1.0,
    classes: Classes = None,
    haar: Annotated[
        Literal["2", "4", "6"] | None, Option(help="kurylyak: Haar-like features.  [default: 6]")
    ] = None,
    skin_spaces: Annotated[
        str | None,
        Option(metavar="LIST", help="kurylyak: of rgb,tsl,ycbcr,yiq.  [default: rgb,tsl]"),
    ] = None,
) -> None:
    """Train a model for --model on labelled pictures. Run it again to resume."""
    from detector.training.labels import read_all
    from detector.training.recipes import Training, require_libraries
    from pipeline.bulk.telling import count, say
    from pipeline.steps import showing_steps

    if not 0 < effort <= MOST_EFFORT:
        raise UsageError(f"--effort is {effort:g}; it must be above 0 and at most {MOST_EFFORT}")
    if output.is_dir():
        raise UsageError(f"--output is the folder {output}; name a file")
    if (options := _kurylyak_options(haar, skin_spaces)) and recipe != "kurylyak":
        raise UsageError("--haar and --skin-spaces are for --recipe kurylyak")
    require_libraries(recipe)
    pictures = read_all(data, classes or ())
    boxes = sum(int((~picture.doubtful).sum()) for picture in pictures)
    say(f"Read {count(boxes, 'label')} in {count(len(pictures), 'picture')}.")

    training = Training(recipe, pictures, seed, effort, options)
    checkpoints = training.checkpoints(output)
    if any(checkpoints.glob("*")):
        say(f"Resuming from {checkpoints}.")
    elif any(checkpoints.parent.glob("*/*")):
        say(f"Starting afresh: {checkpoints.parent} holds a run with other data or options.")
    with showing_steps() as progress:
        model = training.run(output, progress)
    stages = ", ".join(stage.name for stage in model.stages)
    say(f"Wrote {output}: {stages}; threshold {model.threshold:g}.")


def _kurylyak_options(haar: str | None, skin_spaces: str | None) -> dict[str, object]:
    from detector.stages.skin_rules import SPACES

    options: dict[str, object] = {"haar_features": int(haar)} if haar else {}
    if skin_spaces is not None:
        options["spaces"] = spaces = [name.strip().lower() for name in skin_spaces.split(",")]
        if unknown := [name for name in spaces if name not in SPACES]:
            raise UsageError(f"no colour space {unknown[0]!r}: choose from rgb, tsl, ycbcr and yiq")
    return options
