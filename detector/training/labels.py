"""Labelled pictures, as users and public data sets store them: WIDER FACE's text, or Pascal VOC."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from detector.errors import FacesieveError, UsageError
from detector.images import UnreadableImage, read_bgr
from detector.kernels import Bytes, Floats, Mask

MAX_TEXT_BYTES = 256 * 2**20  # all of WIDER FACE takes 6 MB
MAX_XML_BYTES = 8 * 2**20
MAX_COORDINATE = 1e6
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".JPG", ".JPEG", ".PNG")

Row = tuple[float, float, float, float, bool, bool]  # a box, doubtful, awkward


class LabelError(FacesieveError):
    """A label file that cannot be understood, or that names a missing picture."""


class LabelledPicture(NamedTuple):
    path: Path
    boxes: Floats  # (n, 4): x, y, width, height
    doubtful: Mask  # (n,): marked invalid or difficult, so neither a face nor background
    awkward: Mask | bool = False  # (n,): marked as covered, very blurred or far from frontal

    def read(self) -> Bytes:
        try:
            return read_bgr(self.path)
        except UnreadableImage as error:
            raise UnreadableImage(f"{self.path}: {error}") from None


def read_all(places: Sequence[Path], classes: Sequence[str] = ()) -> list[LabelledPicture]:
    """Each picture once, even if a folder and a file in it are both named."""
    pictures = [picture for place in places for picture in read_labelled(place, classes)]
    if classes and not any(len(picture.boxes) for picture in pictures):
        raise UsageError(f"the labels have no object of class {classes[0]!r}")
    return list({picture.path.resolve(): picture for picture in pictures}.values())


def read_labelled(place: Path, classes: Sequence[str] = ()) -> list[LabelledPicture]:
    """The pictures of a label file, or of every label file in or under a folder.

    Of Pascal VOC's objects, only those of `classes` count, if any is given.
    """
    if not place.exists():
        raise UsageError(f"{place}: no such file or folder")
    pictures: list[LabelledPicture] = []
    for path in _label_files(place) if place.is_dir() else [place]:
        pictures += _read_voc(path, classes) if path.suffix.lower() == ".xml" else _read_wider(path)
    if not pictures:
        raise UsageError(
            f"{place} has no labelled pictures: it needs a labels.txt or *_bbx_gt.txt "
            "in WIDER FACE's format, or Pascal VOC's .xml files"
        )
    return pictures


def _label_files(folder: Path) -> list[Path]:
    return sorted(
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if (name == "labels.txt" or name.lower().endswith(("_bbx_gt.txt", ".xml")))
        and not name.startswith(".")
    )


def _labelled(image: Path, rows: list[Row]) -> LabelledPicture:
    table = np.array(rows, np.float32).reshape(-1, 6)
    empty = (table[:, 2:4] <= 0).any(axis=1)  # WIDER FACE has a few
    return LabelledPicture(image, table[:, :4].copy(), (table[:, 4] != 0) | empty, table[:, 5] != 0)


def _read_wider(path: Path) -> Iterator[LabelledPicture]:
    lines = _numbered_lines(path)[::-1]
    # The official layout: wider_face_split/wider_face_val_bbx_gt.txt, and WIDER_val/images.
    part = "WIDER_" + path.name.removeprefix("wider_face_").removesuffix("_bbx_gt.txt")
    bases = path.parent, path.parent / part, path.parent.parent / part
    folders = [*(base / "images" for base in bases), path.parent]

    def take(wanted: str) -> tuple[str, str]:
        if not lines:
            raise LabelError(f"{path} ends where {wanted} should be")
        number, text = lines.pop()
        return f"{path}, line {number}", text

    while lines:
        named_at, name = take("a picture's name")
        image = _find([folder / name.replace("\\", "/") for folder in folders], named_at, name)
        where, count = take(f"the number of faces in {name!r}")
        if not (count.isdecimal() and len(count) < 8):
            raise LabelError(f"{where}: expected the number of faces in {name!r}: {count[:60]!r}")
        rows = [_wider_row(*take(f"a box of {name!r}")) for _ in range(int(count))]
        if not rows and lines and set(lines[-1][1].split()) == {"0"}:
            lines.pop()  # the row of zeros that stands for no face
        yield _labelled(image, rows)


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    try:
        lines = _contents(path, MAX_TEXT_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise LabelError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def _wider_row(where: str, text: str) -> Row:
    fields = text.split()
    if len(fields) < 4:
        raise LabelError(f"{where}: expected a box, as 'x y width height': {text[:60]!r}")
    numbers = [_number(field, where) for field in fields] + [0] * 6
    x, y, w, h, blur, _, _, invalid, occlusion, pose = numbers[:10]
    return x, y, w, h, invalid != 0, blur == 2 or occlusion != 0 or pose != 0


def _read_voc(path: Path, classes: Sequence[str]) -> Iterator[LabelledPicture]:
    try:
        root = ElementTree.fromstring(_contents(path, MAX_XML_BYTES))
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two: encodings
        raise LabelError(f"{path} is not valid XML: {error}") from None
    if root.tag != "annotation":
        return
    rows = [
        _voc_row(thing, f"{path}, object {number}")
        for number, thing in enumerate(root.findall("object"), 1)
        if not classes or thing.findtext("name", "").strip() in classes
    ]
    # Labelling tools record the name that a picture had then, so the file's own name comes second.
    name = root.findtext("filename", "").strip().replace("\\", "/").rpartition("/")[2]
    names = [name, *(path.stem + suffix for suffix in SUFFIXES)]
    folders = path.parent, path.parent.parent / "JPEGImages", path.parent.parent / "images"
    image = _find([folder / each for each in names for folder in folders], str(path), name)
    yield _labelled(image, rows)


def _voc_row(thing: ElementTree.Element, where: str) -> Row:
    left, top, right, bottom = (
        _number(thing.findtext(f"bndbox/{edge}", ""), f"{where}, {edge}")
        for edge in ("xmin", "ymin", "xmax", "ymax")
    )
    if right < left or bottom < top:
        raise LabelError(f"{where}: xmax or ymax is less than xmin or ymin")
    difficult = thing.findtext("difficult", "").strip().lower() in ("1", "true")
    return (
        left - 1,
        top - 1,
        right - left + 1,
        bottom - top + 1,
        difficult,
        False,
    )  # from 1, inclusive


def _contents(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise LabelError(f"{path} is over {limit >> 20} MB, too large for a label file")
    return path.read_bytes()


def _number(text: str, where: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE:
        raise LabelError(f"{where}: expected a number of pixels: {text[:60]!r}")
    return value


def _find(candidates: list[Path], where: str, name: str) -> Path:
    for candidate in candidates:
        if os.path.isfile(candidate):  # noqa: PTH113 - Path.is_file raises on a name too long
            return candidate
    raise LabelError(f"{where}: found no picture {name[:200]!r}")
