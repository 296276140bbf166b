"""What a scan can write besides its store. All of it is made from the stored results."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from detector.errors import UsageError
from pipeline.bulk.kinds import VIDEO_SUFFIXES, starts_like_video, suffix
from pipeline.bulk.scanning import Scan
from pipeline.sink.database import FILE_NAME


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

    def write(self, scan: Scan) -> Iterator[tuple[str, str]]:
        """Gives the source and the cause of each export that failed."""
        entries = [job.entry for job in scan.jobs.values() if job.entry]
        if self.boxes:
            from pipeline.bulk.boxes import write_boxes

            self.boxes.parent.mkdir(parents=True, exist_ok=True)
            with self.boxes.open("wb") as file:
                for entry in entries:
                    write_boxes(file, entry.source, scan.ledger.stretches(entry.path))
        yield from ()


def _check_file(option: str, path: Path, inputs: Sequence[str]) -> None:
    if path.is_dir():
        raise UsageError(f"{option} takes a file, and {path} is a folder")
    is_input = os.path.realpath(path) in map(os.path.realpath, inputs)
    if is_input or suffix(str(path)) in VIDEO_SUFFIXES or starts_like_video(path):
        raise UsageError(f"{option} writes a text file, and {path} names a video")
    if path.name.startswith(FILE_NAME):
        raise UsageError(f"{option} would overwrite the store at {path}")
