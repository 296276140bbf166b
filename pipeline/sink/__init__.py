"""The last stage: reports in; stored appearances, events, metrics and the live view out."""

from pipeline.sink.sink import Sink

__all__ = ["Sink"]
