"""A copy of a video with each face's box drawn on it."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import av
import cv2
from av.container import OutputContainer
from av.video import VideoStream

from detector.kernels import Bytes
from pipeline.bulk.boxes import Face, frames_with_faces
from pipeline.bulk.clips import TIME_BASE, writing_video
from pipeline.bulk.joining import Stretch
from pipeline.decoding.files import frames

ENCODING = {"preset": "veryfast", "crf": "21"}
COLOURS_BGR = ((184, 255, 77), (255, 196, 108), (80, 220, 255), (255, 150, 240), (143, 159, 255))
FONT = cv2.FONT_HERSHEY_SIMPLEX
LABEL_CHARACTERS = 6  # of the id: enough to find it among the events


def write_boxed(path: bytes, stretches: Iterable[Stretch], target: Path) -> None:
    """Upright H.264, at the first frame's size and with every frame at its own offset."""
    with_faces = frames_with_faces("", stretches)
    upcoming, stream = next(with_faces, None), None
    with writing_video(target) as container:
        for number, offset, bgr in frames(path):
            while upcoming and upcoming.frame < number:
                upcoming = next(with_faces, None)
            for face in upcoming.faces if upcoming and upcoming.frame == number else ():
                _draw(bgr, face)
            stream = stream or _add_stream(container, bgr)
            frame = av.VideoFrame.from_numpy_buffer(bgr, "bgr24")
            frame.pts, frame.time_base = round(offset / TIME_BASE), TIME_BASE
            container.mux(stream.encode(frame))
        if stream:
            container.mux(stream.encode())


def _add_stream(container: OutputContainer, bgr: Bytes) -> VideoStream:
    stream = container.add_stream("h264", options=ENCODING)
    stream.codec_context.height, stream.codec_context.width = (
        side + side % 2 for side in bgr.shape[:2]
    )
    stream.codec_context.pix_fmt = "yuv420p"
    stream.time_base = stream.codec_context.time_base = TIME_BASE
    return stream


def _draw(bgr: Bytes, face: Face) -> None:
    x, y, width, height = map(round, face.box)
    colour = COLOURS_BGR[zlib.crc32(face.track.encode()) % len(COLOURS_BGR)]
    scale = max(bgr.shape[0] / 1600, 0.4)
    cv2.rectangle(bgr, (x, y), (x + width, y + height), colour, max(2, round(3 * scale)))
    label = face.track[:LABEL_CHARACTERS]
    (text_width, text_height), _ = cv2.getTextSize(label, FONT, scale, 1)
    top = max(y - text_height - 6, 0)
    cv2.rectangle(
        bgr, (x - 1, top), (x + text_width + 4, top + text_height + 6), colour, cv2.FILLED
    )
    cv2.putText(bgr, label, (x + 2, top + text_height + 2), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
