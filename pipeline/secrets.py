"""Keeping passwords out of text. A URL can hold one anywhere except in its scheme and host."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from detector.errors import UsageError

HIDDEN = "***"

_HOST = re.compile(r"(?P<host>\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?(?=[/?]|\Z)")
_SURE_HOST = re.compile(r"\[.*\]|\d+(\.\d+){3}|localhost")
_ESCAPED = re.compile(r"([^%@/?#\s]|%[0-9A-Fa-f]{2})*")
# A password typed as it is may hold spaces, so a URL runs on to the last @ of its line.
_URL_IN_TEXT = re.compile(
    r"\b[A-Za-z][A-Za-z0-9+]{0,15}://(?:.*@)?\S*?(?=['\",.:;)]{0,3}(?:\s|\Z))"
)
_ADDRESS_ARGUMENT = re.compile(r"(?:--[\w-]+=)?(?P<address>\w+:/.+|[\w.-]*:.*@.+)", re.DOTALL)


@dataclass(frozen=True)
class Url:
    """A URL's parts. The user name and password are as the server expects them, unescaped."""

    scheme: str
    host: str
    port: int | None
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    rest: str = field(default="", repr=False)  # path and query

    @property
    def address(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def login(self) -> str:
        return ":".join(quote(part, safe="!$&*,;=") for part in (self.username, self.password))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"

    def reveal(self) -> str:
        """The whole URL, escaped so that every library reads it the same way."""
        login = f"{self.login}@" if self.username or self.password else ""
        rest = re.sub(r'[^!-~]|["#<>]', lambda odd: quote(odd[0]), self.rest)
        return f"{self.scheme}://{login}{self.address}{rest}"


def split_url(text: str) -> Url:
    """Take a URL apart, also one whose password was typed with a bare @, #, % or /."""
    scheme, _, tail = text.strip().partition("://")
    starts = [0, *(at.end() for at in re.finditer("@", tail))]
    name_end = re.search(r"[:/?#]|\Z", tail)
    if name_end and name_end[0] != ":":  # no password, and a user name holds no slash
        starts = [start for start in starts if start <= name_end.start()]
    hosts = [host for start in starts if (host := _HOST.match(tail, start))]
    hosts = [host for host in hosts if int(host["port"] or 0) < 2**16]
    if not hosts:
        raise UsageError("the URL has no valid HOST or HOST:PORT")
    if len(hosts) > 1:
        hosts = [host for host in hosts if _SURE_HOST.fullmatch(host["host"])]
    if len(hosts) != 1:
        raise UsageError(
            "the URL's host cannot be told from its password: in the password, "
            "write @ as %40, / as %2F and ? as %3F"
        )
    [host] = hosts
    username, _, password = tail[: host.start()].removesuffix("@").partition(":")
    port = int(host["port"]) if host["port"] else None
    rest = tail[host.end() :]
    return Url(scheme.lower(), host["host"], port, _unescape(username), _unescape(password), rest)


def _unescape(text: str) -> str:
    """Undo %XX, unless something shows that the text was typed without any escaping."""
    plain = unquote(text)
    return plain if _ESCAPED.fullmatch(text) and "\N{REPLACEMENT CHARACTER}" not in plain else text


def redact(text: str) -> str:
    """Cut every URL in `text` down to its scheme, host and port."""
    return _URL_IN_TEXT.sub(lambda url: _harmless(url[0]), text)


def redact_arguments(text: str, arguments: Iterable[str]) -> str:
    """Hide the addresses among `arguments` wherever `text` repeats them.

    Knowing where each ends also catches those with spaces, with no scheme, or tidied as a path.
    """
    for argument in arguments:
        if address := _ADDRESS_ARGUMENT.fullmatch(argument):
            typed = address["address"]
            harmless = _harmless(typed) if "://" in typed else HIDDEN
            for form in (typed, repr(typed)[1:-1], str(PurePosixPath(typed))):
                text = text.replace(form, harmless)
    return text


def _harmless(url: str) -> str:
    scheme, _, tail = url.partition("://")
    if tail in ("", "/") or (scheme == "unix" and not re.search("[@?]", tail)):
        return url
    try:
        parts = split_url(url)
    except UsageError:
        return f"{scheme}://{HIDDEN}"
    return str(parts) + ("/" if parts.rest == "/" else "")
