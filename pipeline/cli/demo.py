"""`facesieve demo`"""

from typing import Annotated

from typer import Option

from pipeline.cli import options as o


def demo(
    seconds: Annotated[
        float | None,
        Option(metavar="N", min=0.1, max=10**6, help="Stop after this long.  [default: never]"),
    ] = None,
    out: o.Out = None,
    listen: o.Listen = None,
    redis: o.Redis = None,
    model: o.Model = None,
) -> None:
    """Watch a made-up camera, with the page and the metrics."""
    from pipeline.demo import run_demo

    run_demo(seconds, out=out, listen=listen, redis=redis, model=model)
