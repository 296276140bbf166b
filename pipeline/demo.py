"""A made-up camera on loopback, which the demo watches as it would any other."""

import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import cv2
from msgspec.structs import replace

from pipeline import runners
from pipeline.config import load
from pipeline.synthetic import Bgr, Scene, Visit

FPS = 10
LOOP_S = 20
SCENE = Scene(
    (
        Visit(0.5, 5, face_px=72, start_at=(0.15, 0.5), end_at=(0.7, 0.45)),
        Visit(7, 12, face_px=48, start_at=(0.85, 0.35), end_at=(0.5, 0.3)),
        Visit(9, 14, face_px=88, start_at=(0.12, 0.6), end_at=(0.35, 0.6)),
        Visit(16, 19, face_px=60, start_at=(0.8, 0.55), end_at=(0.55, 0.5), gain=0.6),
    ),
    size=(640, 360),
    clock=True,
)


def paced_jpegs(picture_at: Callable[[float], Bgr], fps: float) -> Iterator[bytes]:
    """Each moment's picture, when its time comes."""
    began = time.monotonic()
    for offset in itertools.count(0.0, 1 / fps):
        time.sleep(max(0.0, began + offset - time.monotonic()))
        yield cv2.imencode(".jpg", picture_at(offset))[1].tobytes()


class MjpegHandler(BaseHTTPRequestHandler):
    """Answers any request as an IP camera sends MJPEG."""

    timeout = 30

    def jpegs(self) -> Iterable[bytes]:
        return paced_jpegs(lambda offset: SCENE.bgr(offset % LOOP_S), FPS)

    def do_GET(self) -> None:
        with suppress(ConnectionError, TimeoutError):  # the viewer has left
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in self.jpegs():
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")

    def log_message(self, format: str, *args: object) -> None:
        """Keep requests out of the log."""


@contextmanager
def made_up_camera(handler: type[BaseHTTPRequestHandler] = MjpegHandler) -> Iterator[str]:
    """Serve from a thread, on a free port, and give the URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run_demo(seconds: float | None, **options: Any) -> None:
    """`seconds` count from the first picture, so a first run's compiling takes none of them."""
    SCENE.bgr(0)  # fails here, and not in the camera's thread, if the pictures are not installed

    class Timed(MjpegHandler):
        def jpegs(self) -> Iterable[bytes]:
            if seconds:
                timer = threading.Timer(seconds, signal.raise_signal, [signal.SIGTERM])
                timer.daemon = True
                timer.start()
            return super().jpegs()

    with made_up_camera(Timed) as url:
        config = load(urls=[url], **options)
        [camera] = config.cameras.values()
        runners.watch(replace(config, cameras={"demo": replace(camera, name="demo")}))
