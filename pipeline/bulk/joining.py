"""Joins the appearances that cross a cut between two segments of a file.

A segment starts looking a little before its cut, at frames that the one before also looked at.
So a face that crosses the cut is in the same place at the same frame in both. Segments are joined
in order, whenever they finished, and only the latest one's appearances are held in memory.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from detector.timing import OCCLUSION_S, SETTLED_S
from pipeline.messages import Appearance, Box, Sighting

MIN_OVERLAP = 0.3  # of two boxes on one face; two segments mostly agree to 0.8 or better
MAX_GAP_S = OCCLUSION_S + 0.25  # hidden at the cut: as long as the tracker waits, and one look
MAX_POSTER_GAP_S = 30.0  # someone may stand in front of one


class Stretch(NamedTuple):
    """Part of an appearance's path. The next stretch starts with this one's last sighting."""

    id: str
    path: Sequence[Sighting]


class Joined(NamedTuple):
    finished: list[Appearance]  # of those held: the ones that did not cross the cut
    held: list[Appearance]  # may cross the next cut; their paths are in `stretches`
    stretches: list[Stretch]


def join(held: Sequence[Appearance], found: Sequence[Appearance], cut: int) -> Joined:
    """Carries `held` into the next segment, which answers for the frames from `cut` on."""
    later = sorted((each for each in found if each.last.frame >= cut), key=by_start)
    earlier_of = _pair_up(held, later)
    continued = {each.id for each in earlier_of.values()}
    joined = Joined([each for each in held if each.id not in continued], [], [])
    for appearance in later:
        path = appearance.path
        if earlier := earlier_of.get(appearance.id):
            path = _path_from(earlier.last, path)
            appearance = _merge(earlier, appearance)
        joined.held.append(replace(appearance, path=()))
        joined.stretches.append(Stretch(appearance.id, path))
    joined.held.sort(key=by_start)
    return joined


def by_start(appearance: Appearance) -> tuple[int, str]:
    return appearance.first.frame, appearance.id


def _pair_up(held: Sequence[Appearance], later: Sequence[Appearance]) -> dict[str, Appearance]:
    """The earlier half of each later appearance that has one. The closest in time choose first."""
    candidates = sorted(
        (max(gap_s, 0), -earlier.last.frame, -overlap, after.id, number)
        for number, earlier in enumerate(held)
        for after in later
        if (gap_s := after.first.offset - earlier.last.offset) <= _longest_gap_s(earlier, after)
        and (overlap := _iou(earlier.last.box, _box_at(after.path, earlier.last.frame)))
        >= MIN_OVERLAP
    )
    earlier_of, taken = {}, set()
    for *_, later_id, number in candidates:
        if later_id not in earlier_of and number not in taken:
            earlier_of[later_id] = held[number]
            taken.add(number)
    return earlier_of


def _path_from(last: Sighting, path: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
    if path[0].frame > last.frame:
        return last, replace(path[0], was_hidden=True), *path[1:]
    return last, *(seen for seen in path if seen.frame > last.frame)


def _longest_gap_s(*halves: Appearance) -> float:
    still = all(not h.moved and h.last.offset - h.first.offset >= SETTLED_S for h in halves)
    return MAX_POSTER_GAP_S if still else MAX_GAP_S


def _merge(earlier: Appearance, later: Appearance) -> Appearance:
    better = later.worth > earlier.worth and later.best.frame >= earlier.first.frame
    pictured = later if better else earlier
    return replace(
        earlier,
        last=later.last,
        best=pictured.best,
        worth=pictured.worth,
        snapshot=pictured.snapshot,
        zones=tuple(dict.fromkeys(earlier.zones + later.zones)),
        moved=earlier.moved or later.moved,
    )


def _box_at(path: Sequence[Sighting], frame: int) -> Box:
    """Where a face was at a frame before its last sighting, or where it first showed after it."""
    index = bisect_left(path, frame, key=lambda seen: seen.frame)
    if index == 0:
        return path[0].box
    before, after = path[index - 1], path[index]
    share = (frame - before.frame) / (after.frame - before.frame)
    x, y, width, height = (a + share * (b - a) for a, b in zip(before.box, after.box, strict=True))
    return x, y, width, height


def _iou(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared and shared / (a[2] * a[3] + b[2] * b[3] - shared)
