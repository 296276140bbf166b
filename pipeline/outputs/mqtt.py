"""Events and camera sensors on an MQTT 5 broker."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from pipeline.outputs.delivery import TIMEOUT_S, Channel, Refused, TryAgain
from pipeline.outputs.sensors import OFFLINE, Sensors
from pipeline.outputs.settings import Mqtt
from pipeline.outputs.tls import trusting
from pipeline.secrets import split_url
from pipeline.sink.events import Logged
from pipeline.sink.live import Live
from pipeline.sink.store import Store

KEEPALIVE_S = 20  # the broker sends the last will after one and a half of these
HEADER_BYTES = 16  # of a PUBLISH packet, beside its topic and payload
THE_EVENTS_FAULT = {"Packet too large", "Payload format invalid", "Topic name invalid"}


class MqttChannel(Channel):
    def __init__(self, settings: Mqtt, live: Live | None) -> None:
        self._settings, self._live = settings, live
        self._url = split_url(settings.url)
        self._tls = trusting(settings.ca_file) if self._url.scheme == "mqtts" else None
        self._session: _Session | None = None
        self._sensors: Sensors | None = None

    def tend(self) -> None:
        session = self._connected()
        if self._sensors:
            while not session.received.empty():
                message = session.received.get()
                self._sensors.correct(
                    message.topic, bytes(message.payload), retained=message.retain
                )
            self._sensors.show()

    def send(self, logged: Logged, store: Store) -> None:
        session, event = self._connected(), logged.as_of_now()
        # The picture goes first, for whatever the event sets off.
        if self._sensors and self._settings.snapshots and not event.late:
            self._sensors.show_picture(event.source, store.snapshots.read(event.id))
        session.publish(f"{self._settings.topic}/events", msgspec.json.encode(event))

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _connected(self) -> "_Session":
        """A new client each time: paho would resend an old event, with its stale `late`."""
        if self._session and self._session.client.is_connected():
            return self._session
        self.close()
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        if self._tls:
            client.tls_set_context(self._tls)
        if username := self._settings.username or self._url.username:
            client.username_pw_set(username, self._settings.password or self._url.password or None)
        if self._live:
            client.will_set(f"{self._settings.topic}/status", OFFLINE, qos=1, retain=True)
        port = self._url.port or (8883 if self._tls else 1883)
        self._session = session = _Session(client, self._url.host.strip("[]"), port)
        if self._live:
            self._sensors = Sensors(self._settings, self._live, session.retain)
            client.subscribe([(topic, 0) for topic in self._sensors.statuses()])
        return session


class _Session:
    """One connection, on which one packet at a time awaits the broker's answer."""

    def __init__(self, client: Client, host: str, port: int) -> None:
        self.client = client
        self.received: SimpleQueue[MQTTMessage] = SimpleQueue()
        self._answers: SimpleQueue[tuple[int | None, ReasonCode, Any]] = SimpleQueue()
        put = self._answers.put
        client.on_connect = lambda _c, _u, _flags, reason, extra: put((0, reason, extra))
        client.on_publish = self._on_publish
        client.on_disconnect = lambda _c, _u, _flags, reason, extra: put((None, reason, extra))
        client.on_message = lambda _c, _u, message: self.received.put(message)
        client.connect_timeout = TIMEOUT_S
        self._listening = False
        try:
            client.connect(host, port, KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            raise TryAgain(f"cannot connect: {error}") from None
        client.loop_start()
        reason, properties = self._await(0)
        if reason.is_failure:
            self.close()
            raise TryAgain(f"the broker refused the connection: {reason}")
        self._max_bytes = getattr(properties, "MaximumPacketSize", 2**28) - HEADER_BYTES

    def _on_publish(
        self, _client: Client, _: None, id: int, reason: ReasonCode, extra: Any
    ) -> None:
        if self._listening:
            self._answers.put((id, reason, extra))

    def retain(self, topic: str, payload: bytes) -> None:
        """State is sent once and not confirmed. All of it is sent again on the next connection."""
        if self._fits(topic, payload):
            self.client.publish(topic, payload, retain=True)

    def publish(self, topic: str, payload: bytes) -> None:
        if not self._fits(topic, payload):
            raise Refused("it is larger than the broker allows")
        self._listening = True
        reason, _ = self._await(self.client.publish(topic, payload, qos=1).mid)
        self._listening = False
        if reason.is_failure:
            failure = Refused if str(reason) in THE_EVENTS_FAULT else TryAgain
            raise failure(f"the broker answered: {reason}")

    def _fits(self, topic: str, payload: bytes) -> bool:
        return bool(len(topic.encode()) + len(payload) <= self._max_bytes)

    def _await(self, packet_id: int) -> tuple[ReasonCode, Any]:
        deadline, problem = time.monotonic() + TIMEOUT_S, "the broker does not answer"
        with suppress(Empty):
            while True:
                id, reason, properties = self._answers.get(
                    timeout=max(deadline - time.monotonic(), 0)
                )
                if id == packet_id:
                    return reason, properties
                if id is None:
                    problem = "the broker closed the connection"
                    break
        self.close()
        raise TryAgain(problem)

    def close(self) -> None:
        self.client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self.client.loop_stop()
        self.client.on_publish = self.client.on_message = None  # or its sockets await the collector
