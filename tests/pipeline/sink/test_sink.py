import json
import time
from pathlib import Path

import jsonschema
import msgspec
import pytest

from pipeline.messages import Segment, Settings, Source
from pipeline.outputs.settings import Keep
from pipeline.sink import Sink, silence
from pipeline.sink.events import json_schema
from pipeline.sink.store import StoreUnavailable
from tests.support.reports import (
    AWKWARD,
    HEALTH,
    appearance,
    config_for,
    json_lines,
    logged,
    metric,
    report,
    sighting,
    steps,
    stored,
    visit,
    whole,
)

SCHEMA = json.loads(Path(__file__).parents[3].joinpath("docs/event.schema.json").read_text())


@pytest.fixture(autouse=True)
def time_to_print(monkeypatch):
    monkeypatch.setattr("pipeline.sink.sink.GOODBYE_S", 60)


@pytest.fixture
def a_round_each_tick(monkeypatch):
    monkeypatch.setattr(silence, "ROUND_S", 0)


def test_an_appearance_is_printed_as_it_goes_and_fits_the_schema(tmp_path, capfd):
    at = 1798884000.12
    reports = [
        report(appearance("a", at=at, moved=False), camera=AWKWARD),
        report(appearance("a", 1, at=at, lasts_s=1, zones=("porch",)), camera=AWKWARD),
        report(appearance("a", 2, at=at, lasts_s=2, ended=True), visit("b"), camera=AWKWARD),
    ]
    with Sink(config_for(tmp_path, AWKWARD)) as sink:
        sink.take(reports[:2])
        sink.take(reports)
        events = sink.store.add("a.mp4", [visit("c", at=None)], file=True)
        assert metric(sink, "events_total", source=AWKWARD, type="start") == 2
    printed = json_lines(capfd.readouterr().out)
    assert steps(printed) == [("a", "start"), ("a", "update"), ("a", "end"), *whole("b")]
    assert printed[0] | {"late": None} == {
        "schema": 1,
        "type": "start",
        "id": "a",
        "source": AWKWARD,
        "time": "2027-01-02T10:00:00.120Z",
        "offset": 1.0,
        "box": [10, 20, 40, 52],
        "score": 0.9,
        "zones": [],
        "moved": False,
        "late": None,
        "snapshot": "snapshots/ca/ca978112ca1bbdcafac231b3.jpg",
    }
    assert (printed[1]["zones"], printed[2]["offset"]) == (["porch"], 3)
    for event in [*printed, *json.loads(msgspec.json.encode(events))]:
        jsonschema.validate(event, SCHEMA | {"additionalProperties": False})


def test_the_published_schema_is_current():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert json_schema() == SCHEMA


@pytest.mark.parametrize("nonsense", [{"score": float("nan")}, {"at": 1e18}, {"offset": 1e300}])
def test_a_sighting_that_makes_no_sense_is_counted_and_skipped(tmp_path, nonsense):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(appearance("a"), visit("bad", **nonsense))])
        sink.take([report(present={"a": sighting(**nonsense)})])
        sink.tick(HEALTH)
        assert metric(sink, "messages_malformed_total") == 1
    assert logged(tmp_path) == whole("a")
    assert [record.last.offset for record in stored(tmp_path)] == [1]


def test_only_an_old_event_is_late(tmp_path, capfd):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(visit("old", at=time.time() - 600), visit("new", at=time.time() + 600))])
    assert [e["late"] for e in json_lines(capfd.readouterr().out)] == [True, True, False, False]


def test_reports_with_no_news_and_idle_ticks_write_nothing(tmp_path, a_round_each_tick):
    segment = Segment(path=b"/a.mp4", index=0, first_frame=0, end_frame=None)
    file = Source(name="a.mp4", settings=Settings(), segment=segment)
    with Sink(config_for(tmp_path)) as sink:
        before = sink.store.db.total_changes
        for _ in range(5):
            sink.take([report(), report(visit("the scan's business"), source=file)])
            sink.tick(HEALTH)
        assert sink.store.db.total_changes == before
        assert metric(sink, "frames_total", source="files") == 25


