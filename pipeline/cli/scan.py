"""`facesieve scan`."""

import signal
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pipeline.cli import options

if TYPE_CHECKING:
    from pipeline.bulk.scanning import Scan

Paths = Annotated[list[str], Argument(metavar="PATH", help="Video files and folders.")]
Start = Annotated[
    str | None,
    Option(metavar="TIME", help="When one file's recording began: 2027-01-02T10:00:00+01:00."),
]
Timezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The zone of times in file names and --start: Europe/Paris."),
]
Replace = Annotated[
    bool, Option("--replace", help="Scan again what is partial or had other settings.")
]
Boxes = Annotated[
    Path | None, Option(metavar="FILE", help="Write a JSON line for each frame with a face.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write an HTML page: a timeline and every face.")
]
Clips = Annotated[
    Path | None, Option(metavar="DIR", help="Cut a clip of each appearance, without re-encoding.")
]
Boxed = Annotated[
    Path | None, Option(metavar="DIR", help="Write a copy of each video with boxes drawn.")
]


def scan(
    paths: Paths,
    out: options.Out = None,
    workers: options.Workers = None,
    start: Start = None,
    timezone: Timezone = None,
    report: Report = None,
    clips: Clips = None,
    boxed: Boxed = None,
    boxes: Boxes = None,
    replace: Replace = False,
    model: options.Model = None,
    min_face: options.MinFace = None,
    threshold: options.Threshold = None,
    skin: options.Skin = None,
    sleep: options.Sleep = None,
    deep_sleep: options.DeepSleep = None,
    snapshots: options.Snapshots = None,
    hwaccel: options.Hwaccel = None,
    config: options.ConfigFile = None,
    redis: options.Redis = None,
    cluster: options.Cluster = None,
    listen: options.Listen = None,
) -> None:
    """Search video files and folders at full speed. Run it again to resume."""
    from pipeline.bulk.clock import Clock
    from pipeline.bulk.exports import Exports
    from pipeline.bulk.scanning import open_scan
    from pipeline.bulk.telling import complain, say, summary
    from pipeline.config import load

    chosen = load(
        config, camera_urls=False, out=out, workers=workers, redis=redis, cluster=cluster,
        listen=listen, model=model, min_face=min_face, threshold=threshold, skin=skin, sleep=sleep,
        deep_sleep=deep_sleep, snapshots=snapshots, hwaccel=hwaccel,
    )  # fmt: skip
    clock, exports = Clock.parse(start, timezone), Exports(boxes, report, clips, boxed)
    exports.check([*paths, chosen.settings.model, *([str(config)] if config else [])])
    with open_scan(paths, chosen, clock, replace) as running, ExitStack() as stack:
        if listen:
            from pipeline.web import serving

            registry = running.sink.registry
            stack.enter_context(serving(chosen.listen, chosen.token, chosen.out, registry=registry))
        _run(running)
        for line in summary(running):
            say(line)
        failed = bool(running.problems())
        for source, why in exports.write(running, clock.zone):
            failed = True
            complain(source, why)
    raise typer.Exit(int(failed))


def _run(running: "Scan") -> None:
    from pipeline.bulk.telling import Meter, say
    from pipeline.sink.printing import print_events

    meter = Meter(running.tally)
    running.on_tick = meter.show
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(meter), closing(running.run()) as batches:
            for events in filter(None, batches):
                with meter.aside():
                    print_events(events)
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to go on from here.")
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)
