"""`facesieve forget`"""

import sys
from typing import Annotated

from typer import Option, confirm

from pipeline.cli import options as o
from pipeline.cli.events import Since, Sources, Until


def forget(
    source: Sources = None,
    since: Since = None,
    until: Until = None,
    everything: Annotated[bool, Option("--all", help="Delete every appearance.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="On a terminal, do not ask first.")] = False,
    out: o.Out = None,
    config: o.ConfigFile = None,
) -> None:
    """Delete appearances for good, with their events and pictures."""
    from detector.errors import UsageError
    from pipeline.bulk.forgetting import forget_unfinished
    from pipeline.bulk.ledger import scanned_files
    from pipeline.config import load
    from pipeline.sink import forgetting, queries
    from pipeline.sink.asking import typed_filter
    from pipeline.sink.store import Store

    if everything == bool(source or since or until):
        raise UsageError("say what to forget: either --all, or any of --source, --since, --until")
    with Store(load(config, camera_urls=False, outputs=False, out=out).out, create=False) as store:
        files = scanned_files(store) if source else {}
        filter = typed_filter(store, source or [], files, since, until)
        if not yes and sys.stdin.isatty() and (count := queries.count(store, filter)):
            confirm(f"Delete {_appearances(count)} for good?", abort=True, err=True)
        forget_unfinished(store, filter)
        print(f"Deleted {_appearances(forgetting.forget(store, filter))}.", file=sys.stderr)


def _appearances(count: int) -> str:
    return f"{count:,} appearance{'' if count == 1 else 's'}"
