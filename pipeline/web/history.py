"""Stored appearances, as the page's filters ask for them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, structs
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pipeline.sink import queries
from pipeline.sink.queries import Filter
from pipeline.sink.records import Record
from pipeline.sink.store import Store
from pipeline.web.replies import as_jpeg, as_json

PAGE_SIZE = 60
MAX_EDGES = 200

Seconds = Annotated[float, Meta(ge=-1e12, le=1e12)]


class Question(Struct, kw_only=True):
    """A request's query string."""

    source: str | None = None
    zone: str | None = None
    since: Seconds | None = None
    until: Seconds | None = None
    last: Seconds | None = None  # counted back from now by our clock, since a browser's may be off
    since_offset: Seconds | None = None
    until_offset: Seconds | None = None
    after: str | None = None  # the id that the page before ended with
    edge: Annotated[list[Seconds], Meta(max_length=MAX_EDGES)] = []


@dataclass
class History:
    out: Path

    def appearances(self, request: Request) -> Response:
        with self._asking(request) as (store, question, filter):
            after = queries.get(store, question.after) if question.after else None
            if question.after and after is None:
                raise HTTPException(410, "The list has changed: appearances have been deleted.")
            records = queries.page(
                store, filter, after=after, limit=PAGE_SIZE + 1, newest_first=not filter.by_offset
            )
        shown = [_describe(record) for record in records[:PAGE_SIZE]]
        return as_json(appearances=shown, more=len(records) > PAGE_SIZE)

    def summary(self, request: Request) -> Response:
        """What to offer as filters, how many match, and what their timeline should cover."""
        with self._asking(request) as (store, question, filter):
            sources = queries.sources(store)
            # Offsets in different files have nothing to do with each other.
            comparable = not filter.by_offset or question.source or len(sources) == 1
            return as_json(
                sources=sources,
                zones=queries.zones(store),
                total=queries.count(store, filter),
                clock=filter.clock,
                span=_span(store, question, filter) if comparable else None,
            )

    def timeline(self, request: Request) -> Response:
        with self._asking(request) as (store, question, filter):
            return as_json(counts=queries.timeline(store, filter, question.edge))

    def snapshot(self, request: Request) -> Response:
        with Store(self.out, create=False) as store:
            return as_jpeg(store.snapshots.read(request.query_params.get("id", "")))

    @contextmanager
    def _asking(self, request: Request) -> Iterator[tuple[Store, Question, Filter]]:
        values = {**request.query_params, "edge": request.query_params.getlist("edge")}
        try:
            question = msgspec.convert(values, Question, strict=False)
        except msgspec.ValidationError as error:
            raise HTTPException(400, f"The filter is wrong: {error}") from None
        with Store(self.out, create=False) as store:
            yield store, question, _filter(store, question)


def _filter(store: Store, question: Question) -> Filter:
    """Measure in time, unless all that there is to show comes from files of unknown time."""
    chosen = Filter(sources=(question.source,) if question.source else ())
    since = time.time() - question.last if question.last else question.since
    until = question.until
    by_offset = since is None and until is None and queries.span(store, chosen) is None
    if by_offset:
        since, until = question.since_offset, question.until_offset
    return structs.replace(
        chosen, zone=question.zone or None, since=since, until=until, by_offset=by_offset
    )


def _span(store: Store, question: Question, filter: Filter) -> tuple[float, float] | None:
    if (found := queries.span(store, filter)) is None:
        return None
    start = found[0] if filter.since is None else filter.since
    end = time.time() if question.last else found[1] + 0.001  # the last start lies inside
    return start, max(start, end) if filter.until is None else filter.until


def _describe(record: Record) -> dict[str, object]:
    return {
        "id": record.id,
        "source": record.source,
        "file": record.file,
        "time": record.first.time,
        "offset": record.first.offset,
        "duration_s": _duration_s(record),
        "score": record.best.score,
        "zones": record.zones,
        "moved": record.moved,
        "ended": record.ended,
        "snapshot": record.snapshot_bytes or None,  # a better picture has another size
    }


def _duration_s(record: Record) -> float:
    first, last = record.first, record.last
    if first.time is None or last.time is None:
        return last.offset - first.offset
    return last.time - first.time
