"""A filter from what the user typed."""

import logging
import os
from collections.abc import Sequence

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
    since: str | None,
    until: str | None,
    zone: str | None = None,
    min_score: float | None = None,
) -> Filter:
    start, end = (None if text is None else parse_time(text) for text in (since, until))
    if start is not None and end is not None and start >= end:
        raise UsageError("--since must come before --until")
    names = _expand(store, [_valid(source) for source in sources])
    if zone is not None and (zone := _valid(zone)) not in queries.zones(store):
        log.warning("no appearance is stored in a zone named %s", printable(zone))
    timeless = Filter(sources=names, by_offset=True)
    if (since or until) and queries.page(store, timeless, limit=1):
        log.warning("files whose time of recording is unknown match no --since or --until")
    return Filter(sources=names, since=start, until=end, zone=zone, min_score=min_score)


def _expand(store: Store, typed: Sequence[str]) -> tuple[str, ...]:
    """A folder stands for the files in it. An unknown name stays, since none would mean all."""
    stored = queries.sources(store) if typed else []
    names: list[str] = []
    for name in typed:
        found = [name] if name in stored else _files_at(store, name, stored)
        if not found:
            log.warning("no appearance is stored from a source named %s", printable(name))
        names += found or [name]
    return tuple(dict.fromkeys(names))


def _files_at(store: Store, path: str, stored: Sequence[str]) -> list[str]:
    place = os.path.normpath(path) + "/"
    inside = [name for name in stored if path and f"{os.path.normpath(name)}/".startswith(place)]
    query = "SELECT file FROM appearances WHERE source = ? LIMIT 1"
    return [name for name in inside if store.read(query, (name,)) == [(1,)]]


def _valid(argument: str) -> str:
    return os.fsencode(argument).decode(errors="backslashreplace")
