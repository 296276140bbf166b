"""What a scan can write besides its store. All of it is made from the stored results."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path

from msgspec.msgpack import encode

from detector.errors import UsageError
from pipeline.bulk.kinds import EXPORT_MARK, VIDEO_SUFFIXES, starts_like_video, suffix
from pipeline.bulk.ledger import Entry
from pipeline.bulk.scanning import Scan
from pipeline.bulk.telling import say
from pipeline.decoding.errors import VideoError
from pipeline.sink.database import FILE_NAME

MAX_STEM_BYTES = 150  # of a file name's 255


@dataclass(frozen=True)
class Exports:
    boxes: Path | None = None
    report: Path | None = None
    clips: Path | None = None
    boxed: Path | None = None

    def check(self, inputs: Sequence[str]) -> None:
        """Refuses now what would fail only after hours, or would overwrite footage."""
        given = {f"--{name}": path for name, path in vars(self).items() if path}
        for option, path in given.items():
            if option in ("--boxes", "--report"):
                _check_file(option, path, inputs)
            elif path.exists() and not path.is_dir():
                raise UsageError(f"{option} takes a folder, and {path} is a file")
            nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
            if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
                raise UsageError(f"{option} {path} cannot be written")
        if self.boxes and self.report and self.boxes.resolve() == self.report.resolve():
            raise UsageError("--boxes and --report name the same file")

    def write(self, scan: Scan, zone: tzinfo | None) -> Iterator[tuple[str, str]]:
        """Gives the source and the cause of each video that could not be written."""
        for folder in filter(None, (self.clips, self.boxed)):
            folder.mkdir(parents=True, exist_ok=True)
        for file in filter(None, (self.boxes, self.report)):
            file.parent.mkdir(parents=True, exist_ok=True)
        if self.boxes:
            _write_boxes(self.boxes, scan)
        clips: dict[str, Path] = {}
        if self.clips:
            yield from _each_file(scan, "clips", partial(_cut_clips, self.clips, scan, clips))
        if self.report:
            from pipeline.bulk.report import write_report

            write_report(self.report, scan, zone, clips)
        if self.boxed:
            yield from _each_file(scan, "boxed copy", partial(_draw_boxes, self.boxed, scan))


def _write_boxes(target: Path, scan: Scan) -> None:
    from pipeline.bulk.boxes import write_boxes

    with target.open("wb") as file:
        for entry in scan.entries():
            write_boxes(file, entry.source, scan.ledger.stretches(entry.path))


def _each_file(scan: Scan, what: str, write: Callable[[Entry], None]) -> Iterator[tuple[str, str]]:
    from av import FFmpegError

    for entry in scan.entries():
        try:
            write(entry)
        except (VideoError, FFmpegError, ValueError) as error:  # the last: a codec no muxer takes
            yield entry.source, f"no {what}: {getattr(error, 'strerror', error)}"


def _cut_clips(folder: Path, scan: Scan, clips: dict[str, Path], entry: Entry) -> None:
    from pipeline.bulk.clips import clip_suffix, cut_clips

    if records := scan.ledger.records(entry.path):
        kind, named = clip_suffix(entry.path), {}
        for record in records:
            label = time.strftime("%Hh%Mm%Ss", time.gmtime(record.first.offset))
            named[_name(folder, entry, f"{label}.{record.id}", kind)] = record
        if missing := {name: one for name, one in named.items() if not _is_fresh(name, entry)}:
            cut_clips(entry.path, missing)
        clips |= {record.id: name for name, record in named.items()}


def _draw_boxes(folder: Path, scan: Scan, entry: Entry) -> None:
    from pipeline.bulk.boxed import write_boxed

    facts = encode((entry.path, entry.size, entry.settings, entry.error), order="sorted")
    target = _name(folder, entry, hashlib.blake2b(facts, digest_size=5).hexdigest(), "mp4")
    if not _is_fresh(target, entry):
        say(f"Drawing boxes on {entry.source}")
        write_boxed(entry.path, scan.ledger.stretches(entry.path), target)


def _name(folder: Path, entry: Entry, label: str, kind: str) -> Path:
    stem = Path(entry.source).stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    return folder / f"{stem}.{label}{EXPORT_MARK}{kind}"


def _is_fresh(target: Path, entry: Entry) -> bool:
    """Whether an earlier run wrote it, from the file as it is now."""
    return target.exists() and target.stat().st_mtime_ns > entry.modified_ns


def _check_file(option: str, path: Path, inputs: Sequence[str]) -> None:
    if path.is_dir():
        raise UsageError(f"{option} takes a file, and {path} is a folder")
    if suffix(str(path)) in VIDEO_SUFFIXES or starts_like_video(path):
        raise UsageError(f"{option} writes a text file, and {path} names a video")
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise UsageError(f"{option} would overwrite {path}, which the scan reads")
    if str(path) == "-":
        raise UsageError(f"{option} takes a file, since standard output is for the events")
    if path.name.startswith(FILE_NAME):
        raise UsageError(f"{option} would overwrite the store at {path}")
