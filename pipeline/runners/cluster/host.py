"""`watch --redis` and `worker`: this machine's part of a cluster."""

from collections.abc import Collection
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Literal

import redis

from pipeline.config import Config
from pipeline.runners.cluster.connection import connect_and_check
from pipeline.runners.controls import Controls, Reload
from pipeline.runners.notes import Role, Watch
from pipeline.runners.processes.crew import Crew

if TYPE_CHECKING:
    from pipeline.runners.cluster.sink import ClusterSink

Stage = Literal["decoder", "detector", "sink"]

POLL_S = 0.2


def watch_cameras(config: Config, reload: Reload) -> None:
    _host(("decoder", "detector", "sink"), config, reload, watching=True)


def run_role(stage: Stage, config: Config, reload: Reload) -> None:
    _host((stage,), config, reload, watching=False)


def _host(stages: Collection[Stage], config: Config, reload: Reload, watching: bool) -> None:
    with (
        Controls(config, reload) as controls,
        connect_and_check(config.redis or "") as client,
        _open_sink(client, config) if "sink" in stages else nullcontext() as sink,
        Crew() as crew,
    ):

        def reconfigure(config: Config) -> None:
            if sink:
                sink.reconfigure(config)
            _staff(crew, stages, config, watching)

        _staff(crew, stages, config, watching)
        while not controls.stopping:
            if watching and controls.all_played and sink and sink.can_finish():
                break
            for _, note in crew.poll(0 if sink else POLL_S):
                controls.hear(note)
            if sink:
                sink.step()
            controls.reload_if_asked(reconfigure)
        crew.stop(controls.stop_asked)
        if sink:
            sink.flush(end_open=watching)
    if watching:
        controls.raise_if_a_file_failed()


def _open_sink(client: redis.Redis, config: Config) -> "ClusterSink":
    from pipeline.runners.cluster.sink import ClusterSink  # other workers need no web server

    return ClusterSink(client, config)


def _staff(crew: Crew, stages: Collection[Stage], config: Config, watching: bool) -> None:
    """Start the workers that are missing, and give the decoders their cameras."""
    cameras = tuple(config.cameras.values())
    size = min(config.workers, len(cameras)) if watching else config.workers
    role = partial(
        Role,
        redis=config.redis or "",
        cluster=config.cluster,
        models=frozenset(each.settings.model for each in cameras or (config,)),
        takes_segments=not watching,  # no file may slow or crash the workers of `watch`
    )
    for stage in stages:
        while stage != "sink" and sum(each.role.name == stage for each in crew.workers) < size:
            crew.hire(role(name=stage))
    for worker in crew.workers:
        if worker.role.name == "decoder":
            worker.tell(Watch.of(cameras))
