"""Unix times to text, and what users type to Unix times."""

import re
import time
from datetime import UTC, datetime

from detector.errors import UsageError

UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def iso_time(unix: float) -> str:
    moment = datetime.fromtimestamp(round(unix, 3), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> float:
    """An ISO 8601 date or time, local unless it names a zone; or a span back from now: `36h`."""
    text = text.strip()
    if span := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text):
        return time.time() - float(span[1]) * UNITS_S[span[2]]
    try:
        return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text[:60]!r} is not a time: write 2027-01-02, '2027-01-02 10:30', "
            "2027-01-02T10:30Z, or how long ago, as in 90m, 12h or 7d"
        ) from None
