"""Decide who may see the page: it shows people's faces."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.web.token import Token

NEEDS_NO_TOKEN = {"/metrics", "/healthz"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a forgotten face must not live on in a browser's cache
}


class Guard:
    """Stands before the whole app, so that no route can forget it."""

    def __init__(self, app: ASGIApp, *, loopback: bool, token: str | None) -> None:
        self._app = app
        self._loopback = loopback
        self._token = Token(token) if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = await self._refusal(Request(scope, receive)) or self._app
        await answer(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        if self._loopback and not _names_loopback(request.headers.get("host", "")):
            return PlainTextResponse("This page answers only as localhost or 127.0.0.1.\n", 403)
        if _is_from_another_site(request):
            return PlainTextResponse("Other sites may not use this page.\n", 403)
        if self._token and request.scope["path"] not in NEEDS_NO_TOKEN:
            return await self._token.challenge(request)
        return None


def _names_loopback(host: str) -> bool:
    """Any other name may be a site that has pointed its own DNS at this machine.

    The port is free, since a tunnel changes it.
    """
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and not _is_followed_link(request)
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _is_followed_link(request: Request) -> bool:
    """The user opening the page from a link, which shows the linking site nothing."""
    destination = request.headers.get("sec-fetch-dest")
    return (request.method, request.scope["path"], destination) == ("GET", "/", "document")
