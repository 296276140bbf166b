"""What the outside world is told about an appearance."""

import time
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from pipeline.messages import Box, Sighting
from pipeline.outputs.settings import EventType
from pipeline.sink.records import Record
from pipeline.sink.times import iso_time

# Above what an event waits in normal running: a keyframe gap, an occlusion or a silent detector.
LATE_S = 30.0

_Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]


class Event(Struct, frozen=True, kw_only=True):
    """One step of a face's appearance: one start, any number of updates, and one end."""

    schema: Annotated[Literal[1], Meta(description="Rises when a field changes or goes.")]
    type: EventType
    id: Annotated[str, Meta(description="The same in every event of one appearance.")]
    source: Annotated[str, Meta(description="The camera's name or the file's path.")]
    time: Annotated[
        _Time | None,
        Meta(description="UTC of the first sighting in a start, else of the latest, if known."),
    ]
    offset: Annotated[float, Meta(description="Seconds into the file or the camera's run.")]
    box: Annotated[
        Box,
        Meta(description="x, y, width and height at that moment, in pixels as displayed."),
    ]
    score: Annotated[float, Meta(description="The best score so far, from 0 to 1.")]
    zones: Annotated[tuple[str, ...], Meta(description="Every zone that it has been in so far.")]
    moved: Annotated[bool, Meta(description="False until it has moved; a poster never does.")]
    late: Annotated[bool, Meta(description="True if this is old news by the time it is sent.")]
    snapshot: Annotated[str | None, Meta(description="The best picture's path under --out.")]


def shown_time(sighting: Sighting) -> str | None:
    return None if sighting.time is None else iso_time(sighting.time)


def shown_box(sighting: Sighting) -> Box:
    x, y, width, height = sighting.box
    return round(x, 1), round(y, 1), round(width, 1), round(height, 1)


def event_of(record: Record, type: EventType) -> Event:
    sighting = record.first if type == "start" else record.last
    return Event(
        schema=1,
        type=type,
        id=record.id,
        source=record.source,
        time=shown_time(sighting),
        offset=round(sighting.offset, 3),
        box=shown_box(sighting),
        score=round(record.best.score, 4),
        zones=record.zones,
        moved=record.moved,
        late=False,
        snapshot=record.snapshot,
    )


def events_of(record: Record) -> list[Event]:
    """The start of an appearance that is new to the reader, and its end if it has one."""
    start = event_of(record, "start")
    return [start, event_of(record, "end")] if record.ended else [start]


def events_between(old: Record | None, new: Record) -> list[Event]:
    if old is None:
        return events_of(new)
    if old.ended:
        return []
    if new.ended:
        return [event_of(new, "end")]
    changed = (old.best, old.zones, old.moved) != (new.best, new.zones, new.moved)
    return [event_of(new, "update")] if changed else []


class Logged(Struct, frozen=True):
    """An event in the store's log."""

    sequence: int
    file: bool
    event: Event

    def as_of_now(self) -> Event:
        """The event as it is to be sent at this moment. What `scan` finds is never news."""
        happened = self.event.time
        late = (
            self.file
            or happened is None
            or time.time() - datetime.fromisoformat(happened).timestamp() > LATE_S
        )
        return structs.replace(self.event, late=late)


def json_schema() -> dict[str, Any]:
    _, definitions = msgspec.json.schema_components([Event])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **definitions["Event"]}
