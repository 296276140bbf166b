"""Fill Numba's cache, so that a new container searches its first frame without compiling."""

import tempfile
from pathlib import Path

import av
import numpy as np

from detector.locations import SHIPPED
from pipeline import scan
from pipeline.detecting import warm_up
from pipeline.messages import Settings


def write_clip(path: Path) -> None:
    """Some kernels run only on colour, on part of a picture changing, or on MJPEG's full range."""
    random = np.random.default_rng(0)
    colours = random.integers(60, 160, size=(4, 5, 3)).repeat(32, axis=0).repeat(32, axis=1)
    picture = (colours + random.integers(40, size=(128, 160, 1))).astype(np.uint8)
    with av.open(path, "w") as container:
        stream = container.add_stream("mjpeg", rate=10)
        stream.codec_context.pix_fmt = "yuvj420p"
        stream.codec_context.height, stream.codec_context.width, _ = picture.shape
        for _ in range(10):
            picture[:64] = np.roll(picture[:64], 5, axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.avi")
        write_clip(clip)
        for model in (path.stem for path in SHIPPED.glob("*.model")):
            warm_up(Settings(model=model))
            list(scan(clip, model=model))


if __name__ == "__main__":
    main()
