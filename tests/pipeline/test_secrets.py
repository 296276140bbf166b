import subprocess
import sys
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import UsageError
from pipeline.secrets import redact, split_url


@pytest.mark.parametrize(
    ("text", "username", "password", "address", "rest"),
    [
        ("rtsp://cam", "", "", "cam", ""),
        (" RTSP://cam:554/a\n", "", "", "cam:554", "/a"),
        ("rtsp://admin@cam/a", "admin", "", "cam", "/a"),
        ("redis://:pw@cache/2", "", "pw", "cache", "/2"),
        ("rtsp://admin:p%40ss%2F@cam/a", "admin", "p@ss/", "cam", "/a"),
        ("rtsp://admin:p@ss@cam/a", "admin", "p@ss", "cam", "/a"),
        ("rtsp://admin:p#ss@cam/a", "admin", "p#ss", "cam", "/a"),
        ("rtsp://admin:pa/ss@cam/a", "admin", "pa/ss", "cam", "/a"),
        ("rtsp://admin:100%@cam/a", "admin", "100%", "cam", "/a"),
        ("rtsp://admin:50%ab@cam/a", "admin", "50%ab", "cam", "/a"),
        ("rtsp://admin:#%41@cam/a", "admin", "#%41", "cam", "/a"),
        ("rtsp://admin:p@ss/word@10.0.0.1/a", "admin", "p@ss/word", "10.0.0.1", "/a"),
        ("rtsp://admin:123/abc@[::1]:554/a", "admin", "123/abc", "[::1]:554", "/a"),
        ("rtsp://me@example.com:pw@cam/a", "me@example.com", "pw", "cam", "/a"),
        ("http://cam/video?pwd=p@ss", "", "", "cam", "/video?pwd=p@ss"),
        ("rtsp://10.0.0.1:554/admin/p@ss/1", "", "", "10.0.0.1:554", "/admin/p@ss/1"),
    ],
)
def test_a_url_is_split_as_its_writer_meant(text, username, password, address, rest):
    url = split_url(text)
    assert (url.username, url.password, url.address, url.rest) == (
        username,
        password,
        address,
        rest,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rtsp://admin:p@ss/word@cam/a", "write @ as %40"),
        ("http://cam:8080/video?user=me@example.com", "write @ as %40"),
        ("rtsp://admin:hunter2/a", "no valid HOST"),
        ("rtsp://cam:99999/a", "no valid HOST"),
        ("rtsp:///a", "no valid HOST"),
    ],
)
def test_a_url_with_no_certain_host_is_refused_and_wholly_hidden(text, message):
    with pytest.raises(UsageError, match=message):
        split_url(text)
    assert redact(text).partition("://")[2] == "***"


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_escaped_password_reaches_a_strict_parser_intact(password):
    revealed = split_url(f"rtsp://admin:{quote(password, safe='')}@cam/a").reveal()
    assert unquote(urlsplit(revealed).password) == password
    assert urlsplit(revealed).hostname == "cam"


@given(
    st.text("XZ@#%/?:& '\"", min_size=1, max_size=12),
    st.sampled_from(["admin:{}@10.0.0.1/a", "10.0.0.1:554/a?pwd={}", "10.0.0.1/admin/{}/1"]),
)
def test_no_part_of_a_password_is_left_in_a_message(password, place):
    url = "rtsp://" + place.format(password if "@" in place else password.replace(" ", "+"))
    assert not {"X", "Z"} & set(redact(f"cannot open '{url}': timed out") + repr(redact(url)))


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("at 'rtsp://a:pw@cam:554/x?y=z': refused", "at 'rtsp://cam:554': refused"),
        ("rtsp://a/pw and http://b/pw.", "rtsp://a and http://b."),
        ("unix:///run/redis.sock?password=pw", "unix://***"),
        ("unix:///run/redis.sock", None),
        ("the page is at http://127.0.0.1:9470/", None),
        ("must begin with rtsp://, rtsps:// or http://", None),
    ],
)
def test_redaction_keeps_the_host_and_the_sentence(text, redacted):
    assert redact(text) == (redacted or text)


def test_the_log_and_crashes_in_any_thread_hide_passwords():
    program = """
import logging, sys, threading
from pipeline.logs import start_logging
start_logging()
def crash():
    raise OSError(sys.argv[1])
logging.getLogger("pipeline.anything").info("opening %s", sys.argv[1])
thread = threading.Thread(target=crash)
thread.start(), thread.join(), crash()
"""
    command = [sys.executable, "-c", program, "rtsp://admin:hunter2@cam/a"]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    assert log.count("rtsp://cam") == 3
    assert "hunter2" not in log
