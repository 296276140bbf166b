import json
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.outputs import delivery
from pipeline.outputs.sensors import slug
from pipeline.outputs.settings import Mqtt, Outputs
from pipeline.sink import Sink
from tests.support.receivers import Mosquitto, Subscriber
from tests.support.reports import (
    AWKWARD,
    appearance,
    config_for,
    metric,
    report,
    steps,
    visit,
    whole,
)
from tests.support.servers import free_port, make_certificate, require, wait_for

STATUS, DOOR = "facesieve/status", "facesieve/cameras/door"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def heard(broker):
    with Subscriber(broker) as subscriber:
        yield subscriber


def config(tmp_path, url, *cameras, **settings):
    outputs = Outputs(mqtt={"home": Mqtt(url=url, **settings)})
    return config_for(tmp_path / "out", *cameras, outputs=outputs)


def says(subscriber, topic, payload):
    return wait_for(lambda: subscriber.latest.get(topic) == payload)


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_has_a_topic_of_its_own(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]+", slug(one))
    assert (slug(one) == slug(other)) == (one == other)


def test_discovery_leads_home_assistant_to_a_sensor_and_a_picture(tmp_path, broker, heard):
    with Sink(config(tmp_path, broker.url, AWKWARD)) as sink:
        says(heard, STATUS, b"online")
        sink.take([report(appearance("a"), camera=AWKWARD)])
        wait_for(lambda: heard.events and b"ON" in heard.latest.values())
        with Subscriber(broker, "started later") as assistant:
            wait_for(lambda: len(assistant.latest) == 6)
            retained = assistant.latest
        pattern = r"homeassistant/(\w+)/([a-zA-Z0-9_-]+)/config"
        found = [match for topic in retained if (match := re.fullmatch(pattern, topic))]
        configs = {match[1]: json.loads(retained[match[0]]) for match in found}
        assert {match[2] for match in found} == {one["unique_id"] for one in configs.values()}
        sensor, image = configs["binary_sensor"], configs["image"]
        assert (sensor["device"], sensor["device"]["name"]) == (image["device"], AWKWARD)
        assert retained[sensor["state_topic"]] == b"ON"
        assert [retained[one["topic"]] for one in sensor["availability"]] == [b"online"] * 2
        assert retained[image["image_topic"]] == b"jpeg of a"
        assert retained[image["availability_topic"]] == b"online"

        sink.reconfigure(config(tmp_path, broker.url, "door"))
        wait_for(lambda: all(heard.latest[topic] == b"" for topic in retained.keys() - {STATUS}))
    says(heard, STATUS, b"offline")


def test_the_sensor_shows_only_a_present_face_that_has_moved(tmp_path, broker, heard):
    poster, long_ago = appearance("poster", moved=False), time.time() - 3600
    with Sink(config(tmp_path, broker.url)) as sink:
        says(heard, STATUS, b"online")
        sink.take([report(appearance("backlog", at=long_ago), time=long_ago)])
        wait_for(lambda: heard.events)
        assert f"{DOOR}/snapshot" not in heard.latest
        sink.take([report(poster)])
        says(heard, f"{DOOR}/status", b"online")
        assert b"ON" not in heard.on(f"{DOOR}/face")
        sink.take([report(poster, appearance("visitor"))])
        says(heard, f"{DOOR}/face", b"ON")
        sink.take([report(poster, visit("visitor"))])
        says(heard, f"{DOOR}/face", b"OFF")
        sink.take([report(state="down")])
        says(heard, f"{DOOR}/status", b"offline")


def test_the_broker_announces_a_sink_that_is_killed(tmp_path, broker, heard):
    script = (
        "from tests.pipeline.outputs.test_mqtt import *\n"
        "with Sink(config(Path(sys.argv[1]), sys.argv[2])): sys.stdin.read()"
    )
    command, root = [sys.executable, "-c", script, tmp_path, broker.url], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE) as process:
        says(heard, STATUS, b"online")
        process.kill()
    says(heard, STATUS, b"offline")


def test_what_an_earlier_run_left_on_the_broker_is_put_right(tmp_path, broker, heard):
    gone = "facesieve/cameras/gone/status"
    heard.publish(gone, "online", qos=1, retain=True).wait_for_publish()
    with Sink(config(tmp_path, broker.url, discovery=False)):
        says(heard, gone, b"offline")
        heard.publish(STATUS, "offline", retain=True)  # as its will does, if it lost power
        wait_for(lambda: heard.on(STATUS) == [b"online", b"offline", b"online"])
    assert not any(topic.startswith("homeassistant") for topic in heard.latest)


def test_tls_with_a_password(tmp_path, caplog):
    (certificate, key), port, passwords = (
        make_certificate(tmp_path),
        free_port(),
        tmp_path / "users",
    )
    subprocess.run([require("mosquitto_passwd"), "-c", "-b", passwords, "me", "p@ss/é"], check=True)
    more = f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n"
    url, trust = f"mqtts://127.0.0.1:{port}", {"ca_file": str(certificate), "username": "me"}
    with (
        Mosquitto(tmp_path, f"{more}password_file {passwords}") as broker,
        Subscriber(broker) as heard,
        Sink(config(tmp_path, url, username="me", password="p@ss/é")) as sink,
    ):
        sink.take([report(visit("a"))])
        wait_for(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
        sink.reconfigure(config(tmp_path, url, password="mistyped", **trust))
        wait_for(lambda: "refused the connection: Not authorized" in caplog.text)
        sink.reconfigure(config(tmp_path, url, password="p@ss/é", **trust))
        wait_for(lambda: steps(heard.events) == whole("a"))
    assert not re.search("p@ss|mistyped", caplog.text)


def test_what_is_too_large_for_the_broker_blocks_nothing(tmp_path):
    large = visit("large", zones=("z" * 2000,), snapshot=bytes(5000))
    with (
        Mosquitto(tmp_path, "max_packet_size 1000") as broker,
        Subscriber(broker) as heard,
        Sink(config(tmp_path, broker.url)) as sink,
    ):
        sink.take([report(large, visit("small"))])
        wait_for(lambda: steps(heard.events) == whole("small"))
        assert metric(sink, "output_refused_total", output="mqtt.home") == 2


def test_events_wait_while_the_brokers_rules_forbid_them(tmp_path, caplog):
    (rules := tmp_path / "rules").write_text("topic read #\n")
    with (
        Mosquitto(tmp_path, f"acl_file {rules}") as broker,
        Sink(config(tmp_path, broker.url)) as sink,
    ):
        sink.take([report(visit("a"))])
        wait_for(lambda: "the broker answered: Not authorized" in caplog.text)
        assert metric(sink, "output_refused_total", output="mqtt.home") == 0


def test_failed_connections_leak_no_descriptor(tmp_path, monkeypatch):
    for name in "FIRST_RETRY_S", "LAST_RETRY_S":
        monkeypatch.setattr(delivery, name, 0.001)
    port = free_port()
    with Mosquitto(tmp_path, f"listener {port} 127.0.0.1\nallow_anonymous false"):
        before = psutil.Process().num_fds()
        with Sink(config(tmp_path, f"mqtt://127.0.0.1:{port}")) as sink:
            wait_for(lambda: metric(sink, "output_failures_total", output="mqtt.home") > 30)
            assert psutil.Process().num_fds() < before + 15
