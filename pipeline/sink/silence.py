"""Finding open appearances that no detector speaks of any more.

A sink writes down the latest sighting of each appearance that it hears of, once a round. One whose
row stays unwritten for a few rounds has lost its detector. The evidence lies in the store, so it
holds for what an earlier run left, and spares what another `watch` on the same store looks after.
"""

import time
from collections import Counter

from pipeline.messages import Sighting
from pipeline.sink.events import Event
from pipeline.sink.store import Store

ROUND_S = 4.0
SILENT_ROUNDS = 3


class Silence:
    def __init__(self, store: Store) -> None:
        self.heard: dict[str, Sighting] = {}
        self._store = store
        self._round_began = time.monotonic()
        self._rounds: Counter[tuple[str, float]] = Counter()  # by id and time of last write

    def tick(self) -> list[Event]:
        """Rounds are counted, not timed: while the sink itself was frozen, it could not hear."""
        if time.monotonic() - self._round_began < ROUND_S:
            return []
        self._rounds = Counter(
            {
                (id, written): self._rounds[id, written] + 1
                for id, (_, written) in self._store.open_appearances().items()
            }
        )
        silent = [id for (id, _), rounds in self._rounds.items() if rounds > SILENT_ROUNDS]
        events = self._write([id for id in silent if id not in self.heard])
        self._round_began = time.monotonic()
        return events

    def end_all(self, sources: set[str]) -> list[Event]:
        still_open = self._store.open_appearances().items()
        return self._write([id for id, (source, _) in still_open if source in sources])

    def flush(self) -> None:
        self._write([])

    def _write(self, ending: list[str]) -> list[Event]:
        events = self._store.extend(self.heard, end=ending) if self.heard or ending else []
        self.heard = {}
        return events
