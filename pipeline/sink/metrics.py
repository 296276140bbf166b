"""One Prometheus collector over what the workers have reported."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from pipeline.messages import CameraState
from pipeline.outputs.delivery import Delivery
from pipeline.sink.live import Live
from pipeline.sink.tally import BOUNDS_S, Histogram, Series, Tally

OVERLOADED_S = 10.0
STATES = (*get_args(CameraState), "silent")
ROLES = ("decoder", "detector", "sink")
QUEUES = ("looks", "reports")

# A name's labels, then its help. Those ending in _total are counters, and the others gauges.
METRICS = {
    "source_up": ("source", "Whether a camera's video is being searched."),
    "source_state": ("source state", "1 for the state that a camera is in."),
    "source_last_frame_timestamp_seconds": ("source", "When the latest frame arrived."),
    "source_reconnects_total": ("source", "Connections made again."),
    "faces_present": ("source", "Faces in view."),
    "frames_total": ("source", "Frames received."),
    "frames_decoded_total": ("source", "Frames decoded."),
    "frames_skipped_total": ("source", "Frames received and not decoded."),
    "frames_searched_total": ("source", "Frames searched for faces."),
    "packets_damaged_total": ("source", "Packets that could not be decoded."),
    "looks_dropped_total": ("source reason", "Looks left out."),
    "events_total": ("source type", "Events stored."),
    "windows_in_total": ("stage", "Windows that entered a stage of the cascade."),
    "windows_out_total": ("stage", "Windows that a stage of the cascade let through."),
    "workers": ("role", "Live workers."),
    "queue_depth": ("queue", "Messages waiting."),
    "queue_bytes": ("queue", "Size of the messages waiting."),
    "queue_age_seconds": ("queue", "Age of the oldest message waiting."),
    "overloaded": ("", "Whether a look was lately dropped for overload."),
    "detection_paused": ("", "Whether detection is waiting for the sink."),
    "messages_malformed_total": ("", "Messages skipped."),
    "disk_free_bytes": ("", "Room left on the store's disk."),
    "disk_size_bytes": ("", "Size of the store's disk."),
    "disk_low": ("", "Whether snapshots have stopped for want of room."),
    "snapshots_skipped_total": ("", "Snapshots not saved for want of room."),
    "store_up": ("", "Whether the store can be written."),
    "store_bytes": ("", "Size of the database and the snapshots."),
    "appearances_expired_total": ("", "Appearances deleted by an age or size limit."),
    "output_up": ("output", "Whether an output's last try succeeded."),
    "output_backlog": ("output", "Events stored since the last that an output dealt with."),
    "output_deliveries_total": ("output", "Events that the receiver accepted."),
    "output_failures_total": ("output", "Tries that failed and will be repeated."),
    "output_refused_total": ("output", "Events refused for good and set aside."),
    "scan_files": ("state", "Files in the scan."),
    "scan_footage_seconds": ("", "Length of the footage to scan."),
    "scan_done_seconds": ("", "Length of the footage scanned."),
}

Samples = Iterator[tuple[Series, float]]


class SinkCollector(Collector):
    """Runs in the web server's thread, and so copies each dict before it reads it."""

    def __init__(
        self, tally: Tally, live: Live, deliveries: Callable[[], Iterable[Delivery]]
    ) -> None:
        self._tally, self._live, self._deliveries = tally, live, deliveries

    def collect(self) -> Iterator[Metric]:
        families = {name: _family(name) for name in METRICS}
        parts = self._cameras(), self._work(), self._health(), self._outputs()
        for samples in (*parts, self._tally.readings.copy().items()):
            for (name, *labels), value in samples:
                families[name].add_metric(labels, value)
        yield from (family for family in families.values() if family.samples)
        yield from self._histograms()

    def _cameras(self) -> Samples:
        for camera in self._live.cameras():
            yield ("source_up", camera.name), camera.state == "up"
            yield ("faces_present", camera.name), len(camera.present)
            for state in STATES:
                yield ("source_state", camera.name, state), camera.state == state
            if camera.last_frame is not None:
                yield ("source_last_frame_timestamp_seconds", camera.name), camera.last_frame

    def _work(self) -> Samples:
        for source, tally in self._tally.sources.copy().items():
            yield ("frames_total", source), tally.frames
            yield ("frames_decoded_total", source), tally.decoded
            yield ("frames_skipped_total", source), tally.skipped
            yield ("frames_searched_total", source), tally.searched
            yield ("packets_damaged_total", source), tally.damaged
            yield ("source_reconnects_total", source), tally.reconnects
            for reason, count in dict(tally.dropped).items():
                yield ("looks_dropped_total", source, reason), count
            for type, count in tally.events.items():
                yield ("events_total", source, type), count
        for stage, (entered, passed) in self._tally.windows.copy().items():
            yield ("windows_in_total", stage), entered
            yield ("windows_out_total", stage), passed

    def _health(self) -> Samples:
        health, dropped_at = self._live.health, self._tally.overloaded_at
        for role in ROLES:
            yield ("workers", role), health.workers.get(role, 0)
        for queue in QUEUES:
            yield ("queue_depth", queue), health.queue_depth.get(queue, 0)
            yield ("queue_bytes", queue), health.queue_bytes.get(queue, 0)
            yield ("queue_age_seconds", queue), health.queue_age_s.get(queue, 0)
        yield ("overloaded",), bool(dropped_at and time.monotonic() - dropped_at < OVERLOADED_S)
        yield ("detection_paused",), health.paused
        yield ("messages_malformed_total",), health.malformed
        yield ("disk_low",), self._live.disk_low
        yield ("store_up",), self._live.store_up

    def _outputs(self) -> Samples:
        for delivery in self._deliveries():
            yield ("output_up", delivery.name), delivery.up
            yield ("output_backlog", delivery.name), delivery.backlog
            yield ("output_deliveries_total", delivery.name), delivery.delivered
            yield ("output_failures_total", delivery.name), delivery.failures
            yield ("output_refused_total", delivery.name), delivery.refused

    def _histograms(self) -> Iterator[Metric]:
        tally = self._tally
        stages = HistogramMetricFamily(
            "facesieve_stage_duration_seconds", "Time spent on a look or a batch.", labels=["stage"]
        )
        for stage, histogram in tally.durations.items():
            stages.add_metric([stage], _buckets(histogram), histogram.sum)
        yield stages
        for name, end, histogram in (
            ("look", "the sink has its report", tally.look_delay),
            ("event", "its event is stored", tally.event_delay),
        ):
            yield HistogramMetricFamily(
                f"facesieve_{name}_delay_seconds",
                f"Time from a frame's arrival until {end}.",
                _buckets(histogram),
                histogram.sum,
            )


def _family(name: str) -> CounterMetricFamily | GaugeMetricFamily:
    labels, help = METRICS[name]
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"facesieve_{name}", help, labels=labels.split())


def _buckets(histogram: Histogram) -> list[tuple[str, float]]:
    bounds = [*(str(float(bound)) for bound in BOUNDS_S), "+Inf"]
    return list(zip(bounds, accumulate(histogram.counts.copy()), strict=True))
