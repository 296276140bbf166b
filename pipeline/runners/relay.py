"""Passing a segment's progress to its scan, a few times a second."""

import time
from collections.abc import Callable
from typing import Self

from msgspec.structs import replace

from pipeline.messages import Report
from pipeline.runners.notes import Reported

EVERY_S = 0.25


class ProgressRelay:
    def __init__(self, send: Callable[[Reported], None]) -> None:
        self._send = send
        self._reports: list[Report] = []
        self._sent = float("-inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._reports and error_type is None:
            self._flush()

    def add(self, report: Report) -> None:
        self._reports.append(replace(report, appearances=()))  # those come with the result
        if time.monotonic() - self._sent >= EVERY_S:
            self._flush()

    def _flush(self) -> None:
        self._send(Reported(self._reports))
        self._reports, self._sent = [], time.monotonic()
