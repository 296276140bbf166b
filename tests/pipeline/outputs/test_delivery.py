"""The rules that all outputs share. Most are shown on a webhook."""

import json
import threading
from contextlib import contextmanager

import pytest
from prometheus_client import generate_latest
from redis import Redis as RedisClient

from detector.errors import UsageError
from pipeline.cli import run
from pipeline.outputs import delivery
from pipeline.outputs.settings import Mqtt, Outputs, RedisStream, Webhook
from pipeline.sink import Sink, events
from tests.support.receivers import HttpReceiver, Mosquitto, Subscriber
from tests.support.reports import (
    AWKWARD,
    HEALTH,
    bytes_under,
    config_for,
    json_lines,
    metric,
    report,
    steps,
    visit,
    whole,
)
from tests.support.servers import Redis, wait_for

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(delivery, "LAST_RETRY_S", 0.25)


@contextmanager
def webhook(_):
    with HttpReceiver() as server:
        url = server.url.replace("//", f"//me:{SECRET}@") + f"/{SECRET}?key={SECRET}"
        yield (
            server,
            Outputs(webhook={"it": Webhook(url=url, secret=SECRET)}),
            lambda: server.events,
        )


@contextmanager
def mqtt(folder):
    with Mosquitto(folder) as server, Subscriber(server) as subscriber:
        url = server.url.replace("//", f"//me:{SECRET}@")
        yield server, Outputs(mqtt={"it": Mqtt(url=url)}), lambda: subscriber.events


@contextmanager
def redis(folder):
    def received():
        with RedisClient.from_url(server.url) as client:
            return [json.loads(fields[b"event"]) for _, fields in client.xrange("facesieve-events")]

    with Redis(folder, "--appendonly", "yes", password=SECRET) as server:
        wait_for(lambda: "Ready to accept" in server.log)
        yield server, Outputs(redis={"it": RedisStream(url=server.url)}), received


@pytest.mark.parametrize("kind", [webhook, mqtt, redis])
def test_a_receiver_that_stops_and_starts_gets_every_event_in_order(
    tmp_path, kind, caplog, monkeypatch
):
    caplog.set_level("DEBUG")
    out, output = tmp_path / "out", {"output": f"{kind.__name__}.it"}
    monkeypatch.setattr(events, "LATE_S", 600)
    with Sink(config_for(out, AWKWARD)) as sink:
        sink.take([report(visit("before it was added"), camera=AWKWARD)])
    with kind(tmp_path) as (server, outputs, received):
        config = config_for(out, AWKWARD, outputs=outputs)
        with Sink(config) as sink:
            sink.take([report(visit("a"), camera=AWKWARD)])
            wait_for(lambda: metric(sink, "output_deliveries_total", **output) == 2)
            wait_for(lambda: len(received()) == 2)
            server.stop()
            sink.take([report(visit("b"), camera=AWKWARD)])
            wait_for(lambda: metric(sink, "output_failures_total", **output))
        with Sink(config) as sink:
            sink.take([report(visit("c"), camera=AWKWARD)])
            sink.tick(HEALTH)
            wait_for(lambda: metric(sink, "output_up", **output) == 0)
            assert metric(sink, "output_backlog", **output) == 4
            monkeypatch.setattr(events, "LATE_S", 0)
            wait_for(lambda: sum(t.name == output["output"] for t in threading.enumerate()) == 1)
            server.start()
            wait_for(lambda: metric(sink, "output_backlog", **output) == 0)
            assert metric(sink, "output_up", **output) == 1
            shown = generate_latest(sink.registry)
        wait_for(lambda: ("c", "end") in steps(received()))
        assert list(dict.fromkeys(steps(received()))) == whole("a", "b", "c")  # at least once
        assert {(e["id"], e["late"]) for e in received()} == {("a", 0), ("b", 1), ("c", 1)}
        assert {event["source"] for event in received()} == {AWKWARD}
    assert "works again" in caplog.text
    assert SECRET.encode() not in caplog.text.encode() + shown + bytes_under(out)


