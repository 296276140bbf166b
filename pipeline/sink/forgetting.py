"""Deleting appearances: those that a user names, and those past a limit of age or size."""

import time
from itertools import islice

from pipeline.outputs.settings import Keep
from pipeline.sink.queries import Filter, find
from pipeline.sink.store import Store, StoreUnavailable

FORGET_BATCH = 500  # a running sink gets its turn between batches
EXPIRE_BATCH = 20  # how far a size limit may overshoot
EXPIRE_BUDGET_S = 0.2  # of each tick, so that a limit set on a large store delays no event much


def forget(store: Store, filter: Filter) -> int:
    """Delete what matches, and leave nothing of it in the store's files. Returns how many."""
    ids, total = (record.id for record in find(store, filter)), 0
    while batch := list(islice(ids, FORGET_BATCH)):
        store.remove(batch)
        total += len(batch)
    try:
        store.settle()
        # Deleted rows are overwritten, but a page that was split may hold older copies of them.
        store.read("VACUUM")
        if not _empty_the_journal(store):
            raise StoreUnavailable("another program is reading the database")
    except StoreUnavailable as error:
        raise StoreUnavailable(
            f"{total:,} deleted, but traces may remain until this is run again: {error}"
        ) from None
    return total


def expire(store: Store, keep: Keep) -> int:
    """Delete some of the oldest ended appearances, while the store is past a limit."""
    total, deadline = 0, time.monotonic() + EXPIRE_BUDGET_S
    while time.monotonic() < deadline and (batch := _past_a_limit(store, keep)):
        store.remove(batch)
        total += len(batch)
    if total:
        _empty_the_journal(store)
    return total


def _past_a_limit(store: Store, keep: Keep) -> list[str]:
    if keep.gigabytes and store.size_bytes() > keep.gigabytes * 1e9:
        before = float("inf")
    elif keep.days:
        before = time.time() - keep.days * 86_400
    else:
        return []
    query = "SELECT id FROM appearances WHERE ended AND stored < ? ORDER BY stored LIMIT ?"
    return [id for (id,) in store.read(query, (before, EXPIRE_BATCH))]


def _empty_the_journal(store: Store) -> bool:
    [(busy, _, _)] = store.read("PRAGMA wal_checkpoint(TRUNCATE)")
    return not busy
