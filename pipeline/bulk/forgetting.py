"""The part of `forget` that reaches the faces an interrupted scan has found and not yet stored."""

import logging
import math

from pipeline.bulk.ledger import Entry, Ledger, has_ledger
from pipeline.messages import Appearance
from pipeline.sink.queries import Filter
from pipeline.sink.store import Store

log = logging.getLogger(__name__)


def forget_unfinished(store: Store, filter: Filter) -> None:
    """Segments that wait to be joined go whole, since the next scan can search them again."""
    if not has_ledger(store):
        return
    with store.lock("scan") as locked:
        if not locked:
            log.warning("a scan is running: faces that it has yet to store are not forgotten")
            return
        ledger = Ledger(store)
        with store.transaction():
            for entry in ledger.entries().values():
                if not entry.finished and entry.source in (filter.sources or [entry.source]):
                    gone = {each.id for each in entry.held if _is_within(each, entry, filter)}
                    entry.held = [each for each in entry.held if each.id not in gone]
                    ledger.drop_unjoined(entry.path, gone)
                    ledger.save(entry)


def _is_within(appearance: Appearance, entry: Entry, filter: Filter) -> bool:
    timed = entry.timed(appearance)
    if filter.by_offset != (timed.first.time is None):
        return not filter.by_offset and filter.since is None and filter.until is None
    first, last = (seen.time or seen.offset for seen in (timed.first, timed.last))
    since = -math.inf if filter.since is None else filter.since
    return last >= since and (filter.until is None or first < filter.until)
