"""Questions about stored appearances.

The order is by start time, with files of unknown time first; then by source, offset and id. So
it does not depend on which worker finished first.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from pipeline.sink.records import (
    COLUMNS,
    NO_TIME,
    Record,
    from_row,
    pack_zones,
    start_key,
    to_json,
    unpack_zones,
)
from pipeline.sink.store import Store

BATCH = 2000


class Filter(Struct, frozen=True, kw_only=True):
    """Appearances that were in view at some moment from `since` up to, not including, `until`."""

    sources: tuple[str, ...] = ()  # none: all
    since: float | None = None
    until: float | None = None
    zone: str | None = None
    min_score: float | None = None
    by_offset: bool = False  # keep to files of unknown time, and measure in offsets

    @property
    def clock(self) -> str:
        return "offset" if self.by_offset else "time"


def get(store: Store, id: str) -> Record | None:
    rows = store.read(f"SELECT {COLUMNS} FROM appearances WHERE id = ?", (id,))
    return from_row(rows[0]) if rows else None


def page(
    store: Store,
    filter: Filter,
    *,
    after: Record | None = None,
    limit: int = 50,
    newest_first: bool = True,
) -> list[Record]:
    """Up to `limit` appearances, going on from `after`, the last of the page before."""
    selection, values = _select(filter)
    key = ["start_time", "source", "start_offset", "id"]
    if len(filter.sources) == 1:
        key.remove("source")
    if after:
        marks = ", ".join(f":after_{column}" for column in key)
        selection += f" AND ({', '.join(key)}) {'<' if newest_first else '>'} ({marks})"
        values |= {
            "after_start_time": start_key(after),
            "after_source": after.source,
            "after_start_offset": round(after.first.offset, 3),
            "after_id": after.id,
        }
    order = ", ".join(f"{column} {'DESC' if newest_first else 'ASC'}" for column in key)
    query = f"SELECT {COLUMNS} {selection} ORDER BY {order} LIMIT :limit"
    return [from_row(row) for row in store.read(query, values | {"limit": limit})]


def find(store: Store, filter: Filter) -> Iterator[Record]:
    """Every match, oldest first. No lock is held between batches, so the reader may dawdle."""
    last = None
    while batch := page(store, filter, after=last, limit=BATCH, newest_first=False):
        yield from batch
        if len(batch) < BATCH:
            return
        last = batch[-1]


def count(store: Store, filter: Filter) -> int:
    selection, values = _select(filter)
    return int(store.read(f"SELECT count(*) {selection}", values)[0][0])


def timeline(store: Store, filter: Filter, edges: Sequence[float]) -> list[int]:
    """How many start between each edge and the next. The edges replace the filter's times."""
    selection, values = _select(structs.replace(filter, since=None, until=None))
    start = f"start_{filter.clock}"
    query = f"SELECT count(*) {selection} AND {start} >= :low AND {start} < :high"
    buckets = (values | {"low": low, "high": high} for low, high in pairwise(edges))
    return [store.read(query, bucket)[0][0] for bucket in buckets]


def span(store: Store, filter: Filter) -> tuple[float, float] | None:
    """The earliest and the latest start, among those that have one on the filter's clock."""
    selection, values = _select(filter)
    start = f"start_{filter.clock}"
    query = f"SELECT {start} {selection} AND {start} > {NO_TIME} ORDER BY {start}"
    if earliest := store.read(f"{query} LIMIT 1", values):
        return earliest[0][0], (store.read(f"{query} DESC LIMIT 1", values) or earliest)[0][0]
    return None


def sources(store: Store) -> list[str]:
    return _distinct(store, "source")


def zones(store: Store) -> list[str]:
    return sorted({zone for packed in _distinct(store, "zones") for zone in unpack_zones(packed)})


def _distinct(store: Store, column: str) -> list[str]:
    """Hop from value to value along the column's index, where DISTINCT would read all of it."""
    rows = store.read(
        f"""WITH RECURSIVE hop(value) AS (
            SELECT min({column}) FROM appearances
            UNION ALL
            SELECT (SELECT min({column}) FROM appearances WHERE {column} > value)
            FROM hop WHERE value IS NOT NULL
        ) SELECT value FROM hop WHERE value IS NOT NULL"""
    )
    return [value for (value,) in rows]


def _select(filter: Filter) -> tuple[str, dict[str, object]]:
    """`FROM ... WHERE ...` and its values."""
    one, clock = len(filter.sources) == 1, filter.clock
    conditions = {
        "source = :source": one,
        "+source IN (SELECT value FROM json_each(:sources))": len(filter.sources) > 1,
        f"start_time = {NO_TIME}": filter.by_offset,
        f"end_{clock} >= :since": filter.since is not None,
        f"start_{clock} < :until AND end_{clock} IS NOT NULL": filter.until is not None,
        "score >= :min_score": filter.min_score is not None,
        "instr(zones, :zone)": filter.zone is not None,
    }
    where = " AND ".join(text for text, wanted in conditions.items() if wanted) or "1"
    values = structs.asdict(filter) | {
        "source": filter.sources[0] if one else None,
        "sources": to_json(filter.sources),
        "zone": pack_zones([filter.zone or ""]),
    }
    return f"FROM appearances INDEXED BY {'by_source' if one else 'by_time'} WHERE {where}", values
