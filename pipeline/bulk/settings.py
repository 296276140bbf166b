"""The settings that results depend on, in a form that can be stored and compared."""

import hashlib
from typing import Any

import msgspec
from msgspec import structs

from detector.locations import model_path
from pipeline.bulk.walking import File
from pipeline.messages import Settings

Fingerprint = dict[str, Any]


def fingerprint(settings: Settings) -> Fingerprint:
    """A model counts by its content, not by its name; the decoding device does not count."""
    with model_path(settings.model).open("rb") as file:
        model = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    values = structs.asdict(settings) | {"model": model}
    del values["hwaccel"]
    return msgspec.json.decode(msgspec.json.encode(values), type=Fingerprint)


def differences(old: Fingerprint, new: Fingerprint) -> list[str]:
    """Only what `old` has is compared, so a release that adds a setting spoils no results."""
    return [
        _difference(key, old[key], new[key]) for key in old if old[key] != new.get(key, old[key])
    ]


def id_seed(file: File, settings: Fingerprint) -> str:
    """The same for every scan of this file with these settings, however its path was spelled."""
    searching = {key: value for key, value in settings.items() if key != "snapshots"}
    facts = msgspec.msgpack.encode((file.key, file.size, searching), order="sorted")
    return hashlib.blake2b(facts, digest_size=16).hexdigest()


def _difference(key: str, old: object, new: object) -> str:
    if key in ("model", "zones", "ignore"):
        return f"{key} differs"
    was, now = ("unset" if value is None else str(value).lower() for value in (old, new))
    return f"{key} was {was} and is {now}"
