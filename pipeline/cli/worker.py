"""`facesieve worker`"""

from functools import partial
from typing import Annotated, Literal

from typer import Argument

from pipeline.cli import options as o


def worker(
    role: Annotated[Literal["decoder", "detector", "sink"], Argument(help="The stage to run.")],
    redis: o.Redis = None,
    config: o.ConfigFile = None,
    cluster: o.Cluster = None,
    workers: o.Workers = None,
    out: o.Out = None,
    listen: o.Listen = None,
) -> None:
    """Add decoders, detectors or a sink to a cluster, from any machine that reaches its Redis."""
    from detector.errors import UsageError
    from pipeline.config import load
    from pipeline.runners.cluster.host import run_role

    read = partial(load, config, camera_urls=role == "decoder", outputs=role == "sink")
    read = partial(read, redis=redis, cluster=cluster, workers=workers, out=out, listen=listen)
    if not (loaded := read()).redis:
        raise UsageError("a worker needs --redis URL, or FACESIEVE_REDIS in its environment")
    run_role(role, loaded, read)
