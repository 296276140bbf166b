"""Each camera's present state as retained MQTT topics, and their Home Assistant discovery."""

import re
import time
from collections.abc import Callable

import msgspec

from pipeline.outputs.settings import Mqtt
from pipeline.sink.events import LATE_S
from pipeline.sink.live import CameraView, Live
from pipeline.sink.records import digest

ONLINE, OFFLINE = b"online", b"offline"


def slug(name: str) -> str:
    """`name` in the characters that discovery allows. Two names never share one."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name).strip('_')[:40]}-{digest(name).hex()[:8]}"


class Sensors:
    """Lasts for one connection, and sends only what differs from what it has sent."""

    def __init__(self, settings: Mqtt, live: Live, retain: Callable[[str, bytes], None]) -> None:
        self._settings, self._live, self._retain = settings, live, retain
        self._status = f"{settings.topic}/status"
        self._sent: dict[str, int] = {}  # each topic's payload, hashed
        self._shown: dict[str, tuple[bool, bool]] = {}

    def statuses(self) -> list[str]:
        """The topics to subscribe to, and pass to `correct`."""
        return [self._status, f"{self._settings.topic}/cameras/+/status"]

    def correct(self, topic: str, payload: bytes, *, retained: bool) -> None:
        """Undo an earlier run's leavings: a will sent late, or a camera that is no longer here."""
        if topic == self._status:
            if payload != ONLINE:
                self._sent.pop(topic, None)
        elif retained and payload == ONLINE and topic not in self._sent:
            self._set(topic, OFFLINE)

    def show(self) -> None:
        now = {camera.name: _reading(camera) for camera in self._live.cameras()}
        for name in self._shown.keys() - now:
            self._withdraw(name)
        for name, (up, face) in now.items():
            if name not in self._shown:
                for topic, config in self._discovery(name).items():
                    self._set(topic, msgspec.json.encode(config))
            if (up, face) != self._shown.get(name):
                self._set(self._topic(name, "face"), b"ON" if face else b"OFF")
                self._set(self._topic(name, "status"), ONLINE if up else OFFLINE)
        self._shown = now
        self._set(self._status, ONLINE)  # last, so that no stale reading is ever available

    def show_picture(self, name: str, jpeg: bytes | None) -> None:
        if jpeg and name in self._shown:
            self._set(self._topic(name, "snapshot"), jpeg)

    def _withdraw(self, name: str) -> None:
        if self._live.was_removed(name):
            states = (self._topic(name, leaf) for leaf in ("face", "status", "snapshot"))
            for topic in (*self._discovery(name), *states):
                self._set(topic, b"")  # which deletes a retained message, and its entity
        else:
            self._set(self._topic(name, "status"), OFFLINE)

    def _set(self, topic: str, payload: bytes) -> None:
        if self._sent.get(topic) != hash(payload):
            self._sent[topic] = hash(payload)
            self._retain(topic, payload)

    def _topic(self, name: str, leaf: str) -> str:
        return f"{self._settings.topic}/cameras/{slug(name)}/{leaf}"

    def _discovery(self, name: str) -> dict[str, dict[str, object]]:
        if not self._settings.discovery:
            return {}
        device, prefix = (
            f"{slug(self._settings.topic)}_{slug(name)}",
            self._settings.discovery_prefix,
        )
        shared: dict[str, object] = {
            "device": {"identifiers": [device], "name": name, "manufacturer": "facesieve"},
            "origin": {"name": "facesieve"},
        }
        configs = {
            f"{prefix}/binary_sensor/{device}_face/config": {
                "name": "Face",
                "unique_id": f"{device}_face",
                "device_class": "occupancy",
                "state_topic": self._topic(name, "face"),
                "availability": [{"topic": self._status}, {"topic": self._topic(name, "status")}],
                "availability_mode": "all",
                **shared,
            }
        }
        if self._settings.snapshots:
            configs[f"{prefix}/image/{device}_snapshot/config"] = {
                "name": "Snapshot",
                "unique_id": f"{device}_snapshot",
                "image_topic": self._topic(name, "snapshot"),
                "content_type": "image/jpeg",
                "availability_topic": self._status,
                **shared,
            }
        return configs


def _reading(camera: CameraView) -> tuple[bool, bool]:
    """Whether the camera is up, and shows a face that has moved. A backlog is not the present."""
    current = camera.state == "up" and time.time() - (camera.last_frame or 0) < LATE_S
    return current, current and bool(camera.moved)
