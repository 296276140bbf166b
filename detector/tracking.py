"""Cross-frame window acceptance: search what changed, follow what was found, and do no more."""

from collections.abc import Callable, Sequence

import numpy as np

from detector.kernels import Floats, Mask
from detector.lattice import Area
from detector.matching import SPREAD_X, SPREAD_Y, colours, match, match_costs
from detector.model import Model
from detector.picture import SMALLEST_FACE_PX, Picture
from detector.search import SAME_FACE_INSIDE, SAME_FACE_IOU, Observer, search
from detector.timing import PURSUE_S, SEARCH_EVERY_S, SWEEP_EVERY_S
from detector.track import Track
from detector.windows import NO_WINDOWS, SCORE, W, Windows, suppressed

FOLLOW_SHARE = 0.3  # of the threshold: the score that keeps a track going
NOTICE_SHARE = 0.5  # and that which begins one, or is worth reporting
NARROWEST_PX = 0.9 * SMALLEST_FACE_PX  # to be accepted; a box's width is only so exact
SEARCHED_SPREADS = 2.2  # each way from where a track is expected
NO_TILES = np.zeros((0, 0), np.bool_)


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
        relit: bool = False,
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
        known = np.array([track.window for track in still], np.float32).reshape(-1, 6)
        if due := self._due(changed, offset, last):
            fresh = find(Area(due[0], self.tile_px, NO_WINDOWS, self._sure(known)), skin=due[1])
            known = np.concatenate([known, fresh])
            sought = self._missed(picture, fresh, sought, offset)
        may_rest = set() if due or last else {track for track in sought if not track.rests}
        for track in self.tracks:
            track.rests = track in may_rest and track.can_rest(offset, self._size)
        if guesses := [track.guess(offset) for track in sought if not track.rests]:
            spots = np.array(guesses, np.float32)
            spots[:, SPREAD_X : SPREAD_Y + 1] *= SEARCHED_SPREADS
            near = find(Area(NO_TILES, self.tile_px, spots, self._sure(known)), skin=False)
            known = np.concatenate([known, near])
        free = [track for track in self.tracks if track not in still]
        self._assign(picture, _besides(len(still), known), free, offset, relit)
        for track in self.tracks:
            large = track.window[W] >= NARROWEST_PX
            track.accepted |= bool(large) and track.convinces(self.threshold)
            track.note_place(picture, offset)
        self.tracks = [track for track in self.tracks if not track.is_lost(offset)]

    def in_sight(self) -> list[Track]:
        """The tracks seen in the latest look well enough to say so."""
        floor = NOTICE_SHARE * self.threshold
        return [
            track
            for track in self.tracks
            if not track.rests and track.visible and track.window[SCORE] >= floor
        ]

    def _resize(self, picture: Picture, changed: Mask) -> None:
        for track in self.tracks:
            track.rescale(picture.width / self._size[0], picture.height / self._size[1])
        self._size = picture.width, picture.height
        self._unsearched, self._unswept = np.zeros_like(changed), np.zeros_like(changed)
        self._searched_s = self._swept_s = -np.inf

    def _sort_tracks(self, changed: Mask, offset: float) -> tuple[list[Track], set[Track]]:
        """The tracks that must be looked for, and those still in sight at no cost."""
        sought, still = [], set()
        for track in self.tracks:
            if track.rests or self._touches(changed, track.window.tolist()):
                track.stirred_s = offset
                sought.append(track)
            elif track.visible:
                track.stay(offset)
                still.add(track)
            elif self._touches(changed, track.guess(offset)):
                sought.append(track)
        # One that has been gone a while could be anywhere: the search for new faces will meet it.
        return [t for t in sought if t.visible or t.settled or offset - t.seen_s <= PURSUE_S], still

    def _touches(self, changed: Mask, box: Sequence[float]) -> bool:
        x, y, w, h = (value / self.tile_px for value in box[:4])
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

    def _sure(self, windows: Windows) -> Windows:
        return windows.compress(windows[:, SCORE] >= self.threshold, axis=0)

    def _missed(
        self, picture: Picture, found: Windows, tracks: list[Track], offset: float
    ) -> list[Track]:
        """The tracks that a search for new faces did not meet, and skin may have hidden from it."""
        met, _ = self._match(picture, found, tracks, offset)
        return [
            track
            for number, track in enumerate(tracks)
            if number not in met and (track.visible or track.settled)
        ]

    def _assign(
        self, picture: Picture, found: Windows, free: list[Track], offset: float, relit: bool
    ) -> None:
        """Gives each window to the free track that it continues, or to a new one."""
        matches, seen = self._match(picture, found, free, offset)
        for number, track in enumerate(free):
            if number in matches:
                track.see(found[matches[number]], seen[matches[number]], offset)
            elif not track.rests:
                track.miss(relit)
        for index in sorted({*range(len(found))} - {*matches.values()}):
            if found[index, SCORE] >= NOTICE_SHARE * self.threshold:
                self.tracks.append(Track(found[index], seen[index], offset))

    def _match(
        self, picture: Picture, found: Windows, tracks: list[Track], offset: float
    ) -> tuple[dict[int, int], Floats]:
        """Which window continues each track, and the windows' colours."""
        seen = colours(picture.pixels, picture.layout, found)
        if not (tracks and len(found)):
            return {}, seen
        guesses = np.array([track.guess(offset) for track in tracks], np.float32)
        costs = match_costs(guesses, np.array([track.colours for track in tracks]), found, seen)
        for row, track in zip(costs, tracks, strict=True):
            if track.spot:
                row += track.spot.costs(picture, found, seen, track.is_recent(offset))
        return match(costs), seen


def _besides(count: int, windows: Windows) -> Windows:
    """One window for each face, less the faces that the first `count` windows already have."""
    if len(windows) == count:
        return NO_WINDOWS
    windows[:count, SCORE] = np.inf
    kept = suppressed(windows, SAME_FACE_IOU, SAME_FACE_INSIDE)
    return kept[np.isfinite(kept[:, SCORE])]
