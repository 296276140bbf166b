"""What each camera looks like at this moment, for the page, the metrics and the sensors."""

import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

from pipeline.messages import CameraState, Health, Report, Settings, Sighting, Source

SILENT_S = 10.0  # a camera's workers report about once a second, whatever its state
GONE_S = 300.0  # long enough for an alert on a camera that only another machine's config names

State = CameraState | Literal["silent"]


class CameraView(Struct, frozen=True, kw_only=True):
    name: str
    settings: Settings
    heard: float  # on the monotonic clock
    state: State = "connecting"
    problem: str | None = None
    last_frame: float | None = None  # Unix time
    display_size: tuple[int, int] | None = None
    preview: bytes | None = None
    pictured: dict[str, Sighting] = {}  # what was present in the preview
    present: dict[str, Sighting] = {}
    moved: frozenset[str] = frozenset()  # those of `present` that are no posters


class Live:
    """The sink's thread writes and any thread reads: views are replaced, never changed."""

    def __init__(self) -> None:
        self.health = Health(workers={})
        self.disk_low = False
        self.store_up = True
        self.moved_earlier: frozenset[str] = frozenset()  # as an earlier run stored them
        self._views: dict[str, CameraView] = {}
        self._configured: set[str] = set()
        self._removed: dict[str, float] = {}

    def cameras(self) -> list[CameraView]:
        return [_as_of_now(view) for _, view in sorted(self._views.copy().items())]

    def camera(self, name: str) -> CameraView | None:
        view = self._views.get(name)
        return view and _as_of_now(view)

    def names(self) -> set[str]:
        return set(self._views.copy())

    def configure(self, sources: Iterable[Source]) -> None:
        now, wanted = time.monotonic(), {source.name: source.settings for source in sources}
        for name in self._configured - set(wanted):
            del self._views[name]
            self._removed[name] = now
        for name, settings in wanted.items():
            self._views.setdefault(name, CameraView(name=name, settings=settings, heard=now))
            self._removed.pop(name, None)
        self._configured = set(wanted)

    def see(self, report: Report) -> bool:
        """Take in a camera's report, and say whether its sensor may have changed."""
        name, settings, now = report.source.name, report.source.settings, time.monotonic()
        if name in self._removed:  # its workers are still winding down
            return False
        old = self._views.get(name) or CameraView(name=name, settings=settings, heard=now)
        moved = old.moved.union(one.id for one in report.appearances if one.moved)
        self._views[name] = new = CameraView(
            name=name,
            settings=settings,
            heard=now,
            state=report.state,
            problem=report.problem,
            last_frame=report.time if report.decoder.frames else old.last_frame,
            display_size=report.display_size or old.display_size,
            preview=report.preview or old.preview,
            pictured=report.present if report.preview else old.pictured,
            present=report.present,
            moved=frozenset(id for id in report.present if id in moved or id in self.moved_earlier),
        )
        return (new.state, bool(new.moved)) != (old.state, bool(old.moved))

    def was_removed(self, name: str) -> bool:
        return name in self._removed

    def drop_the_gone(self) -> None:
        now = time.monotonic()
        self._removed = {name: at for name, at in self._removed.items() if now - at < SILENT_S}
        self._views = {
            name: view
            for name, view in self._views.items()
            if name in self._configured or now - view.heard < GONE_S
        }


def _as_of_now(view: CameraView) -> CameraView:
    if time.monotonic() - view.heard < SILENT_S:
        return view
    problem = "no worker is reporting on it"
    return structs.replace(view, state="silent", problem=problem, present={}, moved=frozenset())
