"""The faces to learn from: cut out, aligned, and multiplied into virtual examples."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from detector.errors import UsageError
from detector.kernels import Bytes, Floats
from detector.picture import OCTAVES, Picture, Y
from detector.stages.gradient import mean_gradients
from detector.stages.levels import WINDOW_PX
from detector.stages.skin_rules import MASK_STEP_PX, balanced_rgb, has_colour
from detector.training.labels import LabelledPicture
from detector.training.papers.patches import PATCH_PX, Patches

WINDOW_SHARE = 0.95  # a window's side over the square root of its face's area
LEAST_SIDE_PX, LEAST_FACES = 23, 20
THUMBNAIL_PX = 72  # holds a window of up to 40 px, however it is turned
COLOURS_PX = 10
# Networks this small cannot also learn profiles, and covered or blurred faces.
TYPICAL, SYMMETRY_WEIGHT = 0.62, 0.4
LEAST_TYPICAL_SHARE, FEW_FACES = 0.15, 500
_HUMP = np.hanning(WINDOW_PX + 2)[1:-1]
MIDDLE = np.outer(_HUMP, _HUMP).astype(np.float32)  # eyes and mouth count for more than outline
ALIGN_SHIFT_PX, ALIGN_ZOOMS = 2, (0.91, 1.0, 1.1)
SHIFTS_PX = (-1, -0.5, 0, 0.5, 1)  # so that a step of 2 px misses nothing
ROLL, ZOOM, BLURRED_SHARE = math.radians(10), 1.1, 0.1


class Faces(NamedTuple):
    thumbnails: Bytes  # grey, from the halving of the picture that a search would resample
    places: Floats  # (n, 3): the centre and side of the face's window, in its thumbnail
    aspects: Floats  # height over width
    gradients: Floats  # (n, 2): as the gradient filter sees them
    colours: Bytes  # (n, COLOURS_PX, COLOURS_PX, 3): the window in balanced RGB; 0 if it is grey

    def only(self, chosen: np.ndarray) -> "Faces":
        return Faces(*(column[chosen] for column in self))

    @property
    def number(self) -> int:
        return len(self.places)


def cut_faces(pictures: Iterable[LabelledPicture]) -> Faces:
    rows = [row for labelled in pictures for row in _faces_of(labelled)]
    if len(rows) < LEAST_FACES:
        raise UsageError(
            f"training needs {LEAST_FACES} labelled boxes of about 24 px and up, "
            f"and found {len(rows)} outside the pictures kept for validation"
        )
    return Faces(*map(np.array, zip(*rows, strict=True)))


def typical(faces: Faces) -> Faces:
    """The most symmetric and like the mean face, each moved to where it matches best.

    The papers aligned their faces on the eyes and mouth. Labelled boxes do not say where those are.
    """
    chosen, places = np.arange(faces.number), faces.places
    fewest = max(round(LEAST_TYPICAL_SHARE * faces.number), min(faces.number // 2, FEW_FACES))
    for _ in range(3):
        mean = np.mean([_detail(faces.thumbnails[i], places[i], WINDOW_PX) for i in chosen], axis=0)
        template = (mean + mean[:, ::-1]) * MIDDLE
        matches = np.array([_best_match(*face, template) for face in zip(*faces[:2], strict=True)])
        places = matches[:, 1:].astype(np.float32)
        symmetries = [_symmetry(*face) for face in zip(faces.thumbnails, places, strict=True)]
        likeness = matches[:, 0] + SYMMETRY_WEIGHT * np.array(symmetries)
        chosen = np.sort(np.argsort(-likeness)[: max(fewest, int((likeness >= TYPICAL).sum()))])
    return faces._replace(places=places).only(chosen)


def virtual_examples(faces: Faces, count: int, rng: Generator, spread: float = 1.0) -> Patches:
    """Each face in turn, randomly mirrored, turned, scaled, shifted and blurred."""
    patches = np.empty((count, PATCH_PX, PATCH_PX), np.uint8)
    order = np.resize(rng.permutation(faces.number), count)
    places = faces.places[order].astype(np.float64)
    places[:, :2] += spread * rng.choice(SHIFTS_PX, (count, 2)) * places[:, 2:] / WINDOW_PX
    places[:, 2] *= ZOOM ** rng.uniform(-spread, spread, count)
    for i, (roll, mirror, blur) in enumerate(rng.random((count, 3)).tolist()):
        angle = spread * ROLL * (2 * roll - 1)
        patch = _warp(faces.thumbnails[order[i]], places[i], PATCH_PX, angle)
        if blur < BLURRED_SHARE:
            patch = np.asarray(cv2.GaussianBlur(patch, (3, 3), 0.7), np.uint8)
        patches[i] = patch[:, ::-1] if mirror < 0.5 else patch
    return patches


def _faces_of(labelled: LabelledPicture) -> Iterable[tuple[object, ...]]:
    boxes = labelled.boxes[~(labelled.doubtful | labelled.awkward)]
    boxes = boxes[WINDOW_SHARE * np.sqrt(boxes[:, 2] * boxes[:, 3]) >= LEAST_SIDE_PX]
    if not len(boxes):
        return
    picture = Picture.from_bgr(labelled.read())
    rgb = balanced_rgb(picture) * np.uint8(has_colour(picture))
    for left, top, width, height in boxes.tolist():
        x, y, side = left + width / 2, top + height / 2, WINDOW_SHARE * math.sqrt(width * height)
        if min(x, y, picture.width - x, picture.height - y) < 0.4 * side:
            continue  # no window reaches a face that the edge cuts
        window = np.array([[x - side / 2, y - side / 2, side, side, 0, 0]], np.float32)
        colours = _warp(rgb, np.array([x, y, side]) / MASK_STEP_PX, WINDOW_PX)[::2, ::2]
        gradients = mean_gradients(picture, window)[:, 0]
        yield *_thumbnail(picture, x, y, side), height / width, gradients, colours


def _thumbnail(picture: Picture, x: float, y: float, side: float) -> tuple[Bytes, Floats]:
    """Whole pixels: resampling twice would blur faces, and teach that what is blurred is a face."""
    octave = min(int(math.log2(side / WINDOW_PX)), OCTAVES - 1)
    plane, place = picture.plane(Y, octave), np.array([x, y, side], np.float32) / 2**octave
    corner = place[:2].astype(int) - THUMBNAIL_PX // 2
    columns, rows = corner[:, None] + np.arange(THUMBNAIL_PX)
    place[:2] -= corner
    return plane.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip"), place


def _warp(image: Bytes, place: np.ndarray, size: int, roll: float = 0.0) -> Bytes:
    """A square of `size` pixels, in the middle of which the window at `place` takes WINDOW_PX."""
    (x, y, side), half = place.tolist(), (size - 1) / 2
    cos, sin = side / WINDOW_PX * math.cos(roll), side / WINDOW_PX * math.sin(roll)
    matrix = np.array(
        [[cos, -sin, x - 0.5 - half * (cos - sin)], [sin, cos, y - 0.5 - half * (sin + cos)]]
    )
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    warped = cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=border)
    return np.asarray(warped, np.uint8)


def _detail(thumbnail: Bytes, place: np.ndarray, size: int) -> Floats:
    """Local contrast, which neither skin tone nor light changes much."""
    grey = _warp(thumbnail, place, size).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (3, 3), 0.7) - cv2.GaussianBlur(grey, (7, 7), 1.6)
    return np.asarray(detail / (cv2.blur(np.abs(detail), (7, 7)) + 1), np.float32)


def _symmetry(thumbnail: Bytes, place: Floats) -> float:
    """Near 1 for a face that is sharp, frontal and centred."""
    grey = _warp(thumbnail, place, WINDOW_PX).astype(np.float32)
    fine = grey - cv2.GaussianBlur(grey, (5, 5), 1.2)
    noise = (grey.mean() / 5) ** 2 + 1
    return float((MIDDLE * fine * fine[:, ::-1]).sum() / ((MIDDLE * fine**2).sum() + noise))


def _best_match(thumbnail: Bytes, place: Floats, template: Floats) -> tuple[float, ...]:
    """The best correlation with the template, and the place that has it."""
    matches = []
    for zoom in ALIGN_ZOOMS:
        x, y, side = zoomed = place * (1, 1, zoom)
        detail = _detail(thumbnail, zoomed, WINDOW_PX + 2 * ALIGN_SHIFT_PX)
        _, best, _, at = cv2.minMaxLoc(cv2.matchTemplate(detail, template, cv2.TM_CCORR_NORMED))
        across, down = ((cell - ALIGN_SHIFT_PX) * side / WINDOW_PX for cell in at)
        matches.append((best, x + across, y + down, side))
    return max(matches)
