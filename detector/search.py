"""The one search that every model runs on: inverse pyramid, adaptive step, window acceptance."""

from collections.abc import Callable, Sequence

import numpy as np

from detector.kernels import kernel
from detector.lattice import ACCEPTED_CORE, Area, Walk, lattice
from detector.model import Model
from detector.picture import Picture
from detector.stages.base import Stage
from detector.windows import NO_WINDOWS, SCALE, SCORE, H, W, Windows, X, Y, iou, suppressed

SAME_FACE_IOU = 0.3
SAME_FACE_INSIDE = 0.7  # a box this far inside a better one is a part of that face
VOTE_IOU = 0.5
FULL_EVIDENCE = 2  # window scores that sum to this many times `votes` give a face 1 - 1/e
ACCEPTED_EVIDENCE = 1.5  # times that which the threshold needs
VOTED_REACH = 0.5  # a face accepted by votes leaves the search whole, as in the first paper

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

    def register(passed: Windows) -> None:
        nonlocal faces, accepted, hits
        if len(passed):
            hits = np.concatenate([hits, passed])
            faces = merged(hits, walk.votes)
            # Only a sure face hides what is under it, so a lower threshold never finds fewer.
            accepted = _accepted(faces, max(threshold, model.threshold), walk.votes)

    waiting: list[Windows] = []
    scales = walk.scales(picture)
    for scale in scales:
        waiting.append(lattice(picture, walk, scale, area, accepted))
        if sum(map(len, waiting)) < walk.batch and scale != scales[-1]:
            continue
        register(passed := cascade(picture, stages, np.concatenate(waiting), observe))
        waiting.clear()
        if walk.fine_step_px and len(passed):
            closer = _between_steps(picture, walk, _outside(passed, accepted))
            register(cascade(picture, stages, closer, observe))
    return face_boxes(faces[faces[:, SCORE] >= threshold], walk)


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


def merged(hits: Windows, votes: int) -> Windows:
    """One window a face. Where a face needs votes, its box and score come from all of them."""
    if votes > 1:
        hits = _voted(
            suppressed(hits, VOTE_IOU), hits[np.argsort(hits[:, X], kind="stable")], votes
        )
    return suppressed(hits, SAME_FACE_IOU, SAME_FACE_INSIDE)


@kernel
def _voted(leaders: Windows, hits: Windows, votes: int) -> Windows:
    """The leaders that enough hits are near, each moved to their mean. `hits` is sorted by x."""
    faces, count, xs = leaders.copy(), 0, hits[:, X].copy()
    for leader in leaders:
        start = np.searchsorted(xs, leader[X] - 2 * leader[W])
        box, evidence, voters = np.zeros(4), 0.0, 0
        for hit in hits[start : np.searchsorted(xs, leader[X] + leader[W])]:
            if iou(leader, hit) >= VOTE_IOU:
                weight = max(hit[SCORE], 1e-6)
                for field in range(4):
                    box[field] += hit[field] * weight
                evidence, voters = evidence + weight, voters + 1
        if voters >= votes:
            for field in range(4):
                faces[count, field] = box[field] / evidence
            faces[count, SCORE] = 1 - np.exp(-evidence / (FULL_EVIDENCE * votes))
            faces[count, SCALE] = leader[SCALE]
            count += 1
    return faces[:count]


def _between_steps(picture: Picture, walk: Walk, passed: Windows) -> Windows:
    """The adaptive step: the windows that the coarse step jumped over, next to these."""
    reach = np.arange(-walk.step_px, walk.step_px, walk.fine_step_px)[1:]
    shifts = np.array([(x, y) for x in reach for y in reach if x or y]).reshape(-1, 2)
    windows = np.repeat(passed, len(shifts), axis=0)
    scales = windows[:, SCALE, None]
    corners = np.rint(windows[:, :2] * scales) + np.tile(shifts, (len(passed), 1))
    last = np.floor(scales * (picture.width, picture.height)) - walk.window_px
    windows[:, :2], windows[:, SCORE] = corners / scales, 0
    windows = windows[((corners >= 0) & (corners <= last)).all(axis=1)]
    windows = windows[np.lexsort((windows[:, X], windows[:, Y], windows[:, SCALE]))]
    is_new = np.diff(windows, axis=0, prepend=np.float32(np.nan)).any(axis=1)
    return np.asarray(windows[is_new], np.float32)


@kernel
def _outside(windows: Windows, accepted: Windows) -> Windows:
    """The windows that are on no accepted face: they still lack votes, and earn a closer look."""
    keep = np.ones(len(windows), np.bool_)
    for i, window in enumerate(windows):
        for face in accepted:
            across = window[X] + window[W] / 2 - face[X] - face[W] / 2
            down = window[Y] + window[H] / 2 - face[Y] - face[H] / 2
            keep[i] &= max(abs(across), abs(down)) > ACCEPTED_CORE * face[W]
    return windows[keep]


def _accepted(faces: Windows, threshold: float, votes: int) -> Windows:
    """The places to leave out of the rest of the search."""
    if votes == 1:
        return np.asarray(faces[faces[:, SCORE] >= threshold], np.float32)
    # Acceptance ends a face's votes, so it waits for a margin over what a false face may reach.
    sure = 1 - (1 - min(threshold, 1)) ** ACCEPTED_EVIDENCE
    places, growth = faces[faces[:, SCORE] > sure], VOTED_REACH / ACCEPTED_CORE
    places[:, :2] -= places[:, 2:4] * (growth - 1) / 2
    places[:, 2:4] *= growth
    return np.asarray(places, np.float32)


def face_boxes(windows: Windows, walk: Walk) -> Windows:
    left, top, width, height = walk.face_in_window
    windows[:, X] += left * windows[:, W]
    windows[:, Y] += top * windows[:, H]
    windows[:, W] *= width
    windows[:, H] *= height
    return windows
