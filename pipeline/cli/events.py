"""`facesieve events`"""

import sys
from typing import Annotated, Literal

from typer import Option

from pipeline.cli import options as o

Sources = Annotated[
    list[str] | None,
    Option("--source", metavar="NAME", help="A camera, a file or a folder. May be repeated."),
]
Since = Annotated[
    str | None,
    Option(
        metavar="TIME", help="Such as '2027-01-02 10:30', local unless it names a zone, or 12h."
    ),
]
Until = Annotated[str | None, Option(metavar="TIME", help="Up to this time, and not including it.")]


def events(
    source: Sources = None,
    since: Since = None,
    until: Until = None,
    zone: Annotated[
        str | None, Option(metavar="NAME", help="Only those seen in this zone.")
    ] = None,
    min_score: Annotated[
        float | None, Option(min=0, max=1, metavar="0..1", help="Only those that scored this.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "csv", "text"] | None,
        Option(help="[default: text on a terminal, else jsonl]"),
    ] = None,
    refused: Annotated[
        str | None,
        Option(metavar="OUTPUT", help="Instead, print the events that this output set aside."),
    ] = None,
    out: o.Out = None,
    config: o.ConfigFile = None,
) -> None:
    """List stored appearances, oldest first."""
    from detector.errors import UsageError
    from pipeline.bulk.ledger import scanned_files
    from pipeline.config import load
    from pipeline.outputs.delivery import refused_by
    from pipeline.sink.asking import typed_filter
    from pipeline.sink.export import export
    from pipeline.sink.printing import print_events
    from pipeline.sink.queries import find
    from pipeline.sink.store import Store

    if refused and {bool(source) or None, since, until, zone, min_score, format} != {None}:
        raise UsageError("--refused takes no filter and no --format")
    with Store(load(config, camera_urls=False, outputs=False, out=out).out, create=False) as store:
        if refused:
            print_events(refused_by(refused, store))
        else:
            files = scanned_files(store) if source else {}
            filter = typed_filter(store, source or [], files, since, until, zone, min_score)
            found = find(store, filter)
            export(found, store.out, format or ("text" if sys.stdout.isatty() else "jsonl"))
