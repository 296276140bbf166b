"""The routes."""

from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route


def build_app(out: Path, live: Any, registry: CollectorRegistry | None) -> Starlette:
    def metrics(request: Request) -> Response:
        text = generate_latest(registry) if registry else b""
        return Response(text, media_type="text/plain; version=0.0.4")

    return Starlette(
        routes=[
            Route("/metrics", metrics),
            Route("/healthz", lambda _: PlainTextResponse("ok\n")),
        ]
    )
