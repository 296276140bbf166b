"""One source's detector: it keeps the picture, runs the tracker and reports appearances."""

import hashlib
import math
import secrets
import time
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from detector.kernels import Floats, Mask
from detector.model import load_model
from detector.picture import Picture
from detector.stages.base import Stage
from detector.stills import as_faces
from detector.track import Track
from detector.tracking import Tracker
from detector.windows import Windows
from pipeline.areas import contains, ignored_tiles
from pipeline.detecting.pictures import preview
from pipeline.detecting.story import Story
from pipeline.messages import (
    TILE_PX,
    Appearance,
    DetectorCounts,
    Look,
    Patch,
    Report,
    Sighting,
    Source,
)
from pipeline.tiles import Canvas

PREVIEW_EVERY_S = 1.0
PREVIEW_AT_LEAST_EVERY_S = 10.0  # so that a sink that has just started has one to show

cached_model = lru_cache(maxsize=8)(load_model)


class SourceDetector:
    def __init__(self, source: Source) -> None:
        self.source, self.settings = source, source.settings
        self.needs_whole = True
        self._is_camera = source.segment is None
        self._run, self._numbers, self._serials = secrets.token_hex(8), count(), count()
        self._canvas, self._tracker = Canvas(), self._new_tracker()
        self._picture: Picture | None = None
        self._searchable = np.zeros((0, 0), np.bool_)
        self._display_size: tuple[int, int] | None = None
        self._stories: dict[Track, Story] = {}
        self._latest = Look(source=source, run="", number=-1, frame=0, offset=0.0)
        self._previewed_s, self._preview_is_stale = -math.inf, False

    def take(self, look: Look) -> Report:
        began_s, counts, told = time.perf_counter(), DetectorCounts(), []
        if look.run != self._latest.run:
            told += self._forget()  # another decoder counts time from another start
        elif look.number != self._latest.number + 1:
            self.needs_whole = True
        self._latest = look
        if look.patch and look.patch.whole:
            self.needs_whole = False
        if look.state == "up" and not self.needs_whole:
            self._search(look, counts)
            told += self._news()
        if look.ending or look.state != "up":
            told += self._forget()
        small = self._preview(look) if self._is_camera else None
        counts.seconds = time.perf_counter() - began_s
        return self._report(told, preview=small, decoder=look.counts, detector=counts)

    def close(self) -> Report:
        """Ends every open appearance."""
        return self._report(self._forget())

    def _new_tracker(self) -> Tracker:
        model, threshold = cached_model(self.settings.model), self.settings.threshold
        threshold = model.threshold if threshold is None else threshold
        return Tracker(model, threshold, TILE_PX, self.settings.skin)

    def _forget(self) -> list[Appearance]:
        ended = [story.tell(ended=True) for story in self._stories.values() if story.id]
        self._stories, self._tracker = {}, self._new_tracker()
        self.needs_whole, self._previewed_s = True, -math.inf
        return ended

    def _search(self, look: Look, counts: DetectorCounts) -> None:
        def observe(stage: Stage, given: Windows, passed: Windows) -> None:
            before, after = counts.windows.get(stage.name, (0, 0))
            counts.windows[stage.name] = before + len(given), after + len(passed)
            counts.searched = True

        changed = self._paint(look.patch) if look.patch else np.zeros_like(self._searchable)
        picture, size, last = self._picture, self._display_size, look.ending is not None
        assert picture and size
        relit = bool(look.patch and look.patch.relit)
        self._tracker.look(
            picture,
            changed,
            look.offset,
            last=last,
            relit=relit,
            wanted=self._is_wanted,
            observe=observe,
        )
        for track in self._tracker.in_sight():
            for face in as_faces(track.window[None], picture, size):
                self._record(track, Sighting(look.frame, look.offset, look.time, *face), picture)

    def _paint(self, patch: Patch) -> Mask:
        changed = self._canvas.apply(patch)
        (width, height), canvas = patch.size, self._canvas
        half = np.s_[: (height + 1) // 2, : (width + 1) // 2]
        planes = canvas.y[:height, :width], canvas.u[half], canvas.v[half]
        if self._picture and (self._picture.width, self._picture.height) == patch.size:
            self._picture.refill(*planes)
        else:
            self._picture = Picture(*planes)
            self._searchable = ~ignored_tiles(self.settings.ignore, patch.size)
        self._display_size, self._preview_is_stale = patch.display_size, True
        return changed & self._searchable

    def _is_wanted(self, window: Floats) -> bool:
        return not any(contains(area, self._centre(window)) for area in self.settings.ignore)

    def _centre(self, window: Floats) -> tuple[float, float]:
        """In fractions of the picture. A face that the edge cuts counts as just inside it."""
        (x, y, w, h), (width, height) = window[:4].tolist(), self._canvas.size
        across, down = min(max(x + w / 2, 1), width - 1), min(max(y + h / 2, 1), height - 1)
        return across / width, down / height

    def _record(self, track: Track, sighting: Sighting, picture: Picture) -> None:
        if (story := self._stories.get(track)) is None:
            keep_path, snapshots = not self._is_camera, self.settings.snapshots
            story = self._stories[track] = Story(sighting, keep_path=keep_path, snapshots=snapshots)
        story.add(sighting, self._latest.number, track.window, picture)
        story.moved = track.moved
        for name, zone in self.settings.zones.items():
            if contains(zone, self._centre(track.window)):
                story.zones[name] = None
        if track.accepted and story.id is None:
            seed = f"{self.source.id_seed or self._run}/{next(self._serials)}"
            story.id = hashlib.blake2b(seed.encode(), digest_size=10).hexdigest()

    def _news(self) -> list[Appearance]:
        told = []
        for track, story in list(self._stories.items()):
            if lost := track not in self._tracker.tracks:
                del self._stories[track]
            if story.id and (lost or (self._is_camera and story.has_news())):
                told.append(story.tell(ended=lost))
        return told

    def _preview(self, look: Look) -> bytes | None:
        every_s = PREVIEW_EVERY_S if self._preview_is_stale else PREVIEW_AT_LEAST_EVERY_S
        if self.needs_whole or not self._picture or look.offset - self._previewed_s < every_s:
            return None
        self._previewed_s, self._preview_is_stale = look.offset, False
        return preview(self._picture)

    def _report(self, told: list[Appearance], **work: Any) -> Report:
        look, stories = self._latest, self._stories.values() if self._is_camera else ()
        return Report(
            source=self.source,
            run=self._run,
            number=next(self._numbers),
            offset=look.offset,
            time=look.time,
            appearances=tuple(told),
            present={story.id: story.last for story in stories if story.id},
            display_size=self._display_size,
            state=look.state,
            problem=look.problem,
            ending=look.ending,
            **work,
        )
