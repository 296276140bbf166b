"""Running a `CameraFeed` in a test, and the badly behaved cameras to run it against."""

import base64
import threading

from msgspec.structs import replace

from pipeline.config import camera_from_url
from pipeline.decoding.camera import CameraFeed
from pipeline.demo import MjpegHandler, made_up_camera, paced_jpegs
from tests.support.servers import wait_for


class Watched:
    """A feed that runs in a thread for the length of a `with` block, and keeps its looks.

    `on_look(look)` runs between one look and the next, as a detector does.
    """

    def __init__(self, url, *, on_look=None, busy=lambda: False, **options):
        self.camera = replace(camera_from_url(url, **options), name="test")
        self.feed, self.looks = CameraFeed(self.camera), []
        self._on_look, self._busy, self._error = on_look, busy, None
        self._stop = threading.Event()
        self.thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self.thread.join(60)
        assert not self.thread.is_alive()
        if self._error:
            raise self._error

    def _run(self):
        try:
            for look in self.feed.looks(self._stop, self._busy):
                if self._on_look:
                    self._on_look(look)
                self.looks.append(look)
        except Exception as error:  # noqa: BLE001 - raised again in the test's thread
            self._error = error

    def until(self, condition):
        """The next look, from now on, that meets the condition."""
        start = len(self.looks)
        return self.first(condition, start)

    def first(self, condition, start=0):
        def found():
            look = next(filter(condition, self.looks[start:]), None)
            assert look or self.thread.is_alive(), f"the feed has ended: {self._error!r}"
            return look

        return wait_for(found)

    def total(self, count):
        return sum(getattr(look.counts, count) for look in self.looks)


def mjpeg_camera(picture_at, *, fps=10, login=None, path="/", requests=None):
    """A context manager that gives an MJPEG camera's URL. A wrong login or path gets a 401."""
    wanted = login and f"Basic {base64.b64encode(login.encode()).decode()}"

    class Handler(MjpegHandler):
        def jpegs(self):
            return paced_jpegs(picture_at, fps)

        def do_GET(self):
            if requests is not None:
                requests.append(self.headers["Authorization"])
            if self.path == path and self.headers["Authorization"] == wanted:
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()

    return made_up_camera(Handler)
