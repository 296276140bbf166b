"""The one search that every model runs on: inverse pyramid, adaptive step, window acceptance."""

from collections.abc import Callable, Sequence

import numpy as np

from detector.lattice import Area, Walk, lattice
from detector.model import Model
from detector.picture import Picture
from detector.stages.base import Stage
from detector.windows import NO_WINDOWS, SCALE, SCORE, H, W, Windows, X, Y, overlaps, suppressed

SAME_FACE_IOU = 0.3
SAME_FACE_INSIDE = 0.7  # a box this far inside a better one is a part of that face
VOTE_IOU = 0.5

Observer = Callable[[Stage, Windows, Windows], None]  # a stage, what it got, what it let through


def search(
    picture: Picture,
    model: Model,
    threshold: float,
    *,
    area: Area | None = None,
    skin: bool = True,
    observe: Observer | None = None,
) -> Windows:
    """The faces that score `threshold` or more, best first."""
    walk, area = model.walk, area or Area.whole(picture)
    stages = [stage for stage in model.stages if skin or not stage.uses_skin]
    faces = accepted = hits = NO_WINDOWS
    waiting: list[Windows] = []
    scales = walk.scales(picture)
    for scale in scales:
        waiting.append(lattice(picture, walk, scale, area, accepted))
        if sum(map(len, waiting)) < walk.batch and scale != scales[-1]:
            continue
        passed = cascade(picture, stages, np.concatenate(waiting), observe)
        waiting.clear()
        if walk.fine_step_px:
            closer = cascade(picture, stages, _between_steps(picture, walk, passed), observe)
            passed = np.concatenate([passed, closer])
        hits = np.concatenate([hits, passed])
        faces = _voted(hits, walk.votes)
        # Only a sure face hides what is under it, so a lower threshold never finds fewer.
        accepted = faces[faces[:, SCORE] >= max(threshold, model.threshold)]
    return _face_boxes(faces[faces[:, SCORE] >= threshold], walk)


def cascade(
    picture: Picture, stages: Sequence[Stage], windows: Windows, observe: Observer | None = None
) -> Windows:
    for stage in stages:
        if not len(windows):
            break
        given, windows = windows, stage(picture, windows)
        if observe:
            observe(stage, given, windows)
    return windows


def _between_steps(picture: Picture, walk: Walk, passed: Windows) -> Windows:
    """The adaptive step: the windows that the coarse step jumped over, next to those that passed."""
    reach = np.arange(-walk.step_px, walk.step_px, walk.fine_step_px)[1:]
    shifts = np.array([(x, y) for x in reach for y in reach if x or y]).reshape(-1, 2)
    windows = np.repeat(passed, len(shifts), axis=0)
    scales = windows[:, SCALE, None]
    corners = np.rint(windows[:, :2] * scales) + np.tile(shifts, (len(passed), 1))
    last = np.floor(scales * (picture.width, picture.height)) - walk.window_px
    windows[:, :2], windows[:, SCORE] = corners / scales, 0
    return np.unique(windows[((corners >= 0) & (corners <= last)).all(axis=1)], axis=0)


def _voted(hits: Windows, votes: int) -> Windows:
    """One window a face. Where a face needs votes, its box is the mean of theirs."""
    if votes == 1:
        return suppressed(hits, SAME_FACE_IOU, SAME_FACE_INSIDE)
    faces = []
    for face in suppressed(hits, VOTE_IOU).copy():
        voters = hits[overlaps(face[None], hits)[0] >= VOTE_IOU]
        if len(voters) >= votes:
            face[:4] = voters[:, :4].mean(axis=0)
            face[SCORE] = 1 - np.exp(-voters[:, SCORE].sum() / (2 * votes))
            faces.append(face)
    return suppressed(np.array(faces, np.float32).reshape(-1, 6), SAME_FACE_IOU, SAME_FACE_INSIDE)


def _face_boxes(windows: Windows, walk: Walk) -> Windows:
    left, top, width, height = walk.face_in_window
    windows[:, X] += left * windows[:, W]
    windows[:, Y] += top * windows[:, H]
    windows[:, W] *= width
    windows[:, H] *= height
    return windows
