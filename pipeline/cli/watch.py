"""`facesieve watch`"""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pipeline.cli import options as o

if TYPE_CHECKING:
    from pipeline.config import Config


def watch(
    urls: Annotated[
        list[str] | None,
        Argument(metavar="URL", help="Cameras. A video file plays once, at its own pace."),
    ] = None,
    config: o.ConfigFile = None,
    out: o.Out = None,
    redis: o.Redis = None,
    cluster: o.Cluster = None,
    listen: o.Listen = None,
    workers: o.Workers = None,
    model: o.Model = None,
    min_face: o.MinFace = None,
    threshold: o.Threshold = None,
    skin: o.Skin = None,
    sleep: o.Sleep = None,
    deep_sleep: o.DeepSleep = None,
    snapshots: o.Snapshots = None,
    hwaccel: o.Hwaccel = None,
    transport: o.Transport = None,
    ca_file: o.CaFile = None,
    verify_tls: o.VerifyTls = None,
) -> None:
    """Watch cameras until stopped. SIGHUP reloads the config file."""
    options = {name: value for name, value in locals().items() if name not in ("urls", "config")}
    from detector.errors import UsageError
    from detector.locations import SHIPPED, model_path
    from pipeline import runners
    from pipeline.config import load

    def read() -> "Config":
        loaded = load(config, urls=urls or (), **options)
        if not loaded.cameras:
            raise UsageError("there is no camera: give a URL, or a --config file that has one")
        for name in {camera.settings.model for camera in loaded.cameras.values()}:
            if model_path(name).parent != SHIPPED:
                from detector.model import load_model

                load_model(name)  # so that a reload with a damaged one changes nothing
        return loaded

    runners.watch(read(), read)
