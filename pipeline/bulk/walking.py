"""Turns the paths that a user names into the files to read, each once, in a fixed order."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.secrets import redact

AnyPath = str | os.PathLike[str]

# What operating systems and file servers keep for themselves, besides folders named with a dot.
SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "lost+found", "system volume information"}


@dataclass(frozen=True, slots=True)
class File:
    source: str  # as the user spelled it
    path: str  # absolute, with no link in it
    size: int
    modified_ns: int
    named: bool  # by the user, as opposed to met in a folder

    @property
    def key(self) -> bytes:
        return os.fsencode(self.path)


@dataclass
class Found:
    files: list[File] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # why, by source
    passed_over: int = 0


def find_files(
    paths: Iterable[AnyPath],
    is_side_file: Callable[[str], bool],
    leave_out: Iterable[Path] = (),
) -> Found:
    """Every regular file under `paths`, less side files and the folders in `leave_out`."""
    walker = _Walker(is_side_file, {os.path.realpath(folder) for folder in leave_out})
    for path in paths:
        walker.start_at(os.fspath(path))
    return walker.found


def source_name(path: AnyPath) -> str:
    """A path as text. Bytes that are not UTF-8 are spelled out, as in `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


class _Walker:
    def __init__(self, is_side_file: Callable[[str], bool], left_out: set[str]) -> None:
        self.found = Found()
        self._is_side_file = is_side_file
        self._left_out = left_out
        self._seen: set[str] = set()
        self._links: deque[str] = deque()

    def start_at(self, path: str) -> None:
        if "://" in path and not os.path.lexists(path):
            self.found.unreadable[redact(source_name(path))] = "an address is for `facesieve watch`"
            return
        root = os.path.realpath(path)
        self._descend(path, root, named=True)
        while self._links:  # links come last, so that a file goes by its own name if it can
            link = self._links.popleft()
            target = os.path.realpath(link)
            if not Path(root).is_relative_to(target):  # a link upward would take in the neighbours
                self._descend(link, target, named=False)

    def _descend(self, path: str, real: str, named: bool) -> None:
        waiting = [(path, real, named)]
        while waiting:
            path, real, named = waiting.pop()
            try:
                children = self._visit(path, real, named)
            except OSError as error:
                self.found.unreadable[source_name(path)] = error.strerror or str(error)
            else:
                waiting += [(*child, False) for child in reversed(children)]

    def _visit(self, path: str, real: str, named: bool) -> list[tuple[str, str]]:
        """Notes a file, or lists a folder as pairs of spelled and real paths."""
        if real in self._seen or (real in self._left_out and not named):
            return []
        if not named and not os.path.isdir(path) and self._is_side_file(path):  # noqa: PTH112
            self.found.passed_over += 1
            return []
        self._seen.add(real)
        status = os.stat(path)  # noqa: PTH116 (pathlib would triple the time on a large folder)
        if stat.S_ISDIR(status.st_mode):
            return self._list(path, real)
        if not stat.S_ISREG(status.st_mode):
            if named:
                raise OSError("not a regular file or a folder")
            self.found.passed_over += 1
            return []
        file = File(source_name(path), real, status.st_size, status.st_mtime_ns, named)
        self.found.files.append(file)
        return []

    def _list(self, path: str, real: str) -> list[tuple[str, str]]:
        children = []
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if entry.is_symlink():
                self._links.append(entry.path)
            elif entry.is_dir() and (entry.name[0] == "." or entry.name.lower() in SYSTEM_FOLDERS):
                self.found.passed_over += 1
            else:
                children.append((entry.path, f"{real.rstrip(os.sep)}{os.sep}{entry.name}"))
        return children
