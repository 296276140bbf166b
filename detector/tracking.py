"""Cross-frame window acceptance: search what changed, follow what was found, and do no more."""

from collections.abc import Callable

import numpy as np

from detector.kernels import Floats, Mask
from detector.lattice import Area
from detector.model import Model
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.search import SAME_FACE_INSIDE, SAME_FACE_IOU, Observer, search
from detector.timing import SEARCH_EVERY_S, SWEEP_EVERY_S
from detector.track import Track, distance
from detector.windows import NO_WINDOWS, SCORE, W, Windows, suppressed

FOLLOW_SHARE = 0.3  # of the threshold: the score that keeps a track going
NOTICE_SHARE = 0.5  # and that which begins one
NARROWEST_PX = 0.9 * SMALLEST_FACE_PX  # to be accepted; a box's width is only so exact
REACH, REACH_PER_S = 0.8, 1.5  # in face widths, from where a track was expected
SETTLED_REACH = 0.3  # a hidden poster must not take the face of someone who passes it


class Tracker:
    """Takes one source's looks in order."""

    def __init__(self, model: Model, threshold: float, tile_px: int, skin: bool = True) -> None:
        self.model, self.threshold, self.tile_px, self.skin = model, threshold, tile_px, skin
        self.tracks: list[Track] = []
        self._size = (0, 0)
        self._unsearched = self._unswept = np.zeros((0, 0), np.bool_)
        self._searched_s = self._swept_s = -np.inf

    def look(
        self,
        picture: Picture,
        changed: Mask,
        offset: float,
        *,
        last: bool = False,
        wanted: Callable[[Floats], bool] = lambda window: True,
        observe: Observer | None = None,
    ) -> None:
        """Brings `tracks` up to date. `changed` says which tiles differ from the last look's."""

        def find(area: Area, skin: bool) -> Windows:
            floor = FOLLOW_SHARE * self.threshold
            found = search(picture, self.model, floor, area=area, skin=skin, observe=observe)
            return found[[wanted(window) for window in found]] if len(found) else found

        if self._size != (picture.width, picture.height):
            self._resize(picture, changed)
        sought, still = self._sort_tracks(changed, offset)
        spots = np.array([track.expected(offset) for track in sought])
        unmoved = np.array([track.window for track in still], np.float32).reshape(-1, 6)
        known = unmoved
        if sought:
            near = find(Area(np.zeros((0, 0), np.bool_), self.tile_px, spots, known), skin=False)
            known = np.concatenate([known, near])
        found = known[len(unmoved) :]
        if due := self._due(changed, offset, last):
            sure = known[known[:, SCORE] >= self.threshold]
            fresh = find(Area(due[0], self.tile_px, NO_WINDOWS, sure), skin=due[1])
            found = np.concatenate([found, fresh])
        self._assign(_besides(unmoved, found), sought, offset)
        for track in self.tracks:
            large = track.window[W] >= NARROWEST_PX
            track.accepted |= bool(large) and track.convinces(self.threshold)
        self.tracks = [track for track in self.tracks if not track.is_lost(offset)]

    def _resize(self, picture: Picture, changed: Mask) -> None:
        for track in self.tracks:
            track.rescale(picture.width / self._size[0], picture.height / self._size[1])
        self._size = picture.width, picture.height
        self._unsearched, self._unswept = np.zeros_like(changed), np.zeros_like(changed)
        self._searched_s = self._swept_s = -np.inf

    def _sort_tracks(self, changed: Mask, offset: float) -> tuple[list[Track], list[Track]]:
        """The tracks that must be looked for, and those still in sight at no cost."""
        sought, still = [], []
        for track in self.tracks:
            if self._touches(changed, track.window):
                track.stirred_s = offset
                sought.append(track)
            elif track.visible:
                track.stay(offset)
                still.append(track)
            elif self._touches(changed, track.expected(offset)):
                sought.append(track)
        return sought, still

    def _touches(self, changed: Mask, window: Floats) -> bool:
        x, y, w, h = (value / self.tile_px for value in window[:4].tolist())
        rows = slice(max(int(y), 0), max(int(y + h) + 1, 0))
        return bool(changed[rows, max(int(x), 0) : max(int(x + w) + 1, 0)].any())

    def _due(self, changed: Mask, offset: float, last: bool) -> tuple[Mask, bool] | None:
        """The tiles to search for new faces now, and whether the skin filter may thin them."""
        self._unsearched |= changed
        self._unswept |= changed
        if offset - self._searched_s < SEARCH_EVERY_S and not last:
            return None
        sweep = last or not self.skin or offset - self._swept_s >= SWEEP_EVERY_S
        tiles = self._unswept if sweep else self._unsearched
        if not tiles.any():
            return None
        self._unsearched, self._searched_s = np.zeros_like(changed), offset
        if sweep:
            self._unswept, self._swept_s = np.zeros_like(changed), offset
        return tiles, not sweep

    def _assign(self, found: Windows, sought: list[Track], offset: float) -> None:
        """Gives each window to the nearest track that is free, or to a new one."""
        free = [track for track in self.tracks if track in sought or not track.visible]
        pairs = []
        for number, track in enumerate(free):
            expected, reach = track.expected(offset), _reach(track, offset)
            for index, window in enumerate(found):
                if (apart := distance(expected, window)) <= reach:
                    pairs.append((apart + _handicap(track), number, index))
        matches: dict[int, int] = {}
        for _, number, index in sorted(pairs):
            if number not in matches and index not in matches.values():
                matches[number] = index
        for number, track in enumerate(free):
            if number in matches:
                track.see(found[matches[number]], offset)
            else:
                track.miss()
        for index, window in enumerate(found):
            if index not in matches.values() and window[SCORE] >= NOTICE_SHARE * self.threshold:
                self.tracks.append(Track(window, offset))


def _besides(unmoved: Windows, found: Windows) -> Windows:
    """One window for each face that was found, unless it is known already."""
    if not len(found):
        return found
    ranked = np.concatenate([unmoved, found])
    ranked[: len(unmoved), SCORE] = np.inf
    kept = suppressed(ranked, SAME_FACE_IOU, SAME_FACE_INSIDE)
    return kept[np.isfinite(kept[:, SCORE])]


def _reach(track: Track, offset: float) -> float:
    if track.settled and not track.visible:
        return SETTLED_REACH
    return REACH + REACH_PER_S * min(offset - track.seen_s, 0.6)


def _handicap(track: Track) -> float:
    """Accepted faces that were just seen choose first."""
    return 0.3 * (not track.accepted) + 0.2 * (not track.visible)
