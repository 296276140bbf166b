"""A segment that a scan offers to the cluster, and what is sent back to that scan."""

import os
import zlib

from msgspec import Struct

from pipeline.messages import Source, encode
from pipeline.runners.cluster.keys import KEY_LIFE_MS, scan_of
from pipeline.runners.cluster.leases import Lease
from pipeline.runners.notes import Envelope, Note

SAMPLE_BYTES = 1 << 16


class Offer(Struct, frozen=True):
    source: Source
    fingerprint: tuple[int, int] | None


def fingerprint(source: Source) -> tuple[int, int] | None:
    """Tells a segment's file from another that has the same path on another machine."""
    if source.segment is None or not os.path.isfile(source.segment.path):  # noqa: PTH113
        return None
    try:
        with open(source.segment.path, "rb") as file:  # noqa: PTH123 - the path is bytes
            return os.fstat(file.fileno()).st_size, zlib.crc32(file.read(SAMPLE_BYTES))
    except OSError:
        return None


def tell_scan(lease: Lease, note: Note) -> None:
    results = lease.member.keys.results(scan_of(lease.job))
    lease.run(
        ("XADD", results, "*", "job", lease.job, "note", encode(Envelope(note))),
        ("PEXPIRE", results, KEY_LIFE_MS),
    )
