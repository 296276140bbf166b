"""Labelled pictures, as users and public data sets store them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.kernels import Floats, Mask


class LabelledPicture(NamedTuple):
    path: Path
    boxes: Floats  # (n, 4): x, y, width, height
    doubtful: Mask  # (n,): marked invalid or difficult, so neither a face nor background


def read_labelled(folder: Path) -> list[LabelledPicture]:
    """Every set in or under `folder`: a `labels.txt` in WIDER FACE's format, beside `images`."""
    return [picture for path in sorted(folder.rglob("labels.txt")) for picture in _read_wider(path)]


def _read_wider(path: Path) -> list[LabelledPicture]:
    lines, pictures = iter(path.read_text(encoding="utf-8-sig").splitlines()), []
    for name in lines:
        count = int(next(lines))
        rows = np.array([next(lines).split() for _ in range(max(count, 1))], np.float32)[:count]
        image = path.parent / "images" / name
        pictures.append(LabelledPicture(image, rows[:, :4].copy(), rows[:, 7] != 0))
    return pictures