def test_an_appearance_ends_at_its_last_sighting_once_its_detector_is_silent(
    tmp_path, a_round_each_tick
):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(appearance("silent"), appearance("poster"))])
        sink.take([report(present={"silent": sighting(offset=7)})])
        still = sighting()
        for _ in range(10):
            sink.take([report(present={"poster": still})])
            sink.tick(HEALTH)
        assert logged(tmp_path) == [("silent", "start"), ("poster", "start"), ("silent", "end")]
        assert [record.last.offset for record in stored(tmp_path) if record.ended] == [7]
    assert logged(tmp_path)[3:] == [("poster", "end")]


def test_in_a_cluster_appearances_outlive_the_sink_while_their_detectors_do(
    tmp_path, a_round_each_tick, capfd
):
    config = config_for(tmp_path, redis="unused://")
    with Sink(config) as sink:
        sink.take([report(appearance("stays")), report(appearance("orphan"), camera="far away")])
    with Sink(config) as sink:
        for _ in range(10):
            sink.take([report(present={"stays": sighting()})])
            sink.tick(HEALTH)
        assert sink.live.camera("door").moved == {"stays"}
    assert steps(json_lines(capfd.readouterr().out)) == [("stays", "start"), *whole("orphan")]


def test_an_embedded_run_first_ends_what_the_last_one_left_open(tmp_path):
    with Sink(config_for(tmp_path, redis="unused://")) as sink:
        sink.take([report(appearance("a"))])
    with Sink(config_for(tmp_path)):
        assert logged(tmp_path) == whole("a")


def test_sinks_that_share_a_store_leave_each_others_appearances_alone(tmp_path, a_round_each_tick):
    with Sink(config_for(tmp_path)) as door:
        door.take([report(appearance("a"))])
        with (
            Sink(config_for(tmp_path, "yard")) as yard,
            Sink(config_for(tmp_path), watching=False) as scan,
        ):
            for _ in range(10):
                door.take([report(present={"a": sighting()})])
                for sink in door, yard, scan:
                    sink.tick(HEALTH)
        assert logged(tmp_path) == [("a", "start")]


def test_below_the_floor_of_free_disk_snapshots_stop_and_events_go_on(tmp_path, caplog):
    with Sink(config_for(tmp_path, keep=Keep(min_free_mb=10**12))) as sink:
        sink.take([report(visit("a"))])
        sink.tick(HEALTH)
        assert (metric(sink, "disk_low"), metric(sink, "snapshots_skipped_total")) == (1, 1)
        sink.reconfigure(config_for(tmp_path, keep=Keep(min_free_mb=0)))
        sink.take([report(visit("b"))])
        sink.tick(HEALTH)
        assert metric(sink, "disk_low") == 0
    assert logged(tmp_path) == whole("a", "b")
    assert [record.snapshot is None for record in stored(tmp_path)] == [True, False]
    assert caplog.text.count("snapshots stop") == caplog.text.count("room again") == 1


def test_on_a_full_disk_nothing_is_taken_until_room_returns(tmp_path, caplog, a_round_each_tick):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(appearance("a"))])
        batch = [report(visit(f"id{n:02}"), present={"a": sighting()}) for n in range(30)]
        sink.store.db.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk
        for _ in range(10):
            with pytest.raises(StoreUnavailable, match="full"):
                sink.take(batch)
            sink.tick(HEALTH)
        assert (metric(sink, "store_up"), metric(sink, "frames_total", source="door")) == (0, 5)
        assert logged(tmp_path) == [("a", "start")]
        sink.store.db.execute("PRAGMA max_page_count = 100000")
        sink.take(batch)
        assert (metric(sink, "store_up"), metric(sink, "frames_total", source="door")) == (1, 155)
    assert logged(tmp_path)[1:-1] == whole(*(f"id{n:02}" for n in range(30)))
    assert len(list(tmp_path.rglob("*.jpg"))) == 31
    assert caplog.text.count("events wait") == caplog.text.count("written again") == 1
