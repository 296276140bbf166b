import logging
import re

import pytest

from detector.errors import UsageError
from pipeline.web import serving

TOKEN = "correct horse/+é"
PRIVATE = ["", "main.js", "api/live", "api/appearances", "api/snapshot?id=door-1", "nothing-here"]


def statuses(served, paths, **headers):
    headers = {name.replace("_", "-"): value.encode() for name, value in headers.items()}
    return {served.client.get(path, headers=headers).status_code for path in paths}


def test_loopback_answers_only_to_its_own_names(served):
    served.start()
    for host in ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:9470"]:
        assert statuses(served, ["", "metrics", "api/live"], host=host) == {200}, host
    for host in ["other.example", "localhost.other.example", "127.0.0.1.example", "[", ""]:
        assert statuses(served, [*PRIVATE, "metrics", "healthz"], host=host) == {403}, host


def test_other_sites_are_refused(served):
    served.start()
    for origin in ["http://other.example", "http://127.0.0.1:1", "null"]:
        assert statuses(served, [*PRIVATE, "metrics"], origin=origin) == {403}
    for site in ["cross-site", "same-site"]:
        assert statuses(served, PRIVATE, sec_fetch_site=site, sec_fetch_dest="image") == {403}
    assert statuses(served, ["api/live"], origin=served.url.rstrip("/")) == {200}


def test_a_link_from_another_site_opens_the_page_and_nothing_else(served):
    served.start()
    link = {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"}
    assert statuses(served, ["", "?source=door"], **link) == {200}
    assert statuses(served, PRIVATE[1:], **link) == {403}


def test_every_answer_forbids_outside_content_and_caching(served):
    served.start()
    for path in PRIVATE:
        headers = served.client.get(path).headers
        policy = headers["content-security-policy"]
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
        assert policy.startswith("default-src 'none'")
        assert headers["cache-control"] == "no-store"


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "127.0.0.1:0"])
def test_a_token_guards_all_but_metrics_and_health(served, listen):
    served.add("door", times=[1])
    served.start(listen, TOKEN)
    assert statuses(served, ["metrics", "healthz"]) == {200}
    assert statuses(served, [*PRIVATE, "metrics/", f"?token={TOKEN}"]) == {401}
    for wrong in ["Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}"]:
        assert statuses(served, PRIVATE, authorization=wrong) == {401}
    assert statuses(served, PRIVATE[:-1], authorization=f"Bearer {TOKEN}") == {200}


def test_away_from_loopback_any_host_name_will_do(served):
    served.start("0.0.0.0:0", TOKEN)
    assert statuses(served, [""], host="nvr.example", authorization=f"Bearer {TOKEN}") == {200}


def test_signing_in_leaves_the_token_in_no_cookie_and_no_log(served, caplog):
    caplog.set_level(logging.DEBUG)
    served.start("0.0.0.0:0", "plain-token")
    for wrong in [{"token": "guess"}, {}, {"token": "plain-token", "more": "x" * 10_000}]:
        assert served.client.post("", data=wrong).status_code == 401
    assert not served.client.cookies
    answer = served.client.post("?zone=porch", data={"token": "plain-token"})
    assert answer.headers["location"] == "./?zone=porch"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert statuses(served, ["", "api/live"]) == {200}
    assert "The page is at" in caplog.text
    assert "plain-token" not in caplog.text + str(answer.headers)


@pytest.mark.parametrize(
    ("listen", "token", "cause"),
    [
        ("0.0.0.0:9470", None, "needs a token: set FACESIEVE_TOKEN"),
        ("[::]:9470", " ", "needs a token"),
        ("9470", None, "takes HOST:PORT"),
        (":9470", None, "takes HOST:PORT"),
        ("127.0.0.1:65536", None, "takes HOST:PORT"),
        ("127.0.0.1:http", None, "takes HOST:PORT"),
    ],
)
def test_an_address_that_will_not_do(tmp_path, listen, token, cause):
    with pytest.raises(UsageError, match=cause), serving(listen, token, tmp_path):
        pass
