"""Events as lines: JSON for a pipe, text for a terminal."""

import re
import sys
from collections.abc import Iterable
from datetime import datetime

import msgspec

from pipeline.sink.events import Event

# Control characters, and those that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with whatever a terminal would obey written out as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def readable_moment(time: str | None, offset: float) -> str:
    """The local time where there is one, and otherwise how far into the file."""
    if time is not None:
        return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S}"
    minutes, tenths = divmod(round(offset * 10), 600)
    return f"+{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def event_line(event: Event, *, terminal: bool) -> bytes:
    if not terminal:
        return msgspec.json.encode(event) + b"\n"
    words = [
        readable_moment(event.time, event.offset),
        f"{event.type:6}",
        event.source,
        f"score {event.score:.2f}",
        f"in {', '.join(event.zones)}" if event.zones else "",
        "never moved" if event.type == "end" and not event.moved else "",
        "late" if event.late else "",
        event.id,
    ]
    return text_line(words)


def text_line(words: Iterable[str]) -> bytes:
    line = printable("  ".join(filter(None, words))) + "\n"
    return line.encode(sys.stdout.encoding, "backslashreplace")


def print_events(events: Iterable[Event]) -> None:
    terminal = sys.stdout.isatty()
    sys.stdout.buffer.writelines(event_line(event, terminal=terminal) for event in events)
    sys.stdout.buffer.flush()
