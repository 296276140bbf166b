"""A worker process that decodes and searches one segment after another."""

from pipeline.runners.notes import Role, Search, Searched
from pipeline.runners.processes.parent import Parent
from pipeline.runners.relay import ProgressRelay
from pipeline.runners.segments import decode_segment, search_segment


def work(_role: Role, parent: Parent) -> None:
    for order in iter(parent.orders.get, None):
        if isinstance(order, Search):
            with ProgressRelay(parent.tell) as relay:
                result = search_segment(order.source, decode_segment(order.source), relay.add)
            parent.tell(Searched(result))
