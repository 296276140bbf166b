"""Loading a model and its compiled kernels before the first look has to wait for them."""

import cv2
import numpy as np

from detector.lattice import Area, lattice
from detector.picture import Picture
from detector.windows import NO_WINDOWS, suppressed
from pipeline.detecting.source import cached_model
from pipeline.messages import Settings

BLOCK_PX = 32


def warm_up(settings: Settings) -> None:
    cv2.setNumThreads(1)  # workers are what runs in parallel
    model = cached_model(settings.model)
    # In colour and with edges, or the skin and gradient stages would have nothing to do.
    colours = np.array([[(200, 90, 90), (90, 200, 90)], [(90, 90, 200), (99, 99, 99)]], np.uint8)
    picture = Picture.from_bgr(colours.repeat(BLOCK_PX, axis=0).repeat(BLOCK_PX, axis=1))
    scale = model.walk.scales(picture)[-1]
    windows = lattice(picture, model.walk, scale, Area.whole(picture), NO_WINDOWS)
    suppressed(windows, 0.5)
    for stage in model.stages:
        stage(picture, windows.copy())
