"""The two ways to join decoders, detectors and the sink: embedded, or through Redis.

Each is imported only when it is used, so that a short scan starts quickly.
"""

from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING

from pipeline.messages import Health, Source
from pipeline.runners.segments import Progress, SegmentResult, decode_segment, search_segment

if TYPE_CHECKING:
    from pipeline.config import Config

__all__ = ["SegmentResult", "run_segments", "watch"]


def watch(config: "Config", reload: "Callable[[], Config] | None" = None) -> None:
    """Watch the cameras until SIGTERM or SIGINT, or until all are files that have ended.

    SIGHUP takes the cameras anew from `reload`. Call it from the main thread.
    """
    if config.redis:
        from pipeline.runners.cluster.host import watch_cameras
    else:
        from pipeline.runners.embedded.watch import watch_cameras
    watch_cameras(config, reload)


def run_segments(
    sources: Iterable[Source],
    *,
    workers: int = 1,
    redis: str | None = None,
    cluster: str = "default",
    progress: Progress = lambda report: None,
    health: Callable[[Health], None] = lambda health: None,
) -> Generator[SegmentResult, None, None]:
    """One result for each of `sources`, in any order. Closing the generator stops the workers.

    `sources` is read only as workers come free. `progress` gets every report, including those of
    a try that is later repeated. All three are called in the caller's thread.
    """
    if redis:
        from pipeline.runners.cluster.scan import scan_through_redis

        yield from scan_through_redis(iter(sources), workers, redis, cluster, progress, health)
    elif workers > 1:
        from pipeline.runners.embedded.scan import scan_in_children

        yield from scan_in_children(iter(sources), workers, progress, health)
    else:
        health(Health(workers={"decoder": 1, "detector": 1, "sink": 1}))
        for source in sources:
            yield search_segment(source, decode_segment(source), progress)
