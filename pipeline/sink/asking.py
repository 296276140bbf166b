"""A filter from what the user typed."""

import logging
import os
from collections.abc import Mapping, Sequence

from detector.errors import UsageError
from pipeline.sink import queries
from pipeline.sink.printing import printable
from pipeline.sink.queries import Filter
from pipeline.sink.store import Store
from pipeline.sink.times import parse_time

log = logging.getLogger(__name__)


def typed_filter(
    store: Store,
    sources: Sequence[str],
    files: Mapping[bytes, str],
    since: str | None,
    until: str | None,
    zone: str | None = None,
    min_score: float | None = None,
) -> Filter:
    """`files` gives each scanned file's source, by its real path."""
    start, end = (None if text is None else parse_time(text) for text in (since, until))
    if start is not None and end is not None and start >= end:
        raise UsageError("--since must come before --until")
    names = _expand(store, sources, files)
    if zone is not None and (zone := _valid(zone)) not in queries.zones(store):
        log.warning("no appearance is stored in a zone named %s", printable(zone))
    timeless = Filter(sources=names, by_offset=True)
    if (since or until) and queries.page(store, timeless, limit=1):
        log.warning("files whose time of recording is unknown match no --since or --until")
    return Filter(sources=names, since=start, until=end, zone=zone, min_score=min_score)


def _expand(store: Store, typed: Sequence[str], files: Mapping[bytes, str]) -> tuple[str, ...]:
    """A folder stands for the files in it. An unknown name stays, since none would mean all."""
    stored = set(queries.sources(store)) if typed else set()
    query = "SELECT file FROM appearances WHERE source = ? LIMIT 1"
    unlisted = stored.difference(files.values())
    cameras = {name for name in unlisted if store.read(query, (name,)) != [(1,)]}
    spellings, names = [*files.values(), *(unlisted - cameras)], []
    for given in typed:
        name = _valid(given)
        found = [name] if name in cameras else _files_at(given, files, spellings)
        if stored.isdisjoint(found):
            log.warning("no appearance is stored from a source named %s", printable(name))
        names += found or [name]
    return tuple(dict.fromkeys(names))


def _files_at(path: str, files: Mapping[bytes, str], spellings: list[str]) -> list[str]:
    """Those that lie there as seen from here; or else those that were spelled so when scanned."""
    if not path:
        return []
    place = os.fsencode(os.path.realpath(path)).rstrip(b"/") + b"/"
    there = [source for real, source in files.items() if (real + b"/").startswith(place)]
    spelling = os.path.normpath(_valid(path)) + "/"
    spelled = [name for name in spellings if f"{os.path.normpath(name)}/".startswith(spelling)]
    if there and any(not os.path.isabs(name) for name in {*spelled} - {*there}):  # noqa: PTH117
        raise UsageError(
            f"{_valid(path)} also names files that were scanned from another folder, or through a "
            "link: give an absolute path"
        )
    return [*there, *spelled]


def _valid(argument: str) -> str:
    return os.fsencode(argument).decode(errors="backslashreplace")