def hooks(out, **receivers):
    return config_for(out, outputs=Outputs(webhook=receivers))


def test_a_receiver_that_hangs_holds_up_neither_the_sink_nor_another_output(tmp_path):
    release = threading.Event()
    with (
        HttpReceiver(lambda _: release.wait() and 200) as slow,
        HttpReceiver() as quick,
        Sink(hooks(tmp_path, slow=Webhook(url=slow.url), quick=Webhook(url=quick.url))) as sink,
    ):
        sink.take([report(visit("a"), visit("b"))])
        wait_for(lambda: len(quick.events) == 4)
        assert slow.events == []
        release.set()
        wait_for(lambda: ("b", "end") in steps(slow.events))


def test_an_event_refused_for_good_is_set_aside_and_counted(tmp_path, capfd):
    with (
        HttpReceiver(lambda event: 422 if event["id"] == "bad" else 200) as receiver,
        Sink(hooks(tmp_path, it=Webhook(url=receiver.url, events=("start",)))) as sink,
    ):
        sink.take([report(visit("bad"), visit("good"))])
        assert steps(wait_for(lambda: receiver.events)) == [("good", "start")]
        assert metric(sink, "output_refused_total", output="webhook.it") == 1
    capfd.readouterr()
    assert run(["events", "--out", str(tmp_path), "--refused", "webhook.it"]) == 0
    assert steps(json_lines(capfd.readouterr().out)) == [("bad", "start")]


def test_files_go_out_on_request_as_late_and_before_the_scan_ends(tmp_path):
    with HttpReceiver() as asks, HttpReceiver() as other:
        config = hooks(
            tmp_path, asks=Webhook(url=asks.url, files=True), other=Webhook(url=other.url)
        )
        with Sink(config, watching=False) as scan:
            scan.notice(scan.store.add("a.mp4", [visit("a")], file=True))
        assert steps(asks.events) == whole("a")
        with Sink(config) as watch:
            with Sink(config, watching=False) as scan:
                scan.notice(scan.store.add("b.mp4", map(visit, "bcde"), file=True))
            watch.take([report(visit("f"))])
            wait_for(lambda: all(("f", "end") in steps(r.events) for r in (asks, other)))
    assert (steps(asks.events), steps(other.events)) == (whole(*"abcdef"), whole("f"))
    assert all(event["late"] for event in asks.events[:10])


def test_a_reload_moves_an_output_with_its_backlog_and_a_wrong_one_changes_nothing(tmp_path):
    with (
        HttpReceiver(lambda _: 503) as old,
        HttpReceiver() as new,
        Sink(hooks(tmp_path, it=Webhook(url=old.url))) as sink,
    ):
        sink.take([report(visit("a"))])
        wait_for(lambda: old.requests)
        sink.reconfigure(hooks(tmp_path, it=Webhook(url=new.url)))
        with pytest.raises(UsageError, match=r"outputs\.webhook\.it is wrong: its ca_file"):
            sink.reconfigure(hooks(tmp_path, it=Webhook(url=old.url, ca_file=__file__)))
        wait_for(lambda: steps(new.events) == whole("a"))
        sink.reconfigure(hooks(tmp_path))
        assert b"webhook" not in generate_latest(sink.registry)


def test_redis_with_a_wrong_password_or_option_says_so_without_the_password(tmp_path, caplog):
    def config(url):
        return config_for(tmp_path / "out", outputs=Outputs(redis={"it": RedisStream(url=url)}))

    with Redis(tmp_path, password="right") as server:
        url = server.url.replace("right", SECRET)
        with Sink(config(url)) as sink:
            sink.take([report(visit("a"))])
            wait_for(lambda: "invalid username-password" in caplog.text)
            with pytest.raises(UsageError, match="has an option"):
                sink.reconfigure(config(f"{url}?nonsense=1"))
    assert SECRET not in caplog.text
