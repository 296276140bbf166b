"""Events as HTTP POSTs, signed by the Standard Webhooks scheme."""

import hmac
import logging
import time
from base64 import b64decode, b64encode
from contextlib import suppress

import httpx
import msgspec

from detector.errors import UsageError
from pipeline.outputs.delivery import TIMEOUT_S, Channel, Refused, TryAgain
from pipeline.outputs.settings import Webhook
from pipeline.outputs.tls import trusting
from pipeline.secrets import split_url
from pipeline.sink.events import Logged
from pipeline.sink.records import digest
from pipeline.sink.store import Store

# These say that the receiver is busy, absent or set up wrongly, not that the event is at fault.
NOT_THE_EVENTS_FAULT = {401, 403, 404, 405, 407, 408, 421, 423, 425, 429}
MAX_RETRY_AFTER_S = 300

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each URL


class WebhookChannel(Channel):
    def __init__(self, settings: Webhook) -> None:
        try:
            self._url = httpx.URL(split_url(settings.url).reveal())
        except (httpx.InvalidURL, UnicodeError):
            raise UsageError("its url is not valid") from None
        self._key = _key(settings.secret) if settings.secret else None
        self._snapshots = settings.snapshots
        self._client = httpx.Client(
            verify=trusting(settings.ca_file) if settings.ca_file else True,
            timeout=TIMEOUT_S,
            headers={"content-type": "application/json", "user-agent": "facesieve"},
        )

    def send(self, logged: Logged, store: Store) -> None:
        body = self._body(logged, store)
        headers = self._headers(logged, body)
        try:  # the answer's body is never read, whatever its size
            with self._client.stream("POST", self._url, content=body, headers=headers) as answer:
                _judge(answer)
        except httpx.ConnectError as error:
            raise TryAgain(f"cannot connect: {error}") from None
        except httpx.HTTPError as error:
            raise TryAgain(f"no proper answer ({type(error).__name__})") from None

    def close(self) -> None:
        self._client.close()

    def _body(self, logged: Logged, store: Store) -> bytes:
        fields = msgspec.structs.asdict(logged.as_of_now())
        if self._snapshots and (jpeg := store.snapshots.read(logged.event.id)):
            fields["jpeg"] = jpeg
        return msgspec.json.encode(fields)

    def _headers(self, logged: Logged, body: bytes) -> dict[str, str]:
        id, now = f"{digest(logged.event.id).hex()}-{logged.sequence}", str(int(time.time()))
        headers = {"webhook-id": id, "webhook-timestamp": now}
        if self._key is not None:
            signature = hmac.digest(self._key, f"{id}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{b64encode(signature).decode()}"
        return headers


def _key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode(errors="surrogateescape")
    with suppress(ValueError):
        return b64decode(secret.removeprefix("whsec_"), validate=True)
    raise UsageError("a secret that begins with whsec_ must go on in base64")


def _judge(answer: httpx.Response) -> None:
    if answer.is_success:
        return
    status = answer.status_code
    reason = f"the receiver answered {status} {httpx.codes.get_reason_phrase(status)}"
    if answer.is_client_error and status not in NOT_THE_EVENTS_FAULT:
        raise Refused(reason)
    after = answer.headers.get("retry-after", "")[:9]
    raise TryAgain(reason, min(int(after), MAX_RETRY_AFTER_S) if after.isdecimal() else 0)
