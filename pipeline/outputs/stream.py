"""Events on a Redis stream, for other programs."""

import msgspec
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from detector.errors import UsageError
from pipeline.outputs.delivery import TIMEOUT_S, Channel, TryAgain
from pipeline.outputs.settings import RedisStream
from pipeline.outputs.tls import trusting
from pipeline.secrets import split_url
from pipeline.sink.events import Logged
from pipeline.sink.store import Store


class StreamChannel(Channel):
    def __init__(self, settings: RedisStream) -> None:
        self._settings = settings
        url = settings.url if settings.url.startswith("unix") else split_url(settings.url).reveal()
        tls = {}
        if url.startswith("rediss"):
            trusting(settings.ca_file)  # to refuse a bad file now, and not at each event
            tls = {"ssl_ca_certs": settings.ca_file, "ssl_check_hostname": True}
        try:
            self._redis = Redis.from_url(
                url,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),  # the delivery loop does the retrying
                **tls,
            )
            self._redis.connection_pool.make_connection()
        except (TypeError, ValueError, RedisError):
            raise UsageError("its url has an option that Redis's client does not take") from None

    def send(self, logged: Logged, store: Store) -> None:
        event, settings = msgspec.json.encode(logged.as_of_now()), self._settings
        try:
            self._redis.xadd(settings.stream, {"event": event}, maxlen=settings.max_length)
        except RedisError as error:
            # An unknown command is echoed with its arguments, and HELLO's hold the password.
            raise TryAgain(str(error).partition(", with args")[0]) from None

    def close(self) -> None:
        self._redis.close()
