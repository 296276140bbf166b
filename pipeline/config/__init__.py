"""What to run, gathered from the command line, the environment and a TOML file."""

from pipeline.config.loading import camera_from_url, load
from pipeline.config.model import Camera, Config

__all__ = ["Camera", "Config", "camera_from_url", "load"]
