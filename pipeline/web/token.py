"""Ask for the token: programs send it in a header, and a browser trades it for a cookie."""

import hashlib
import hmac
import re
from base64 import b64encode
from pathlib import Path
from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

COOKIE_DAYS = 30
MAX_FORM_BYTES = 8192

# The form carries its own style, since the page's style sheet needs the token too.
FORM = Path(__file__).with_name("sign-in.html").read_text(encoding="utf-8")
STYLE_HASH = b64encode(hashlib.sha256(re.split("</?style>", FORM)[1].encode()).digest()).decode()
FORM_HEADERS = {
    "WWW-Authenticate": "Bearer",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{STYLE_HASH}'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
}


class Token:
    def __init__(self, token: str) -> None:
        self._proof = _proof(token.encode(errors="surrogateescape"))

    async def challenge(self, request: Request) -> Response | None:
        """What to answer in the app's place, or None for a request that has the token."""
        if request.method == "POST" and request.scope["path"] == "/":
            return await self._sign_in(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._accepts(_proof(bearer.encode("latin-1"))):
            return None
        return None if self._accepts(request.cookies.get(_cookie(request), "")) else _form()

    async def _sign_in(self, request: Request) -> Response:
        typed = parse_qs(await _short_body(request)).get("token", [""])[0]
        if not self._accepts(_proof(typed.encode())):
            return _form("That is not the token.")
        response = RedirectResponse(f"./?{request.url.query}".removesuffix("?"), 303)
        response.set_cookie(
            _cookie(request),
            self._proof,
            max_age=COOKIE_DAYS * 86400,
            httponly=True,
            secure=request.url.scheme == "https",
        )
        return response

    def _accepts(self, proof: str) -> bool:
        return hmac.compare_digest(proof.encode(), self._proof.encode())


def _proof(token: bytes) -> str:
    """What the cookie holds, so that no browser stores the token itself."""
    return hmac.new(token.strip(), b"facesieve page", "sha256").hexdigest()


def _cookie(request: Request) -> str:
    """Cookies ignore ports, and two pages on one machine must not sign each other out."""
    return f"facesieve-{request.scope['server'][1]}"


async def _short_body(request: Request) -> str:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                return ""
    except ClientDisconnect:
        return ""
    return body.decode(errors="replace")


def _form(problem: str = "") -> Response:
    return HTMLResponse(FORM.replace("<!-- problem -->", problem), 401, FORM_HEADERS)
