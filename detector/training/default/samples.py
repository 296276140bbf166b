"""Batches of virtual examples, each with the answers that a network should give to it.

An answer's first value is 1 for a face, 0 for none, and -1 where it does not count.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from detector.crops import Cut, cut_colour, cut_plane, normalise
from detector.kernels import Floats, kernel
from detector.network import wanted_answer
from detector.stages.proposer import CELL_PX, LOG_GREY, MARGIN_PX
from detector.stages.verifier import CONTEXT
from detector.training.default.album import Album
from detector.training.default.spoil import cover, cut_off, mirror, recolour, relight

PATCH_CELLS = 7
PATCH_PX = PATCH_CELLS * CELL_PX + 2 * MARGIN_PX
WINDOW_PX = 2 * CELL_PX
FACE_WIDTHS_PX = (10.0, 26.0)  # that the proposer answers for: an octave, and some overlap
UNCOUNTED_WIDTHS_PX = (7.0, 36.0)


class Jitter(NamedTuple):
    """How far off a window may be, as standard deviations in its own sizes."""

    shift: float
    log_scale: float


@kernel
def verifier_batch(
    album: Album,
    places: Floats,
    faces: int,
    crop_px: int,
    jitter: Jitter,
    noise: Floats,
    rng: Generator,
) -> tuple[Floats, Floats]:
    """`places` are rows of picture number and box. The first `faces` of them are faces."""
    half = crop_px // 2
    crops = np.empty((len(places), 6, half, half), np.float32)
    answers = np.zeros((len(places), 5), np.float32)
    luma, chroma = np.empty((crop_px, crop_px), np.float32), np.empty((2, half, half), np.float32)
    other_luma, other_chroma = np.empty_like(luma), np.empty_like(chroma)
    for i, (number, x, y, w, h) in enumerate(places):
        stray = 1.0 if i < faces else 0.4  # a mined window is hard only where it was found
        size = np.sqrt(w * h) * np.exp(stray * jitter.log_scale * _bounded_normal(rng))
        right, down = jitter.shift * _bounded_normal(rng), jitter.shift * _bounded_normal(rng)
        roll = _roll(rng)
        dx, dy = _turned(stray * right * size, stray * down * size, roll)
        cut = Cut(x + w / 2 - dx, y + h / 2 - dy, CONTEXT * size, roll)
        cut_colour(album.pixels, album.layouts[int(number)], cut, luma, chroma)
        planes = (luma, chroma[0], chroma[1])
        if rng.random() < 0.2:
            other, ox, oy, ow, _ = places[faces + int(rng.random() * (len(places) - faces))]
            over = Cut(ox, oy, ow * 1.0, rng.uniform(-3, 3))
            cut_colour(album.pixels, album.layouts[int(other)], over, other_luma, other_chroma)
            radius, angle = rng.uniform(0.12, 0.45), rng.uniform(0, 2 * np.pi)
            away = radius + rng.uniform(-0.02, 0.2)
            cx, cy = 0.5 + right / CONTEXT + away * np.cos(angle), 0.5 + away * np.sin(angle)
            for plane, lid in zip(planes, (other_luma, other_chroma[0], other_chroma[1])):  # noqa: B905
                cover(plane, lid, cx, cy, radius)
        # Close-up portraits come with all four edges near, which must not mark them as faces.
        close_up = rng.random() < 0.04
        for side in range(4):
            if close_up or rng.random() < 0.03:
                share = rng.uniform(0.1, 0.25 if close_up else 0.42)
                for plane in planes:
                    cut_off(plane, side, share)
        if rng.random() < 0.5:
            right = -right
            for plane in planes:
                mirror(plane)
        recolour(luma, chroma, relight(luma, noise, rng), rng)
        normalise(luma, chroma, crops[i])
        if i < faces:
            wanted_answer(right, down, w / size, h / size, answers[i])
    return crops, answers


@kernel
def proposer_batch(
    album: Album, places: Floats, noise: Floats, rng: Generator
) -> tuple[Floats, Floats]:
    """Patches of a level on which each place has the size of a face, with every cell's answer."""
    patches = np.empty((len(places), 1, PATCH_PX, PATCH_PX), np.float32)
    answers = np.zeros((len(places), PATCH_CELLS, PATCH_CELLS, 5), np.float32)
    for i, (number, x, y, w, h) in enumerate(places):
        width_px = np.exp(rng.uniform(np.log(FACE_WIDTHS_PX[0]), np.log(FACE_WIDTHS_PX[1])))
        scale, reach = min(width_px / w, 1.1), (PATCH_CELLS - 1) * CELL_PX / 2
        dx, dy = rng.uniform(-reach, reach) / scale, rng.uniform(-reach, reach) / scale
        cut = Cut(x + w / 2 + dx, y + h / 2 + dy, PATCH_PX / scale, _roll(rng))
        patch, picture = patches[i, 0], int(number)
        cut_plane(album.pixels, album.layouts[picture], 0, cut, patch)
        mirrored = rng.random() < 0.5
        if mirrored:
            mirror(patch)
        relight(patch, noise, rng)
        for row in patch:
            for column in range(PATCH_PX):
                row[column] = LOG_GREY[int(row[column])]
        for box in album.boxes[album.first_box[picture] : album.first_box[picture + 1]]:
            fx, fy = _turned(box[0] + box[2] / 2 - cut.x, box[1] + box[3] / 2 - cut.y, -cut.roll)
            fx = -fx if mirrored else fx
            at = fx * scale + reach, fy * scale + reach
            _label(answers[i], at, box[2] * scale, box[3] * scale, box[4] == 1)
    return patches, answers


@kernel
def _label(answers: Floats, at: tuple[float, float], w: float, h: float, sure: bool) -> None:
    """The cells at a face's centre must find it, and the others on it may."""
    if not UNCOUNTED_WIDTHS_PX[0] <= w <= UNCOUNTED_WIDTHS_PX[1]:
        return
    wanted = sure and FACE_WIDTHS_PX[0] <= w <= FACE_WIDTHS_PX[1]
    for row in range(PATCH_CELLS):
        for column in range(PATCH_CELLS):
            dx, dy = at[0] - column * CELL_PX, at[1] - row * CELL_PX
            answer = answers[row, column]
            if wanted and max(abs(dx), abs(dy)) <= 0.6 * CELL_PX:
                wanted_answer(dx / WINDOW_PX, dy / WINDOW_PX, w / WINDOW_PX, h / WINDOW_PX, answer)
            elif abs(dx) < max(CELL_PX, w / 2) and abs(dy) < max(CELL_PX, h / 2) and not answer[0]:
                answer[0] = -1


@kernel
def _bounded_normal(rng: Generator) -> float:
    return min(max(rng.normal(0, 1), -2.3), 2.3)


@kernel
def _roll(rng: Generator) -> float:
    return _bounded_normal(rng) * (0.3 if rng.random() < 0.2 else 0.12)


@kernel
def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    return x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
