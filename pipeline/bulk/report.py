"""One HTML file that needs nothing else: a timeline, a contact sheet and the list of files."""

import base64
import heapq
import io
import os
import posixpath
import time
from collections.abc import Mapping
from datetime import datetime, tzinfo
from pathlib import Path
from urllib.parse import quote

import jinja2
from PIL import Image

from pipeline.bulk import timeline
from pipeline.bulk.scanning import Scan
from pipeline.bulk.telling import count, length
from pipeline.sink.printing import printable
from pipeline.sink.records import Record

MAX_PICTURES = 10_000  # about 60 MB, which a browser still opens in a few seconds
THUMBNAIL_PX, THUMBNAIL_QUALITY = 160, 80
POSTER_S = 5.0  # anyone can keep still for less, so it is not worth a remark


def write_report(target: Path, scan: Scan, zone: tzinfo | None, clips: Mapping[str, Path]) -> None:
    """`clips` are linked to by relative paths, by appearance id. No `zone` means the local one."""

    def thumbnail(record: Record) -> str | None:
        jpeg = scan.sink.store.snapshots.read(record.id)
        return base64.b64encode(_shrunk(jpeg)).decode() if jpeg else None

    def clip_link(record: Record) -> str | None:
        clip = clips.get(record.id)
        return quote(os.fsencode(os.path.relpath(clip, target.parent))) if clip else None

    files = [(entry, scan.ledger.records(entry.path)) for entry in scan.entries()]
    records = [record for _, records in files for record in records]
    best = heapq.nlargest(MAX_PICTURES, records, key=lambda record: record.best.score)
    page = _template().stream(
        files=files,
        charts=timeline.charts(files, zone),
        total=len(records),
        pictured={record.id for record in best},
        problems=scan.problems(),
        zone=str(zone or "/".join(dict.fromkeys(time.tzname))),
        moment=lambda unix: f"{datetime.fromtimestamp(unix, zone):%Y-%m-%d %H:%M:%S}",
        thumbnail=thumbnail,
        clip_link=clip_link,
    )
    with target.open("w", encoding="utf-8") as file:
        file.writelines(page)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clock": timeline.clock_text,
        "offset": timeline.offset_text,
        "counted": count,
        "lasting": length,
        "name": printable,
        "basename": posixpath.basename,
    }
    return environment.get_template(
        "report.html", globals={"bars": timeline.BARS, "poster_s": POSTER_S}
    )


def _shrunk(jpeg: bytes) -> bytes:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
            image.save(small := io.BytesIO(), "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
    except OSError:  # one damaged snapshot must not cost the whole report
        return jpeg
    return small.getvalue()
