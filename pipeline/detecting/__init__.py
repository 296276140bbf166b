"""The detector stage: looks in, reports out."""

from pipeline.detecting.source import SourceDetector
from pipeline.detecting.warm_up import warm_up

__all__ = ["SourceDetector", "warm_up"]
