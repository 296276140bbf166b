"""Laying the command line over the environment, and that over the file."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from detector.errors import UsageError
from pipeline.config.checking import BadKey, check
from pipeline.config.model import Camera, Config
from pipeline.config.schema import CameraTable, FileTable, SearchTable
from pipeline.config.urls import camera_names, camera_url, local_path, redis_url
from pipeline.messages import Settings
from pipeline.secrets import redact

MAX_FILE_BYTES = 4 * 2**20  # several thousand cameras with their zones
ENVIRONMENT = {"redis": "FACESIEVE_REDIS", "token": "FACESIEVE_TOKEN"}

# tomllib's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}""")

Values = dict[str, Any]


def load(path: Path | None = None, *, urls: Sequence[str] = (), **options: Any) -> Config:
    """The config in the file at `path`, with cameras added for `urls`.

    `options` are the command line's, named as the file's keys; None stands for one not given.
    """
    overrides = _check_options(options)
    values, cameras = _load_file(path, overrides) if path else (overrides, {})
    settings = _settings(values)
    tables = [CameraTable(url=url) for url in dict.fromkeys(urls)]
    for name, table in zip(camera_names([t.url for t in tables]), tables, strict=True):
        if name in cameras:
            raise UsageError(f"{path} already has a camera named {name}: leave out its URL")
        cameras[name] = _camera(name, table, settings, Path())
    own = {key: value for key, value in values.items() if key in Config.__struct_fields__}
    return Config(**own | {"settings": settings, "cameras": cameras})


def camera_from_url(url: str, **options: Any) -> Camera:
    """One camera, named for its host. `options` are any of a camera's keys."""
    table = check(CameraTable, {"url": url} | {k: v for k, v in options.items() if v is not None})
    [name] = camera_names([url])
    return _camera(name, table, _settings(_given(table, Path())), Path())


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
        key = str(error.key[0])
        name = f"--{key.replace('_', '-')}" if key in given else ENVIRONMENT[key]
        raise UsageError(f"{name} {error.problem}") from None


def _load_file(path: Path, overrides: Values) -> tuple[Values, dict[str, Camera]]:
    try:
        file = check(FileTable, _read_toml(path))
        values = _given(file, path.parent)
        cameras = {}
        for name, table in (file.cameras or {}).items():
            try:
                settings = _settings(values | _given(table, path.parent) | overrides)
                cameras[name] = _camera(name, table, settings, path.parent)
            except UsageError as error:
                raise BadKey(("cameras", name), f"is wrong: {error}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {redact(str(error))}") from None
    return values | overrides, cameras


def _read_toml(path: Path) -> Values:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"a config file may hold at most {MAX_FILE_BYTES >> 20} MB")
        text = data.decode("utf-8-sig")
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("is not UTF-8 text: save it again as UTF-8") from None
    except RecursionError:
        raise UsageError("is nested too deeply") from None
    except ValueError as error:  # tomllib gives a line and a column, and never a value
        raise UsageError(f"is not valid TOML: {error}") from None


def _given(table: Struct, folder: Path) -> Values:
    """The keys that `table` sets, with paths taken from `folder`."""
    values = {key: value for key, value in structs.asdict(table).items() if value is not None}
    if "out" in values:
        values["out"] = local_path(values["out"], folder)
    if re.search(r"[./\\]", values.get("model", "")):  # a file, not the name of a shipped model
        values["model"] = str(local_path(values["model"], folder).absolute())
    if "redis" in values:
        values["redis"] = redis_url(values["redis"])
    return values


def _settings(values: Values) -> Settings:
    return Settings(**{key: values[key] for key in SearchTable.__struct_fields__ if key in values})


def _camera(name: str, table: CameraTable, settings: Settings, folder: Path) -> Camera:
    if redact(name) != name:
        raise UsageError("a camera's name is shown everywhere, so it cannot be a URL")
    ca_file = local_path(table.ca_file, folder).absolute() if table.ca_file else None
    if ca_file and not ca_file.is_file():
        raise UsageError(f"there is no certificate file {ca_file}")
    return Camera(
        name=name,
        url=camera_url(table, folder),
        transport=table.transport,
        verify_tls=table.verify_tls,
        ca_file=str(ca_file) if ca_file else None,
        settings=settings,
    )
