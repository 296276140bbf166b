"""Searches picture files, in this process or in several."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from detector import Detector
from detector.errors import FacesieveError
from detector.images import NotAnImage, UnreadableImage, read_bgr
from pipeline.bulk.kinds import PICTURE_SUFFIXES, suffix
from pipeline.bulk.walking import File
from pipeline.messages import Box, Settings

# A worker takes about as long to start as it takes to search this many bytes of JPEG.
BYTES_PER_WORKER = 8_000_000
PICTURES_PER_WORKER = 200
PICTURES_PER_TASK = 4


class Face(Struct):
    box: Box
    score: float


class Searched(Struct):
    source: str
    faces: list[Face]


class Unread(Struct):
    source: str
    why: str
    is_side_file: bool


def search_pictures(
    files: Sequence[File], settings: Settings, workers: int
) -> Generator[Searched | Unread, None, None]:
    """One answer for each file, in the order given."""
    search = partial(_search, settings.model, settings.min_face, settings.threshold, settings.skin)
    work = sum(file.size for file in files) // BYTES_PER_WORKER + len(files) // PICTURES_PER_WORKER
    workers = min(workers, work, len(files) // PICTURES_PER_TASK)
    if workers <= 1:
        yield from map(search, files)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield from pool.map(search, files, chunksize=PICTURES_PER_TASK)
    except BrokenProcessPool:
        raise FacesieveError("a worker was killed; if memory ran out, lower --workers") from None
    finally:
        pool.shutdown(cancel_futures=True)


_detector = cache(Detector)


def _search(
    model: str, min_face: int, threshold: float | None, skin: bool, file: File
) -> Searched | Unread:
    detector = _detector(model=model, min_face=min_face, threshold=threshold, skin=skin)
    try:
        bgr = read_bgr(Path(file.path))
    except UnreadableImage as error:
        expected = file.named or suffix(file.source) in PICTURE_SUFFIXES
        return Unread(file.source, str(error), isinstance(error, NotAnImage) and not expected)
    return Searched(file.source, [Face(*face) for face in detector.detect(bgr)])


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends with it however it ends."""

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_exit, daemon=True).start()
