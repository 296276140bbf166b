import re
import subprocess
from pathlib import Path

from prometheus_client import generate_latest

from pipeline.messages import DecoderCounts, DetectorCounts, Health
from pipeline.outputs.settings import Outputs, Webhook
from pipeline.sink import Sink, live
from tests.support.receivers import HttpReceiver
from tests.support.reports import AWKWARD, HEALTH, appearance, config_for, metric, report, visit
from tests.support.servers import require

SEARCH = DetectorCounts(searched=True, windows={"verifier": (40, 2)}, seconds=0.02)


def test_promtool_passes_every_metric_and_the_manual_lists_exactly_those(tmp_path):
    with HttpReceiver() as receiver:
        outputs = Outputs(webhook={"phone": Webhook(url=receiver.url)})
        with Sink(config_for(tmp_path, AWKWARD, outputs=outputs)) as sink:
            sink.take([report(appearance("a"), camera=AWKWARD, detector=SEARCH)])
            sink.progress(files={"done": 1}, footage_s=60, done_s=30)
            text = generate_latest(sink.registry).decode()
    command = [require("promtool"), "check", "metrics"]
    check = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    manual = Path(__file__).parents[3].joinpath("docs/metrics.md").read_text()
    listed = re.findall(r"^\| `(facesieve_\w+)` \| (\w+)", manual, re.MULTILINE)
    assert sorted(re.findall(r"# TYPE (\w+) (\w+)", text)) == sorted(listed)


def test_work_is_counted_once_however_often_it_is_reported(tmp_path):
    counts = DecoderCounts(frames=10, decoded=1, reconnects=1, dropped_looks={"overload": 2})
    asleep = report(decoder=counts, detector=SEARCH)
    woken = report(decoder=DecoderCounts(frames=1, decoded=5), detector=SEARCH)
    with Sink(config_for(tmp_path)) as sink:
        assert metric(sink, "overloaded") == 0
        assert metric(sink, "events_total", source="door", type="end") == 0
        sink.take([asleep, woken, asleep, woken])
        kinds = "frames", "frames_decoded", "frames_skipped", "frames_searched", "source_reconnects"
        assert [metric(sink, f"{kind}_total", source="door") for kind in kinds] == [11, 6, 9, 2, 1]
        assert metric(sink, "looks_dropped_total", source="door", reason="overload") == 2
        assert metric(sink, "overloaded") == 1
        assert metric(sink, "windows_in_total", stage="verifier") == 80
        name = "stage_duration_seconds_bucket"
        assert [metric(sink, name, stage="detector", le=le) for le in ("0.01", "0.025")] == [0, 2]


def test_gauges_follow_cameras_and_workers(tmp_path, monkeypatch):
    with Sink(config_for(tmp_path, "door", "yard")) as sink:
        assert metric(sink, "source_state", source="door", state="connecting") == 1
        sink.take([report(appearance("a")), report(camera="yard"), report(camera="far away")])
        sink.tick(Health(workers={"detector": 2}, queue_depth={"looks": 7}, paused=True))
        assert metric(sink, "source_up", source="door") == 1
        assert (metric(sink, "workers", role="detector"), metric(sink, "detection_paused")) == (
            2,
            1,
        )

        sink.reconfigure(config_for(tmp_path, "door"))
        sink.take([report(camera="yard")])
        sink.tick(Health(workers={}))
        assert b"yard" not in generate_latest(sink.registry)
        assert metric(sink, "workers", role="detector") == 0

        monkeypatch.setattr(live, "SILENT_S", 0)
        assert metric(sink, "source_state", source="far away", state="silent") == 1
        monkeypatch.setattr(live, "GONE_S", 0)
        sink.tick(HEALTH)
        assert b"far away" not in generate_latest(sink.registry)
        assert metric(sink, "source_up", source="door") == 0
        assert metric(sink, "faces_present", source="door") == 0


def test_files_share_one_source(tmp_path):
    with Sink(config_for(tmp_path), watching=False) as sink:
        for name in "a.mp4", "b.mp4":
            sink.notice(sink.store.add(name, [visit(name, at=None)], file=True))
        sink.tick(HEALTH)
        assert metric(sink, "events_total", source="files", type="end") == 2
        assert not re.search(b"mp4|door", generate_latest(sink.registry))
