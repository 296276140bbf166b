"""Loading a model and its compiled kernels before the first look has to wait for them."""

import cv2
import numpy as np

from detector.lattice import Area, lattice
from detector.picture import Picture
from detector.windows import NO_WINDOWS, suppressed
from pipeline.detecting.source import cached_model
from pipeline.messages import Settings

SIDE_PX = 64


def warm_up(settings: Settings) -> None:
    cv2.setNumThreads(1)  # workers are what runs in parallel
    model = cached_model(settings.model)
    noise = np.random.default_rng(0).integers(256, size=(SIDE_PX, SIDE_PX, 3), dtype=np.uint8)
    picture = Picture.from_bgr(noise)
    scale = model.walk.scales(picture)[-1]
    windows = lattice(picture, model.walk, scale, Area.whole(picture), NO_WINDOWS)[:2]
    suppressed(windows, 0.5)
    for stage in model.stages:
        stage(picture, windows.copy())
