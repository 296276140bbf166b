"""A stored appearance, and how it lies in a row."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

from pipeline.messages import Sighting

NO_TIME = -1e15  # sorts before every real time, and unlike NULL can be compared
COLUMNS = "id, source, file, first, last, best, zones, moved, ended, snapshot_bytes"

_decode_sighting = msgspec.json.Decoder(Sighting).decode


class Record(Struct, frozen=True, kw_only=True):
    id: str
    source: str
    file: bool  # found by `scan`
    first: Sighting
    last: Sighting
    best: Sighting
    zones: tuple[str, ...]
    moved: bool
    ended: bool
    snapshot_bytes: int

    @property
    def snapshot(self) -> str | None:
        """The picture's path under `--out`."""
        return snapshot_path(self.id) if self.snapshot_bytes else None


def is_sound(sighting: Sighting) -> bool:
    """Whether it could be read back and shown. MessagePack can carry a NaN, and JSON cannot."""
    numbers = sighting.offset, sighting.score, sighting.time or 0, *sighting.box
    return all(abs(number) < 6e10 for number in numbers)  # as a time, after the year 1


def digest(id: str) -> bytes:
    return sha256(id.encode()).digest()[:12]


def snapshot_path(id: str) -> str:
    """Made from a hash, so that no text from a message becomes part of a path."""
    name = digest(id).hex()
    return f"snapshots/{name[:2]}/{name}.jpg"


def from_row(row: Sequence[Any]) -> Record:
    id, source, file, first, last, best, zones, moved, ended, snapshot_bytes = row
    return Record(
        id=id,
        source=source,
        file=bool(file),
        first=_decode_sighting(first),
        last=_decode_sighting(last),
        best=_decode_sighting(best),
        zones=unpack_zones(zones),
        moved=bool(moved),
        ended=bool(ended),
        snapshot_bytes=snapshot_bytes,
    )


def to_row(record: Record) -> dict[str, Any]:
    """Columns that filters read are rounded as when shown, so what is shown can be asked for."""
    first, last = record.first, record.last
    return msgspec.structs.asdict(record) | {
        "first": to_json(first),
        "last": to_json(last),
        "best": to_json(record.best),
        "zones": pack_zones(record.zones),
        "start_time": start_key(record),
        "end_time": None if last.time is None else round(last.time, 3),
        "start_offset": round(first.offset, 3),
        "end_offset": round(last.offset, 3),
        "score": round(record.best.score, 4),
    }


def start_key(record: Record) -> float:
    return NO_TIME if record.first.time is None else round(record.first.time, 3)


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def pack_zones(zones: Sequence[str]) -> str:
    """One packed zone is a substring of packed zones exactly when it is among them."""
    return "\n" + "".join(f"{to_json(zone)}\n" for zone in zones)


@lru_cache(maxsize=1024)
def unpack_zones(packed: str) -> tuple[str, ...]:
    return tuple(msgspec.json.decode(line) for line in packed.split("\n") if line)
