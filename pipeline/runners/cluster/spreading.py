"""Which cameras a worker should take, so that they spread evenly with nobody in charge."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence


def free_to_take(
    me: str,
    workers: Collection[str],
    owners: Mapping[str, str],
    free: Sequence[str],
    overdue: Collection[str],
) -> list[str]:
    """Up to an even share of `free`, and past that what the others have left alone too long."""
    loads = _loads(workers, owners)
    share = (len(owners) + len(free)) // len(loads)
    if loads[me] == min(loads.values()):
        share = max(share, loads[me] + 1)
    room = max(0, share - loads[me])
    return [*free[:room], *(job for job in free[room:] if job in overdue)]


def to_ask_for(
    me: str, workers: Collection[str], owners: Mapping[str, str], movable: Sequence[str]
) -> list[str]:
    """Cameras of the busiest workers, for as long as each move makes the spread more even."""
    loads = _loads(workers, owners)
    asked: list[str] = []
    left = [job for job in movable if loads[owners[job]] >= loads[me] + 2]
    while left:
        job = max(left, key=lambda job: loads[owners[job]])
        asked.append(job)
        loads.update({owners[job]: -1, me: 1})
        left = [other for other in left if other != job and loads[owners[other]] >= loads[me] + 2]
    return asked


def _loads(workers: Collection[str], owners: Mapping[str, str]) -> Counter[str]:
    loads = Counter(dict.fromkeys(workers, 0))
    loads.update(owners.values())
    return loads
