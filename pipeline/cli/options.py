"""Options that several commands share.

Each defaults to None, for "not given", and goes to `pipeline.config.load` under its own name:

    def watch(config: ConfigFile = None, min_face: MinFace = None) -> None:
        load(config, min_face=min_face)
"""

from pathlib import Path
from typing import Annotated

from typer import Option

ConfigFile = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="A TOML file of cameras, outputs and options."),
]
Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="Where results are stored.  [default: ./facesieve-out]"),
]
Redis = Annotated[
    str | None,
    Option(
        "--redis",
        metavar="URL",
        help="Work through Redis: redis://, rediss:// or unix://. Also $FACESIEVE_REDIS.",
    ),
]
Cluster = Annotated[
    str | None,
    Option("--cluster", metavar="NAME", help="Keeps sites on one Redis apart.  [default: default]"),
]
Listen = Annotated[
    str | None,
    Option(
        "--listen",
        metavar="HOST:PORT",
        help="Serve the page, /metrics and /healthz here.  [default: 127.0.0.1:9470; scan: off]",
    ),
]
Workers = Annotated[
    int | None,
    Option("--workers", metavar="N", help="How much runs in parallel.  [default: one a core]"),
]
Model = Annotated[
    str | None,
    Option("--model", metavar="NAME|FILE", help="default, kurylyak, pakazad or a model's file."),
]
MinFace = Annotated[
    int | None,
    Option("--min-face", metavar="PX", help="The width of the smallest face.  [default: 24]"),
]
Threshold = Annotated[
    float | None,
    Option("--threshold", metavar="0..1", help="The score a face needs.  [default: the model's]"),
]
Skin = Annotated[
    bool | None,
    Option("--skin/--no-skin", help="Save time by searching skin colours first.  [default: on]"),
]
Sleep = Annotated[
    bool | None,
    Option("--sleep/--no-sleep", help="Save decoding while a scene is idle.  [default: on]"),
]
DeepSleep = Annotated[
    bool | None,
    Option(
        "--deep-sleep/--no-deep-sleep",
        help="Save more on noisy video, but miss some visits between keyframes.  [default: off]",
    ),
]
Snapshots = Annotated[
    bool | None,
    Option("--snapshots/--no-snapshots", help="Store each face's best picture.  [default: on]"),
]
Hwaccel = Annotated[
    str | None,
    Option("--hwaccel", metavar="DEVICE", help="Decode in hardware, such as cuda or qsv."),
]
Transport = Annotated[
    str | None,
    Option("--transport", metavar="tcp|udp", help="How RTSP video travels.  [default: tcp]"),
]
CaFile = Annotated[
    Path | None,
    Option("--ca-file", metavar="FILE", help="Certificates to trust for rtsps:// and https://."),
]
VerifyTls = Annotated[
    bool | None,
    Option("--verify-tls/--no-verify-tls", help="Check cameras' certificates.  [default: on]"),
]
