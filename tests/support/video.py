"""Writes clips of a `Scene`, in whatever shape a test needs.

write_video(tmp_path / "a.mp4")                                   # one visit, 0.5 s to 2 s
write_video(path, Scene((Visit(1, 3), Visit(5, 6))), duration_s=8, b_frames=2)
"""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from pipeline.synthetic import Scene, Visit

__all__ = ["ONE_VISIT", "Scene", "Visit", "write_video"]

ONE_VISIT = Scene((Visit(0.5, 2.0),))


def write_video(
    path,
    scene=ONE_VISIT,
    *,
    duration_s=3.0,
    fps=15,
    keyframe_gap_s=1.0,
    b_frames=0,
    open_gop=False,
    codec="libx264",
    format=None,
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    metadata=None,
    rotation=0,
    mirrored=False,
    pixel_aspect=1,
    offsets=None,
):
    """Returns `path`. The format goes by its extension, unless given.

    With `rotation` (degrees counter-clockwise), `mirrored` or `pixel_aspect`, the picture is stored
    so that a player shows the scene as it is. `offsets` gives each frame's time, if uneven.
    `options` go to the encoder.
    """
    time_base = Fraction(1, fps) if offsets is None else Fraction(1, 1000)
    offsets = offsets or [number / fps for number in range(round(duration_s * fps))]
    gap = max(1, round(keyframe_gap_s * fps))
    with av.open(f"file:{path}", "w", format, container_options=container_options) as container:
        container.metadata.update(metadata or {})
        settings = _encoder_options(codec, gap, b_frames, open_gop, options or {})
        stream = container.add_stream(codec, rate=fps, options=settings)
        stream.codec_context.height, stream.codec_context.width, _ = _stored(
            scene.bgr(0), rotation, False, pixel_aspect
        ).shape
        stream.codec_context.pix_fmt = pix_fmt
        stream.codec_context.time_base = time_base
        stream.codec_context.thread_count = 1
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for offset in offsets:
            stored = _stored(scene.bgr(offset), rotation, mirrored, pixel_aspect)
            frame = _frame(stored, pix_fmt)
            frame.pts, frame.time_base = round(offset / time_base), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(path)


def _frame(bgr, pix_fmt):
    if pix_fmt == "yuv420p" and bgr.shape[0] % 2 == bgr.shape[1] % 2 == 0:  # much the quickest
        return av.VideoFrame.from_ndarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), pix_fmt)
    return av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format=pix_fmt)


def _stored(bgr, rotation, mirrored, pixel_aspect):
    bgr = np.ascontiguousarray(np.rot90(bgr[:, ::-1] if mirrored else bgr, -rotation // 90))
    if pixel_aspect == 1:
        return bgr
    return cv2.resize(bgr, (round(bgr.shape[1] / pixel_aspect), bgr.shape[0]))


def _encoder_options(codec, gap, b_frames, open_gop, extra):
    """Quick settings, with keyframes and B-frames exactly where they were asked for."""
    if codec not in ("libx264", "libx265"):
        quality = {"cpu-used": "8", "crf": "24"} if codec.startswith("lib") else {"qmax": "4"}
        return {"g": str(gap), "bf": str(b_frames)} | quality | extra
    key = f"{codec.removeprefix('lib')}-params"
    params = f"keyint={gap}:min-keyint={gap}:scenecut=0:bframes={b_frames}:b-adapt=0"
    params += f":open-gop={int(open_gop)}"
    if codec == "libx265":
        params += ":log-level=none:pools=none:frame-threads=1"
    if key in extra:
        params += f":{extra[key]}"
    preset = "superfast" if codec == "libx264" else "ultrafast"
    return {"preset": preset} | extra | {key: params}
