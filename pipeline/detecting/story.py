"""What is told of one track: its sightings, its zones and its best picture."""

import math

from msgspec.structs import replace

from detector.kernels import Floats
from detector.picture import Picture
from pipeline.detecting.pictures import Planes, cut_snapshot, encode_snapshot, worth
from pipeline.messages import Appearance, Sighting

HIDDEN_LOOKS = 2  # one look without a face is more often a slip than an occlusion
UPDATE_GAIN = 1.3  # how much better a picture must be to be worth an update
UPDATE_EVERY_S = 1.0


class Story:
    def __init__(self, first: Sighting, *, keep_path: bool, snapshots: bool) -> None:
        self.id: str | None = None  # until it is accepted
        self.first = self.last = self.best = first
        self.zones: dict[str, None] = {}  # in the order entered
        self.moved = False
        self._keep_path, self._snapshots = keep_path, snapshots
        self._look = math.inf
        self._path: list[Sighting] = []
        self._worth = self._told_worth = -1.0
        self._untold_snapshot: Planes | None = None
        self._told: Appearance | None = None

    def add(self, sighting: Sighting, look: int, window: Floats, picture: Picture) -> None:
        if look - self._look > HIDDEN_LOOKS:
            sighting = replace(sighting, was_hidden=True)
        self.last, self._look = sighting, look
        if self._keep_path:
            self._extend_path(sighting)
        if (value := worth(window, picture)) > self._worth:
            self.best, self._worth = sighting, value
            self._untold_snapshot = cut_snapshot(picture, window) if self._snapshots else None

    def has_news(self) -> bool:
        if (told := self._told) is None:
            return True
        better = self._worth > UPDATE_GAIN * self._told_worth
        due = self.last.offset - told.last.offset >= UPDATE_EVERY_S
        return (better and due) or len(self.zones) > len(told.zones) or self.moved != told.moved

    def tell(self, ended: bool) -> Appearance:
        assert self.id is not None
        planes, self._untold_snapshot, self._told_worth = self._untold_snapshot, None, self._worth
        self._told = Appearance(
            id=self.id,
            revision=self._told.revision + 1 if self._told else 0,
            ended=ended,
            first=self.first,
            last=self.last,
            best=self.best,
            zones=tuple(self.zones),
            moved=self.moved,
            worth=self._worth,
            snapshot=encode_snapshot(planes) if planes else None,
            path=tuple(self._path),
        )
        return self._told

    def _extend_path(self, sighting: Sighting) -> None:
        """Of a spell in which the face did not change, only the two ends are kept."""
        if self._path and self._path[-1].frame == sighting.frame:
            return
        recent = {(seen.box, seen.score) for seen in (*self._path[-2:], sighting)}
        unbroken = not any(seen.was_hidden for seen in (*self._path[-1:], sighting))
        if len(self._path) >= 2 and len(recent) == 1 and unbroken:
            self._path.pop()
        self._path.append(sighting)
