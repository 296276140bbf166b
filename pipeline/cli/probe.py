"""`facesieve probe`"""

import sys
from typing import Annotated

from typer import Argument, Option

from pipeline.cli import options as o


def probe(
    url: Annotated[
        str, Argument(metavar="URL", help="A camera's URL, its name in --config, or a video file.")
    ],
    seconds: Annotated[
        float, Option(metavar="N", min=1, max=600, help="The longest wait for two keyframes.")
    ] = 15,
    config: o.ConfigFile = None,
    model: o.Model = None,
    min_face: o.MinFace = None,
    hwaccel: o.Hwaccel = None,
    transport: o.Transport = None,
    ca_file: o.CaFile = None,
    verify_tls: o.VerifyTls = None,
) -> None:
    """Say what a camera sends and costs to watch, or why it cannot be reached."""
    options = {k: v for k, v in locals().items() if k not in ("url", "seconds", "config")}
    import msgspec

    from pipeline.config import camera_from_url, load
    from pipeline.probing import describe, examine

    named = load(config, outputs=False, **options).cameras if config else {}
    findings = examine(named.get(url) or camera_from_url(url, **options), seconds)
    print(describe(findings) if sys.stdout.isatty() else msgspec.json.encode(findings).decode())
