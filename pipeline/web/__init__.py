"""The page, /metrics and /healthz."""

from pipeline.web.server import serving

__all__ = ["serving"]
