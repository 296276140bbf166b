"""Starting and stopping the outputs that the config names."""

from detector.errors import UsageError
from pipeline.outputs.delivery import Channel, Delivery
from pipeline.outputs.settings import Mqtt, Output, Outputs, RedisStream, Webhook
from pipeline.sink.live import Live
from pipeline.sink.store import Store


class Dispatch:
    def __init__(self, store: Store, live: Live | None) -> None:
        """A scan has no `live` view, and runs only the outputs that ask for files."""
        self._store, self._live = store, live
        self._running: dict[str, Delivery] = {}

    def deliveries(self) -> list[Delivery]:
        return list(self._running.values())

    def configure(self, outputs: Outputs) -> None:
        """Leave unchanged outputs running. If one is wrong, change nothing."""
        wanted = {name: one for name, one in outputs.by_name().items() if self._live or one.files}
        kept = {name: d for name, d in self._running.items() if d.settings == wanted.get(name)}
        channels = {name: self._open(name, wanted[name]) for name in wanted if name not in kept}
        new = {n: Delivery(n, wanted[n], channel, self._store) for n, channel in channels.items()}
        for name in self._running.keys() - kept:
            self._running[name].stop(drain=False)
        self._running = kept | new
        for delivery in new.values():
            delivery.start()

    def wake(self) -> None:
        for delivery in self._running.values():
            delivery.wake()

    def note_latest(self) -> None:
        for delivery in self._running.values():
            delivery.latest = self._store.last_sequence()

    def stop(self, deadline: float | None) -> None:
        """Send what is left: until the deadline, or with none for as long as receivers take it."""
        for delivery in self._running.values():
            delivery.stop(drain=True)
        for delivery in self._running.values():
            delivery.join(deadline)

    def _open(self, name: str, output: Output) -> Channel:
        try:
            return _channel(output, self._live)
        except UsageError as error:
            raise UsageError(f"outputs.{name} is wrong: {error}") from None


def _channel(output: Output, live: Live | None) -> Channel:
    """Each kind's library is imported only if it is used."""
    if isinstance(output, Webhook):
        from pipeline.outputs.webhook import WebhookChannel

        return WebhookChannel(output)
    if isinstance(output, Mqtt):
        from pipeline.outputs.mqtt import MqttChannel

        return MqttChannel(output, live)
    from pipeline.outputs.stream import StreamChannel

    assert isinstance(output, RedisStream)
    return StreamChannel(output)
