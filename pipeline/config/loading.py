"""Laying the command line over the environment, and that over the file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from detector.errors import FacesieveError, UsageError
from pipeline.config.checking import BadKey, check
from pipeline.config.model import Camera, Config
from pipeline.config.reading import read_toml
from pipeline.config.schema import CameraTable, FileTable
from pipeline.config.urls import camera_names, camera_url, local_path, redis_url
from pipeline.messages import Settings
from pipeline.secrets import redact

ENVIRONMENT = {"redis": "FACESIEVE_REDIS", "token": "FACESIEVE_TOKEN"}
FILES_LABEL = "files"  # what the metrics call all scanned files together
UNUSED_URL = "unused://"

Values = dict[str, Any]
Built = TypeVar("Built", bound=Struct)


def load(
    path: Path | None = None,
    *,
    urls: Sequence[str] = (),
    camera_urls: bool = True,
    outputs: bool = True,
    **options: Any,
) -> Config:
    """The config in the file at `path`, with a camera added for each of `urls`.

    `options` are the command line's, named as the file's keys; None stands for one not given.
    With `camera_urls` or `outputs` false, those are left empty and their secrets are not needed.
    """
    overrides = _check_options(options)
    values, cameras = overrides, {}
    if path:
        try:
            raw = _without_unused(read_toml(path), overrides, camera_urls, outputs)
            file = check(FileTable, raw)
            values = _given(file, path.parent) | overrides
            cameras = {
                name: _file_camera(name, table, path.parent, values, overrides)
                for name, table in (file.cameras or {}).items()
            }
        except UsageError as error:
            raise UsageError(redact(f"{path}: {error}")) from None
    urls = list(dict.fromkeys(urls))
    for name, url in zip(camera_names(urls), urls, strict=True):
        if name in cameras:
            raise UsageError(f"{path} already has a camera named {name}: leave out its URL")
        cameras[name] = _camera(name, camera_url(url, None, None, Path()), values)
    return _build(Config, values, settings=_build(Settings, values), cameras=cameras)


def camera_from_url(url: str, **options: Any) -> Camera:
    """One camera, named for its host."""
    [camera] = load(urls=[url], **options).cameras.values()
    return camera


def _check_options(options: Values) -> Values:
    given = {
        key: str(value) if isinstance(value, Path) else value
        for key, value in options.items()
        if value is not None
    }
    inherited = {key: os.environ[name] for key, name in ENVIRONMENT.items() if os.getenv(name)}
    try:
        return _given(check(FileTable, inherited | given), Path())
    except BadKey as error:
        key = error.key[0]
        name = f"--{key.replace('_', '-')}" if key in given else ENVIRONMENT[key]
        raise UsageError(f"{name} {error.problem}") from None


def _without_unused(raw: Values, overrides: Values, camera_urls: bool, outputs: bool) -> Values:
    """Leave out the secrets that this run has no use for, so that they need not be set."""
    cameras = raw.get("cameras")
    if not camera_urls and isinstance(cameras, dict):
        for table in (table for table in cameras.values() if isinstance(table, dict)):
            for key in ("url_env", "username_env", "password_env"):
                table.pop(key, None)
            table["url"] = UNUSED_URL
    unused = {f"{key}_env" for key in overrides} | (set() if outputs else {"outputs"})
    return {key: value for key, value in raw.items() if key not in unused}


def _file_camera(
    name: str, table: CameraTable, folder: Path, defaults: Values, overrides: Values
) -> Camera:
    try:
        url = table.url
        if url != UNUSED_URL:
            url = camera_url(url, table.username, table.password, folder)
        return _camera(name, url, defaults | _given(table, folder) | overrides)
    except FacesieveError as error:
        raise BadKey(("cameras", name), f"is wrong: {error}") from None


def _given(table: Struct, folder: Path) -> Values:
    """The keys that `table` sets, with paths taken from `folder`."""
    values = {key: value for key, value in structs.asdict(table).items() if value is not None}
    if "out" in values:
        values["out"] = local_path(values["out"], folder)
    if re.search(r"[./\\]", values.get("model", "")):  # a file, not the name of a shipped model
        values["model"] = str(local_path(values["model"], folder).absolute())
    if "ca_file" in values:
        values["ca_file"] = str(local_path(values["ca_file"], folder).absolute())
    if "redis" in values:
        values["redis"] = redis_url(values["redis"])
    if "outputs" in values:
        for output in values["outputs"].by_name().values():
            structs.force_setattr(output, "ca_file", _given(output, folder).get("ca_file"))
    return values


def _camera(name: str, url: str, values: Values) -> Camera:
    if name == FILES_LABEL:
        raise UsageError(f"the name {name} is kept for scanned files: give the camera another")
    if redact(name) != name:
        raise UsageError("a camera's name is shown everywhere, so it cannot be a URL")
    camera = _build(Camera, values, name=name, url=url, settings=_build(Settings, values))
    if url != UNUSED_URL and camera.ca_file and not os.access(camera.ca_file, os.R_OK):
        raise UsageError(f"the ca_file {camera.ca_file} cannot be read")
    return camera


def _build(kind: type[Built], values: Values, **fixed: Any) -> Built:
    return kind(**{key: values[key] for key in kind.__struct_fields__ if key in values} | fixed)
