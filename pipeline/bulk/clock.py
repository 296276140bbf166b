"""When a recording began: from the user, the file's name or its container, or not at all."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import IntEnum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from detector.errors import UsageError

EARLIEST = datetime(2001, 1, 1, tzinfo=UTC)  # a clock that was never set says 1904, 1970 or 2000
AGREEMENT_S = 60  # a recorder stamps the name and the container a moment apart
ZONE_STEP_S, MAX_ZONE_S = 15 * 60, 14 * 3600

_DAY = (
    r"(?<![0-9])(?P<year>20[0-9]{2})(?P<dash>[-_.]?)"
    r"(?P<month>[01][0-9])(?P=dash)(?P<day>[0-3][0-9])"
)
_TIME = (
    r"(?P<hour>[0-2][0-9])(?P<colon>[-_.:]?)(?P<minute>[0-5][0-9])(?P=colon)(?P<second>[0-5][0-9])"
)
# After a plain separator, "-1000" is more often where a recording ends than a zone.
_ZONE = (
    r"(?P<zone>(?:Z|[-_ ]?UTC)(?![A-Za-z0-9+-])"
    r"|(?(iso)[+-]|\+)(?:0[0-9]|1[0-4]):?(?:00|30|45)(?![0-9]))?"
)
_WHOLE = r"(?![0-9]|[-_.\s]?(?i:[ap]\.?m)(?![A-Za-z]))"
_NAMES = (
    re.compile(rf"{_DAY}(?:(?P<iso>T)|[-_. ]?){_TIME}{_WHOLE}{_ZONE}[^/]*$"),
    # Dahua and Amcrest: 2027-01-02/001/dav/10/10.00.00-10.05.00[R][0@0][0].dav
    re.compile(rf"{_DAY}/[0-9]{{3}}/dav/[0-9]{{2}}/{_TIME}-[^/]*$"),
)


class Authority(IntEnum):
    """What a time rests on. A later run that is told less leaves it as it is."""

    FILE = 0
    USER_ZONE = 1
    USER_START = 2


@dataclass(frozen=True)
class Began:
    time: float | None = None  # Unix time of offset 0
    authority: Authority = Authority.FILE
    doubt: str | None = None  # why a time that the file hints at is not used


@dataclass(frozen=True)
class Clock:
    """What the user says about time."""

    start: float | None = None
    zone: tzinfo | None = None

    @classmethod
    def parse(cls, start: str | datetime | None, timezone: str | None) -> "Clock":
        zone = _parse_zone(timezone) if timezone else None
        return cls(_parse_start(start, zone) if start else None, zone)

    def began(self, path: str, created: float | None) -> Began:
        """`created` is the container's word. It yields to a name, since exporting resets it."""
        if self.start is not None:
            return Began(self.start, Authority.USER_START)
        if created is not None and created < EARLIEST.timestamp():
            created = None
        named = time_in_name(path)
        if named is None or named.tzinfo:
            return Began(named.timestamp() if named else created)
        if self.zone:
            return _in_zone(named, self.zone, created)
        if created is not None and _differ_by_a_zone(named, created):
            return Began(created)
        return Began(doubt="the name holds a time but no zone; give --timezone")


def _in_zone(named: datetime, zone: tzinfo, created: float | None) -> Began:
    moments = _moments(named, zone)
    if len(moments) > 1 and created is not None:
        moments = [each for each in moments if abs(each - created) <= AGREEMENT_S]
    if len(moments) == 1:
        return Began(moments[0], Authority.USER_ZONE)
    doubt = "the clocks were changed at the time in the name; give --start with its offset from UTC"
    return Began(None, Authority.USER_ZONE, doubt)


def time_in_name(path: str) -> datetime | None:
    """The first date and time in a recorder's file name, with a zone only if it names one."""
    match = next(filter(None, (pattern.search(path) for pattern in _NAMES)), None)
    if match is None or int(match["year"]) < EARLIEST.year:
        return None
    zone = match.groupdict().get("zone") or ""
    if zone[:1] == "-" and _could_be_its_end(zone[1:3] + zone[-2:], match):
        zone = ""
    text = "{year}-{month}-{day}T{hour}:{minute}:{second}".format_map(match.groupdict())
    try:
        return datetime.fromisoformat(text + ("Z" if zone[-1:].isalpha() else zone))
    except ValueError:  # a serial number that only looked like a date
        return None


def _could_be_its_end(hhmm: str, start: re.Match[str]) -> bool:
    return 0 < int(hhmm) - int(start["hour"] + start["minute"]) <= 200  # within two hours


def _moments(shown: datetime, zone: tzinfo) -> list[float]:
    """When clocks in `zone` showed this: twice or never in the hour that they are changed."""
    shown = shown.replace(tzinfo=None)
    moments = {shown.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(
        each for each in moments if datetime.fromtimestamp(each, zone).replace(tzinfo=None) == shown
    )


def _differ_by_a_zone(named: datetime, created: float) -> bool:
    gap = abs(named.replace(tzinfo=UTC).timestamp() - created) + AGREEMENT_S
    return gap <= MAX_ZONE_S + 2 * AGREEMENT_S and gap % ZONE_STEP_S <= 2 * AGREEMENT_S


def _parse_zone(name: str) -> tzinfo | None:
    try:
        return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise UsageError(
            f"--timezone {name!r} is not a zone; write one like Europe/Paris, UTC or +01:00"
        ) from None


def _parse_start(start: str | datetime, zone: tzinfo | None) -> float:
    try:
        shown = datetime.fromisoformat(start) if isinstance(start, str) else start
    except ValueError:
        raise UsageError(
            f"--start {start!r} is not a time; write one like 2027-01-02T10:00:00+01:00"
        ) from None
    if not 1970 < shown.year < 3000:
        raise UsageError(f"--start {start} is not a time at which video was recorded")
    if shown.tzinfo:
        return shown.timestamp()
    if zone is None:
        raise UsageError(
            f"--start {start} has no zone; end it with Z or +01:00, or give --timezone"
        )
    if len(moments := _moments(shown, zone)) != 1:
        raise UsageError(
            f"clocks in {zone} changed at {start}; end --start with an offset from UTC"
        )
    return moments[0]
