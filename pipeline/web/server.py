"""Listen on an address, and serve from a thread."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn
from prometheus_client import CollectorRegistry

from detector.errors import UsageError
from pipeline.sink.live import Live
from pipeline.web.app import build_app
from pipeline.web.guard import Guard

log = logging.getLogger(__name__)


@contextmanager
def serving(
    listen: str,
    token: str | None,
    out: Path,
    live: Live | None = None,
    registry: CollectorRegistry | None = None,
) -> Iterator[str]:
    """Serve the results under `out` at `listen` (HOST:PORT), and yield the page's URL."""
    family, address = _resolve(listen)
    loopback = ip_address(address[0]).is_loopback
    if not loopback and not (token or "").strip():
        raise UsageError(
            f"other machines can reach {listen}, so the page needs a token: "
            "set FACESIEVE_TOKEN to a long random text, or listen on 127.0.0.1"
        )
    app = build_app(out, live or Live(), registry or CollectorRegistry())
    server = _server(Guard(app, loopback=loopback, token=token))
    with _bind(listen, family, address) as listener:
        url = f"http://{listen.rpartition(':')[0]}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        log.info("The page is at %s", url)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(timeout=2)


def _server(app: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level=logging.ERROR,  # a stranger's bad request is not worth a line
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def _resolve(listen: str) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    host, _, port = listen.rpartition(":")
    if not (host and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise UsageError(f"--listen takes HOST:PORT, such as 127.0.0.1:9470, not {listen!r}")
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"cannot listen on {listen}: there is no host of that name") from None
    # IPv4 first, so that localhost:9470 also answers at 127.0.0.1.
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, address


def _bind(listen: str, family: socket.AddressFamily, address: tuple[Any, ...]) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UsageError(f"cannot listen on {listen}: {reason}; choose another --listen") from None
    # asyncio leaves this off on a socket made here, and each answer would then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
