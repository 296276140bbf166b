"""What is happening now, which the page asks once a second."""

import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from pipeline.secrets import redact
from pipeline.sink.live import CameraView, Live
from pipeline.sink.store import Store, StoreError
from pipeline.web.replies import as_jpeg, as_json

STORE_DOWN = "The store cannot be written. Is the disk full?"
DISK_LOW = "The disk is nearly full, so snapshots have stopped. Events are still stored."
PAUSED = "Detection is paused until the events that are waiting have been stored."


@dataclass
class Present:
    out: Path
    live: Live

    def health(self, _: Request) -> Response:
        if self.live.store_up:
            return PlainTextResponse("ok\n")
        return PlainTextResponse(f"{STORE_DOWN}\n", 503)

    def status(self, _: Request) -> Response:
        live = self.live
        troubles = {STORE_DOWN: not live.store_up, DISK_LOW: live.disk_low}
        troubles[PAUSED] = live.health.paused
        return as_json(
            cameras=[_describe(camera) for camera in live.cameras()],
            notices=[notice for notice, applies in troubles.items() if applies],
            revision=self._revision(),
        )

    def preview(self, request: Request) -> Response:
        camera = self.live.camera(request.query_params.get("camera", ""))
        return as_jpeg(camera.preview if camera else None)

    def _revision(self) -> str:
        """Changes with what is stored. The size stands for deletions, which log no event."""
        try:
            with Store(self.out, create=False) as store:
                return f"{store.last_sequence()}-{store.size_bytes()}"
        except StoreError:
            return "unreadable"  # the cameras are still worth showing; the list will say why


def _describe(camera: CameraView) -> dict[str, object]:
    return {
        "name": camera.name,
        "state": camera.state,
        "problem": camera.problem and redact(camera.problem),
        "frame_age_s": camera.last_frame and max(0, time.time() - camera.last_frame),
        "size": camera.display_size,
        "preview": zlib.crc32(camera.preview) if camera.preview else None,  # names the picture
        "faces": [  # where they were in the preview, which may be a second old
            {"id": id, "box": camera.pictured.get(id, seen).box}
            for id, seen in camera.present.items()
        ],
        "zones": camera.settings.zones,
        "ignore": camera.settings.ignore,
    }
