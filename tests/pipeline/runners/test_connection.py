import pytest

from detector.errors import FacesieveError, UsageError
from pipeline.runners.cluster.connection import connect_and_check
from tests.support.servers import Redis, free_port


@pytest.mark.parametrize("command", [["worker", "detector"], ["watch", "CLIP"], ["scan", "CLIP"]])
def test_an_unreachable_redis_is_one_line(site, busy_clip, command):
    address = f"127.0.0.1:{free_port()}"
    arguments = [busy_clip if word == "CLIP" else word for word in command]
    running = site.run(*arguments, "--out", site.out, "--redis", f"redis://:hunter2@{address}")
    assert running.process.wait() == 1
    assert running.log.startswith(f"facesieve: cannot reach Redis at redis://{address}")
    assert running.log.count("\n") == 1


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://{}", "wants another user name or password"),
        ("redis://:wrong-secret@{}", "wants another user name or password"),
        ("redis://:right-secret@{}?colour=blue", "unknown or wrong option"),
        ("redis://:right-secret@{}?socket_timeout=soon", "unknown or wrong option"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, url, message):
    with Redis(tmp_path, password="right-secret") as server:  # noqa: SIM117
        with pytest.raises(FacesieveError, match=message) as raised:
            connect_and_check(url.format(f"127.0.0.1:{server.port}"))
    assert "secret" not in str(raised.value)


def test_a_redis_that_could_evict_events_is_refused(redis_url, caplog):
    with connect_and_check(redis_url) as client:
        client.config_set("maxmemory", "100mb", "maxmemory-policy", "volatile-lru")
        connect_and_check(redis_url).close()
        assert "volatile-lru" in caplog.text
        client.config_set("maxmemory-policy", "allkeys-lru")
        with pytest.raises(UsageError, match="set it to noeviction"):
            connect_and_check(redis_url)
