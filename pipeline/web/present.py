"""What is happening now, which the page asks once a second."""

import time
import zlib
from collections import deque
from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from pipeline.secrets import redact
from pipeline.sink.live import CameraView, Live
from pipeline.sink.store import Store, StoreError
from pipeline.web.replies import as_jpeg, as_json

ANSWERS_REMEMBERED = 4
STORE_DOWN = "The store cannot be written. Is the disk full?"
DISK_LOW = "The disk is nearly full, so snapshots have stopped. Events are still stored."
PAUSED = "Detection is paused until the events that are waiting have been stored."


class Present:
    def __init__(self, out: Path, live: Live) -> None:
        self.out, self.live = out, live
        # A browser asks for the picture that its boxes belong to, when there may be a newer one.
        self._told: deque[dict[str, CameraView]] = deque(maxlen=ANSWERS_REMEMBERED)

    def health(self, _: Request) -> Response:
        if self.live.store_up:
            return PlainTextResponse("ok\n")
        return PlainTextResponse(f"{STORE_DOWN}\n", 503)

    def status(self, _: Request) -> Response:
        live, cameras = self.live, self.live.cameras()
        self._told.append({camera.name: camera for camera in cameras})
        troubles = {STORE_DOWN: not live.store_up, DISK_LOW: live.disk_low}
        troubles[PAUSED] = live.health.paused
        return as_json(
            cameras=[_describe(camera) for camera in cameras],
            notices=[notice for notice, applies in troubles.items() if applies],
            revision=self._revision(),
        )

    def preview(self, request: Request) -> Response:
        name, version = (request.query_params.get(key, "") for key in ("camera", "version"))
        told = (cameras[name] for cameras in self._told.copy() if name in cameras)
        camera = next((one for one in told if _version(one) == version), self.live.camera(name))
        return as_jpeg(camera.preview if camera else None)

    def _revision(self) -> str:
        """Changes with what is stored. The size stands for deletions, which log no event."""
        try:
            with Store(self.out, create=False) as store:
                return f"{store.last_sequence()}-{store.size_bytes()}"
        except StoreError:
            return "unreadable"  # the cameras are still worth showing; the list will say why


def _version(camera: CameraView) -> str | None:
    return f"{zlib.crc32(camera.preview):x}" if camera.preview else None


def _describe(camera: CameraView) -> dict[str, object]:
    return {
        "name": camera.name,
        "state": camera.state,
        "problem": camera.problem and redact(camera.problem),
        "frame_age_s": camera.last_frame and max(0, time.time() - camera.last_frame),
        "size": camera.display_size,
        "preview": _version(camera),
        "faces": [  # where they were in the preview, which may be a second old
            {"id": id, "box": camera.pictured.get(id, seen).box}
            for id, seen in camera.present.items()
        ],
        "zones": camera.settings.zones,
        "ignore": camera.settings.ignore,
    }
