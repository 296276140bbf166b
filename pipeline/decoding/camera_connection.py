"""One connection to a camera, read by a thread of its own."""

import errno
import socket
import ssl
import threading
from contextlib import suppress
from time import monotonic
from typing import Self, cast
from urllib.parse import urlsplit

import av
import certifi
from av.container import InputContainer
from av.video import VideoStream

from pipeline.config import Camera
from pipeline.decoding.camera_backlog import Arrival, Backlog
from pipeline.decoding.camera_health import Failure
from pipeline.decoding.errors import VideoError
from pipeline.decoding.hardware import hardware
from pipeline.decoding.streams import MAX_PIXELS, Packet, video_stream

# No playlist is among these, so a camera cannot have us fetch from other addresses.
HTTP_FORMATS = "mpjpeg,mjpeg,mpegts,flv,live_flv"
UNTIMED_FORMATS = ("mpjpeg", "mjpeg")  # FFmpeg stamps these as 25 fps, whatever they really are
HANG_UP_S = 0.3  # long enough to tell a live camera that we are leaving


class Connection:
    """Fills `backlog` until the camera fails or the `with` block ends."""

    stream: VideoStream  # set before the first packet, and valid until the block ends

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.backlog = Backlog()
        self.failure = Failure("its reader crashed")  # final once the backlog is finished
        self._hardware = hardware(camera.settings.hwaccel)
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._heard = monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._thread.join(HANG_UP_S)  # a silent camera's thread ends when its read times out

    def _run(self) -> None:
        try:
            with self._open() as container:
                self.stream = video_stream(container)
                self._read(container)
                self._end(Failure("it closed the connection"), silence="sent no video")
                self._released.wait()  # packets point into the container
        except (av.FFmpegError, VideoError) as error:
            self._end(_explain(error, self.camera), silence="did not answer")
        finally:
            self.backlog.close()

    def _end(self, failure: Failure, silence: str) -> None:
        if self._is_silent() and not failure.refused:  # FFmpeg has many names for a timeout
            failure = Failure(f"it {silence} for {self.camera.timeout_s:g} s")
        self.failure = failure
        self.backlog.close()

    def _open(self) -> InputContainer:
        return av.open(
            self.camera.url,
            options=_options(self.camera),
            timeout=self.camera.timeout_s,
            hwaccel=self._hardware,
        )

    def _read(self, container: InputContainer) -> None:
        began, untimed = monotonic(), container.format.name in UNTIMED_FORMATS
        with suppress(av.FFmpegError):  # whichever it is, the stream is over
            for packet in container.demux():  # of every stream, or sound alone would keep us here
                if packet.size and packet.stream_index == self.stream.index:
                    self._heard = monotonic()
                    if untimed:
                        packet.pts = packet.dts = round((self._heard - began) / packet.time_base)
                    self.backlog.put(Arrival(cast(Packet, packet)))
                if self._released.is_set() or self._is_silent():
                    return

    def _is_silent(self) -> bool:
        return monotonic() - self._heard >= self.camera.timeout_s


def _options(camera: Camera) -> dict[str, str]:
    options = {
        "fpsprobesize": "0",
        "max_pixels": str(MAX_PIXELS),
        "tls_verify": str(int(camera.verify_tls)),  # before FFmpeg 9, the default is not to
        # PyAV's GnuTLS looks for the system's certificates only where Red Hat keeps them.
        "ca_file": camera.ca_file or ssl.get_default_verify_paths().cafile or certifi.where(),
    }
    if camera.url.startswith("http"):
        return options | {"format_whitelist": HTTP_FORMATS, "analyzeduration": "40000"}
    return options | {
        "rtsp_transport": camera.transport,
        "allowed_media_types": "video",
        # The session's description has said what comes, so probe as little as FFmpeg allows.
        "probesize": "32",
        "analyzeduration": "1",
    }


def _explain(error: av.FFmpegError | VideoError, camera: Camera) -> Failure:
    """PyAV's own message holds the whole URL, so it is never used."""
    url = urlsplit(camera.url)
    match error:
        case av.HTTPUnauthorizedError() if not (url.username or url.password):
            return Failure("it wants a username and password, or other ones", refused=True)
        case av.HTTPUnauthorizedError():
            return Failure("wrong username or password", refused=True)
        case av.HTTPForbiddenError():
            return Failure("access is forbidden: wrong password, or a locked account", refused=True)
        case av.HTTPNotFoundError():
            return Failure("it has no stream at this path: check the URL after the host")
        case ConnectionRefusedError():
            return Failure("connection refused: check the port, and that the camera is on")
        case VideoError():
            return Failure(str(error))
        case OSError(errno=errno.EIO) if not _resolves(url.hostname):
            return Failure(f"no host is named {url.hostname}")
        case OSError(errno=errno.EIO) if url.scheme in ("rtsps", "https"):
            return Failure(
                "TLS failed: if the camera's certificate is self-signed, "
                "give it as ca_file, or set verify_tls = false"
            )
        case ValueError() | EOFError() | OSError(errno=errno.EIO):
            return Failure(f"its answer is not video over {url.scheme}: check the port and path")
        case _:
            return Failure(str(error.strerror))


def _resolves(host: str | None) -> bool:
    try:
        return bool(socket.getaddrinfo(host, None))
    except (socket.gaierror, UnicodeError):
        return False
