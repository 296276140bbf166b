"""`scan` with no server: each worker process is handed one segment at a time."""

import time
from collections.abc import Callable, Iterator

from detector.errors import UsageError
from pipeline.messages import Health, Source
from pipeline.runners.notes import Lost, Refused, Reported, Role, Search, Searched
from pipeline.runners.processes.crew import Crew, Worker
from pipeline.runners.segments import Progress, SegmentResult, Task

POLL_S = 0.25


def scan_in_children(
    sources: Iterator[Source], workers: int, progress: Progress, health: Callable[[Health], None]
) -> Iterator[SegmentResult]:
    with Crew() as crew:
        board = Assignments(crew, sources, workers)
        told = float("-inf")
        while board.hand_out():
            results = board.listen(progress)
            board.hand_out()  # so that no worker idles while the caller deals with the results
            yield from results
            if time.monotonic() - told >= 1:
                told, alive = time.monotonic(), len(crew.alive)
                health(Health(workers={"decoder": alive, "detector": alive, "sink": 1}))


class Assignments:
    def __init__(self, crew: Crew, sources: Iterator[Source], workers: int) -> None:
        self._crew, self._sources, self._size = crew, sources, workers
        self._running: dict[Worker, Task] = {}
        self._to_retry: list[Task] = []

    def hand_out(self) -> bool:
        """Give each idle worker a segment, and say whether any work is left."""
        idle = [worker for worker in self._crew.alive if worker not in self._running]
        while (idle or len(self._crew.workers) < self._size) and (task := self._next_task()):
            worker = idle.pop() if idle else self._crew.hire(Role(name="segments"))
            worker.tell(Search(task.source))
            self._running[worker] = task
        if not self._running and not self._to_retry and (task := self._next_task()):
            self._to_retry.append(task)  # every worker is being replaced
        return bool(self._running or self._to_retry)

    def listen(self, progress: Progress) -> list[SegmentResult]:
        results = []
        for worker, note in self._crew.poll(POLL_S):
            match note:
                case Reported(reports):
                    self._running[worker].advance(reports, progress)
                case Searched(result):
                    del self._running[worker]
                    results.append(result)
                case Lost() if task := self._running.pop(worker, None):
                    if failure := task.crashed():
                        results.append(failure)
                    else:
                        self._to_retry.append(task)
                case Refused(reason):
                    raise UsageError(reason)
        return results

    def _next_task(self) -> Task | None:
        if self._to_retry:
            return self._to_retry.pop()
        source = next(self._sources, None)
        return Task(source) if source else None
