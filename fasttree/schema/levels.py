"""The value that a level spells, by which a typed cell and a text level find each other."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from fasttree.schema.columns import Level

ValueType = Literal["boolean", "number", "date", "time", "duration"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_UTC_NAME = re.compile(r"(?<=\d) ?(?:UTC|GMT)$")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?")
_DURATION = re.compile(r"(-?\d+) days?(?:,? \+?(\d\d?):([0-5]\d):([0-5]\d(?:\.\d+)?))?")
_ELAPSED = re.compile(r"(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:\.\d+)?)")


def typed_value(level: Level) -> tuple[ValueType, float] | None:
    """The type and value that a level has or spells, or None for other text.

    Whole numbers stay exact. A date is microseconds, a time of day hours, a duration seconds.
    """
    if not isinstance(level, str):
        return "boolean" if isinstance(level, bool) else "number", level
    if (boolean := truth_value(level)) is not None:
        return "boolean", boolean
    try:
        if _ISO_DAY.match(level):
            return "date", parse_iso_date(level)
        if "day" in level:
            return "duration", parse_duration(level)
        if ":" in level:
            return "time", parse_time(level)
        number = parse_number(level)
        if number != number:
            return None
        return "number", int(level) if level.lstrip("+-").isdecimal() else number
    except ValueError:
        return None


def truth_value(text: str) -> bool | None:
    """What true, t, yes, y and their opposites mean, in any letter case."""
    return _BOOLEANS.get(text.lower())


def parse_number(text: str) -> float:
    if "_" in text:  # Python would read 2020_01 as one number
        raise ValueError(text)
    return float(text.replace("\u2212", "-"))


def parse_iso_date(text: str) -> float:
    return microseconds(datetime.fromisoformat(_UTC_NAME.sub("", text)))


def parse_time(text: str) -> float:
    """Hours since midnight."""
    clock = _CLOCK.fullmatch(text)
    if clock is None or (clock[4] and int(clock[1]) > 12):
        raise ValueError(text)
    hour = int(clock[1]) % 12 + 12 * (clock[4] in "Pp") if clock[4] else int(clock[1])
    return _clock_microseconds(hour, clock[2], clock[3]) / 3.6e9


def parse_duration(text: str) -> float:
    """Seconds, from text such as `2 days 01:30:00`."""
    parts = _DURATION.fullmatch(text)
    if parts is None:
        raise ValueError(text)
    return _clock_microseconds(24 * int(parts[1]) + int(parts[2] or 0), parts[3], parts[4]) / 1e6


def parse_elapsed(text: str) -> float:
    """Seconds, from a stopwatch's `33:40` or `25:33:40`."""
    parts = _ELAPSED.fullmatch(text)
    if parts is None:
        return parse_duration(text)
    return _clock_microseconds(int(parts[1] or 0), parts[2], parts[3]) / 1e6


def microseconds(moment: datetime) -> float:
    """Since 1970. A time without a zone counts as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return float((aware - _EPOCH) // timedelta(microseconds=1))


def _clock_microseconds(hours: int, minutes: str | None, seconds: str | None) -> int:
    whole, _, fraction = (seconds or "0").partition(".")
    whole_seconds = hours * 3600 + int(minutes or 0) * 60 + int(whole)
    return whole_seconds * 10**6 + int(fraction[:6].ljust(6, "0"))
