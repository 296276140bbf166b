"""The routes: the page's files, the JSON behind it, /metrics and /healthz."""

from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pipeline.sink.live import Live
from pipeline.sink.store import StoreError
from pipeline.web.history import History
from pipeline.web.present import Present

METRICS_TYPE = "text/plain; version=0.0.4"  # the format that every Prometheus reads


def build_app(out: Path, live: Live, registry: CollectorRegistry) -> Starlette:
    present, history = Present(out, live), History(out)
    routes = [
        Route("/metrics", lambda _: Response(generate_latest(registry), media_type=METRICS_TYPE)),
        Route("/healthz", present.health),
        Route("/api/live", present.status),
        Route("/api/preview", present.preview),
        Route("/api/appearances", history.appearances),
        Route("/api/summary", history.summary),
        Route("/api/timeline", history.timeline),
        Route("/api/snapshot", history.snapshot),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, exception_handlers={StoreError: _unavailable})


def _unavailable(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503)
