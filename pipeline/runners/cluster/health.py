"""The cluster's workers and queues, for the metrics."""

from pipeline.messages import Health
from pipeline.runners.backlog import MAX_BACKLOG
from pipeline.runners.cluster.leases import Board, Member


def count_workers(board: Board, role: str) -> int:
    return len(board.members_of(role)) + len(board.members_of(f"scan-{role}"))


def measure_health(member: Member, malformed: int = 0) -> Health:
    board, keys = member.board, member.keys
    queues = {
        "looks": _measure(member, [keys.looks(job) for job in board.holders("decoder")]),
        "reports": _measure(member, [keys.reports]),
    }
    return Health(
        workers={role: count_workers(board, role) for role in ("decoder", "detector", "sink")},
        queue_depth={name: depth for name, (depth, _, _) in queues.items()},
        queue_bytes={name: size for name, (_, size, _) in queues.items()},
        queue_age_s={name: age_s for name, (_, _, age_s) in queues.items()},
        paused=queues["reports"][0] >= MAX_BACKLOG,
        malformed=malformed,
    )


def _measure(member: Member, streams: list[str]) -> tuple[int, int, float]:
    """Entries, bytes, and the age of the oldest entry in the longest of these streams."""
    pipeline = member.redis.pipeline(transaction=False)
    for stream in streams:
        pipeline.xlen(stream)
        pipeline.memory_usage(stream)
    replies = pipeline.execute()
    depths, sizes = replies[::2], replies[1::2]
    if not any(depths):
        return 0, 0, 0.0
    size = sum(size or 0 for size, depth in zip(sizes, depths, strict=True) if depth)
    return sum(depths), size, _age_s(member, streams[depths.index(max(depths))])


def _age_s(member: Member, stream: str) -> float:
    """By Redis's clock, which an entry's id begins with."""
    pipeline = member.redis.pipeline(transaction=False)
    pipeline.xrange(stream, count=1)
    pipeline.time()
    oldest, (now_s, now_us) = pipeline.execute()
    if not oldest:
        return 0.0
    return max(0.0, float(now_s + now_us / 1e6) - int(oldest[0][0].partition(b"-")[0]) / 1e3)
