"""Stored appearances as JSON Lines, CSV or text."""

import codecs
import csv
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from pipeline.messages import Box, Sighting
from pipeline.sink.events import shown_box, shown_time
from pipeline.sink.printing import printable, readable_moment, text_line
from pipeline.sink.records import Record

CSV_HEADER = (
    "id", "source", "start", "end", "start_offset", "end_offset", "score",
    "x", "y", "width", "height", "zones", "moved", "snapshot",
)  # fmt: skip

# Where a formula could begin: in a cell, or after what some spreadsheets take for a separator.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])""")


class Row(Struct):
    id: str
    source: str
    start: str | float  # the time, or in a file of unknown time the offset
    end: str | float | None  # None while it is open
    start_offset: float
    end_offset: float
    score: float
    box: Box
    zones: tuple[str, ...]
    moved: bool
    snapshot: str | None


def as_row(record: Record, out: str) -> Row:
    return Row(
        id=record.id,
        source=record.source,
        start=_moment(record.first),
        end=_moment(record.last) if record.ended else None,
        start_offset=round(record.first.offset, 3),
        end_offset=round(record.last.offset, 3),
        score=round(record.best.score, 4),
        box=shown_box(record.best),
        zones=record.zones,
        moved=record.moved,
        snapshot=f"{out}/{record.snapshot}" if record.snapshot_bytes else None,
    )


def _moment(sighting: Sighting) -> str | float:
    return shown_time(sighting) or round(sighting.offset, 3)


def export(records: Iterable[Record], out: Path, format: str) -> None:
    folder = printable(str(out.absolute()))
    rows = (as_row(record, folder) for record in records)
    if format == "csv":
        _write_csv(rows)
    elif format == "text":
        sys.stdout.buffer.writelines(map(_as_text, rows))
    else:
        sys.stdout.buffer.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


def _as_text(row: Row) -> bytes:
    start = readable_moment(row.start if isinstance(row.start, str) else None, row.start_offset)
    words = [
        start,
        "in view " if row.end is None else f"{row.end_offset - row.start_offset:6.1f} s",
        row.source,
        f"score {row.score:.2f}",
        f"in {', '.join(row.zones)}" if row.zones else "",
        "" if row.moved else "never moved",
        row.snapshot or "",
    ]
    return text_line(words)


def _write_csv(rows: Iterable[Row]) -> None:
    text = printable if sys.stdout.isatty() else str
    writer = csv.writer(codecs.getwriter("utf-8")(sys.stdout.buffer))
    writer.writerow(CSV_HEADER)
    for row in rows:
        texts = row.id, row.source, "; ".join(row.zones), row.snapshot or ""
        id, source, zones, snapshot = (text(harmless_cell(cell)) for cell in texts)
        moments = row.start, row.end, row.start_offset, row.end_offset
        moved = "true" if row.moved else "false"
        writer.writerow((id, source, *moments, row.score, *row.box, zones, moved, snapshot))


def harmless_cell(text: str) -> str:
    """`text` with an apostrophe before whatever a spreadsheet would run."""
    return _FORMULA.sub(r"\g<0>'", text)
