"""Reaching Redis, and checking that it is one that will not lose events."""

import logging
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from detector.errors import FacesieveError, UsageError
from pipeline.secrets import redact

OLDEST_VERSION = 7  # the first with script flags, by which the sink can drain a Redis that is full
TIMEOUT_S = 2.0  # short, so that stopping takes under 5 s even while Redis does not answer
READ_BYTES = 1 << 18

Entry = tuple[bytes, dict[bytes, bytes]]  # a stream entry's id and fields

log = logging.getLogger(__name__)


def connect(url: str) -> redis.Redis:
    """A client that never repeats a command by itself: its callers know what is safe to repeat."""
    return redis.Redis.from_url(
        url,
        protocol=2,
        retry=Retry(NoBackoff(), 0),
        socket_timeout=TIMEOUT_S,
        socket_connect_timeout=TIMEOUT_S,
        socket_read_size=READ_BYTES,
        max_connections=1 << 16,  # one for each source
    )


def connect_and_check(url: str) -> redis.Redis:
    name = redact(url.partition("?")[0] if url.startswith("unix:") else url)
    try:
        client = connect(url)
        info: Any = client.info()
    except (ValueError, TypeError):  # their text may quote the URL
        raise UsageError(f"the Redis URL for {name} has an unknown or wrong option") from None
    except redis.AuthenticationError:
        raise FacesieveError(f"Redis at {name} wants another user name or password") from None
    except redis.RedisError as error:
        raise FacesieveError(f"cannot reach Redis at {name}: {error}") from None
    _check_server(name, info)
    return client


def _check_server(name: str, info: dict[str, Any]) -> None:
    version, policy = str(info["redis_version"]), info.get("maxmemory_policy", "noeviction")
    if int(version.partition(".")[0]) < OLDEST_VERSION:
        raise UsageError(f"Redis at {name} is version {version}; {OLDEST_VERSION} is the oldest")
    if info.get("cluster_enabled"):
        raise UsageError(f"Redis at {name} is in cluster mode: use a single server")
    if info.get("maxmemory") and policy != "noeviction":
        problem = f"Redis at {name} has maxmemory-policy {policy}"
        if policy.startswith("allkeys"):
            raise UsageError(f"{problem}, which can drop events: set it to noeviction")
        log.warning("%s, which can interrupt work when it is full: set it to noeviction", problem)


def entries_of(reply: Any) -> list[Entry]:
    """The entries in the reply to an XREAD of one stream."""
    return reply[0][1] if reply else []
