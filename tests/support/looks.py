"""Reads clips as the decoder does, and shows what a detector would then have."""

import av
import cv2
import numpy as np

from detector.picture import planes_to_bgr
from pipeline.decoding.files import plan, segment_looks
from pipeline.messages import Settings, Source
from pipeline.tiles import Canvas


def looks_of(path, segment=None, **settings):
    """Every look at one segment; by default, at the whole file."""
    settings = Settings(**settings)
    segment = segment or plan(path, settings, segment_s=1e9).segments[0]
    return list(segment_looks(Source(name="clip", settings=settings, segment=segment)))


def pictures(looks):
    """Each look, with the BGR picture that a detector has once it is applied."""
    canvas = Canvas()
    for look in looks:
        if look.patch:
            canvas.apply(look.patch)
        width, height = canvas.size
        yield look, planes_to_bgr(canvas.y, canvas.u, canvas.v)[:height, :width]


def plainly_decoded(path):
    """Each frame in BGR, by PyAV alone."""
    with av.open(f"file:{path}") as container:
        container.streams.video[0].codec_context.thread_count = 1
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def difference(a, b, box=None):
    """The mean difference in grey levels between two BGR pictures, or within a box of them."""
    assert a.shape == b.shape
    x, y, width, height = map(round, box or (0, 0, a.shape[1], a.shape[0]))
    a, b = (cv2.cvtColor(p[y : y + height, x : x + width], cv2.COLOR_BGR2GRAY) for p in (a, b))
    return float(np.mean(cv2.absdiff(a, b)))
