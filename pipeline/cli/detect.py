"""`facesieve detect`."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import ConfigFile, MinFace, Model, Skin, Threshold, Workers

if TYPE_CHECKING:
    from pipeline.bulk.stills import Searched


def detect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Pictures and folders.")],
    model: Model = None,
    min_face: MinFace = None,
    threshold: Threshold = None,
    skin: Skin = None,
    workers: Workers = None,
    config: ConfigFile = None,
) -> None:
    """Find the faces in pictures, and in folders of them."""
    from detector.locations import model_path
    from pipeline.bulk.kinds import is_beside_pictures
    from pipeline.bulk.stills import Searched, search_pictures
    from pipeline.bulk.telling import complain, say
    from pipeline.bulk.walking import find_files
    from pipeline.config import load

    chosen = load(
        config, camera_urls=False, outputs=False, workers=workers, model=model, min_face=min_face,
        threshold=threshold, skin=skin,
    )  # fmt: skip
    model_path(chosen.settings.model)
    found = find_files(paths, is_beside_pictures, leave_out=[chosen.out])
    for source, why in found.unreadable.items():
        complain(source, why)
    searched, failed = 0, len(found.unreadable)
    with closing(search_pictures(found.files, chosen.settings, chosen.workers)) as answers:
        for answer in answers:
            if isinstance(answer, Searched):
                searched += 1
                _print(answer)
            elif not answer.is_side_file:
                failed += 1
                complain(answer.source, answer.why)
    if not searched and not failed:
        say("There are no pictures here.")
    raise typer.Exit(1 if failed else 0)


def _print(picture: "Searched") -> None:
    import msgspec

    from pipeline.bulk.telling import count
    from pipeline.sink.printing import text_line

    if sys.stdout.isatty():
        lines = [text_line([picture.source, count(len(picture.faces), "face")])]
        for face in picture.faces:
            place = "{2:.0f}x{3:.0f} at {0:.0f},{1:.0f}".format(*face.box)
            lines.append(text_line([" ", f"score {face.score:.2f}", place]))
    else:
        lines = [msgspec.json.encode(picture), b"\n"]
    sys.stdout.buffer.writelines(lines)
    sys.stdout.buffer.flush()
