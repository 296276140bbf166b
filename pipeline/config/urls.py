"""Checking the addresses of cameras and of Redis, and naming cameras that have only an address."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detector.errors import FacesieveError, UsageError
from pipeline.config.checking import BadKey
from pipeline.secrets import split_url

CAMERA_SCHEMES = ("rtsp", "rtsps", "http", "https")
MAX_RTSP_LOGIN = 127  # FFmpeg cuts off the rest, and the camera would then refuse it


def local_path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's raises on "~clip.mp4"


def camera_url(text: str, username: str | None, password: str | None, folder: Path) -> str:
    """What FFmpeg is to open: the URL with its credentials in it, or an absolute path."""
    if "://" not in text:
        return str(_video_file(text, folder))
    url = split_url(text)
    if url.scheme not in CAMERA_SCHEMES:
        raise UsageError("a camera's URL must begin with rtsp://, rtsps://, http:// or https://")
    if password and url.password:
        raise UsageError("the password is given in the URL too: keep one of them")
    url = replace(url, username=username or url.username, password=password or url.password)
    if password and not url.username:
        raise UsageError("a password needs a username beside it")
    if url.scheme.startswith("rtsp") and len(url.login) > MAX_RTSP_LOGIN:
        raise UsageError(
            f"a username and password may take at most {MAX_RTSP_LOGIN} characters once escaped"
        )
    return url.reveal()


def _video_file(text: str, folder: Path) -> Path:
    path = local_path(text, folder)
    if os.path.isfile(path):  # noqa: PTH113 - Path's raises on a name that is too long
        return path.absolute()
    starts_with_a_host = re.match(r"[\w-]+(\.[\w-]+)+/", text)
    if starts_with_a_host or set(text) & set("@?=:"):  # a mistyped URL, which may hold a password
        raise UsageError("a camera is neither a file nor a URL that begins like rtsp://")
    raise FacesieveError(f"{path}: no such file; a camera's URL begins like rtsp://")


def camera_names(urls: Sequence[str]) -> list[str]:
    """Each URL's host, or file's name; where several share one, with the port, then a number.

    Numbers go by the order given: anything drawn from the path would help to guess a password.
    """
    forms = [_name_forms(url) for url in urls]
    hosts, addresses = Counter(host for host, _ in forms), Counter(address for _, address in forms)
    seen: Counter[str] = Counter()
    names = []
    for host, address in forms:
        seen[address] += 1
        name = host if hosts[host] == addresses[address] else address
        names.append(name if seen[address] == 1 else f"{name} ({seen[address]})")
    return names


def _name_forms(url: str) -> tuple[str, str]:
    if "://" not in url:
        name = os.fsencode(Path(url).name).decode(errors="replace")
        return name, name
    parts = split_url(url)
    return parts.host, parts.address


def redis_url(text: str) -> str:
    if text.startswith("unix://"):
        login, at, path = text.rpartition("@/")
        return f"unix://{split_url(f'{login}@localhost').login}@/{path}" if at else text
    if not text.startswith(("redis://", "rediss://")):
        raise BadKey(("redis",), "must be a URL that begins with redis://, rediss:// or unix://")
    try:
        return split_url(text).reveal()
    except UsageError as error:
        raise BadKey(("redis",), f"is wrong: {error}") from None
