import hmac
from base64 import b64decode, b64encode

import pytest

from pipeline.outputs import delivery
from pipeline.outputs.settings import Outputs, Webhook
from pipeline.sink import Sink
from tests.support.receivers import HttpReceiver
from tests.support.reports import config_for, report, steps, visit, whole
from tests.support.servers import make_certificate, wait_for


def deliver(out, until, **settings):
    with Sink(config_for(out, outputs=Outputs(webhook={"it": Webhook(**settings)}))) as sink:
        sink.take([report(visit("a"))])
        wait_for(until)


def signature(key, id, timestamp, body):
    signed = b".".join([id.encode(), timestamp.encode(), body])
    return "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()


def test_our_checker_agrees_with_the_standard_webhooks_example():
    key, id = b64decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"), "msg_p5jXN8AQM9LWM0D4loKWxJek"
    expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert signature(key, id, "1614265330", b'{"test": 2432232314}') == expected


@pytest.mark.parametrize(("secret", "key"), [("whsec_AAEC", b"\0\1\2"), ("clé", "clé".encode())])
def test_requests_are_signed(tmp_path, secret, key):
    with HttpReceiver() as receiver:
        deliver(tmp_path, lambda: len(receiver.events) == 2, url=receiver.url, secret=secret)
    for request in receiver.requests:
        id, timestamp, signed = (
            request.headers[f"webhook-{n}"] for n in ("id", "timestamp", "signature")
        )
        assert signed == signature(key, id, timestamp, request.body)
        assert "jpeg" not in request.event


def test_a_receiver_that_is_busy_or_set_up_wrongly_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "LAST_RETRY_S", 0.01)
    statuses = iter([500, 429, 401, 404, 307, 200, 200])
    with HttpReceiver(lambda _: next(statuses)) as receiver:
        deliver(tmp_path, lambda: len(receiver.events) == 2, url=f"{receiver.url}/hook")
    assert steps(receiver.events) == whole("a")
    assert {request.path for request in receiver.requests} == {"/hook"}
    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert len(set(ids[:6])) == 1 and ids[6] != ids[0]


def test_the_picture_and_a_login_are_sent_when_given(tmp_path):
    with HttpReceiver() as receiver:
        url = receiver.url.replace("//", "//me:p@ss/w#rd@") + "/?m={{.source}} é"
        deliver(tmp_path, lambda: receiver.events, url=url, snapshots=True)
    request = receiver.requests[0]
    assert b64decode(request.event["jpeg"]) == b"jpeg of a"
    assert b64decode(request.headers["authorization"].split()[1]) == b"me:p@ss/w#rd"
    assert request.path == "/?m={{.source}}%20%C3%A9"


def test_https_trusts_only_a_known_certificate(tmp_path, caplog):
    certificate = make_certificate(tmp_path)
    with HttpReceiver(certificate=certificate) as receiver:
        deliver(tmp_path / "a", lambda: "CERTIFICATE_VERIFY" in caplog.text, url=receiver.url)
        assert receiver.requests == []
        trusted = str(certificate[0])
        deliver(tmp_path / "b", lambda: receiver.events, url=receiver.url, ca_file=trusted)
