"""The ways in which people write numbers and dates."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial

from fasttree.data.reading.options import Options
from fasttree.data.schema import Kind

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIT = re.compile(r"^([+-]?)[$€£¥] ?|\s?[$€£¥%]$")
_GROUP_MARKS = "' \u00a0\u202f\u2019"
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"[0-3]\d\.[01]\d\.\d\d",
    rf"\d\d?[ -]{_MONTH}[ -]\d\d(?:\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_DAY_FORMATS = (
    *(mark.join(order) for mark in "/-." for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(("%Y", "%m", "%d")) for mark in "/-."),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%Y-%m"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")

# What has the shape of a date, whether or not a spelling fits it.
DATE_LIKE = re.compile(rf"(?:{'|'.join(_DAYS)})(?:[T ]\d\d?:\d\d.*)?", re.IGNORECASE)
# Numbers with marks that we do not interpret: (1.2), 1.2-, <0.5, 12 kg.
NUMBER_LIKE = re.compile(r"[(<>~+-]? ?[\d.,]*\d(?:[)+-]| ?[^\W\d]{1,4})?")


@dataclass(frozen=True)
class Spelling:
    parse: Callable[[str], float]  # raises ValueError for text that is spelled another way
    remark: str = ""  # how a note describes it, unless it goes without saying

    def read(self, text: str) -> float | None:
        try:
            return self.parse(text)
        except ValueError:
            return None


def _plain(text: str) -> float:
    if "_" in text:  # Python would read 2020_01 as one number
        raise ValueError(text)
    return float(text.replace("\u2212", "-"))


def _with_marks(decimal: str, thousands: str) -> Callable[[str], float]:
    groups = thousands + _GROUP_MARKS
    whole = rf"(?:\d*|[1-9]\d?\d?(?:[{groups}]\d{{3}})+)"
    pattern = re.compile(rf"[+\u2212-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")
    unmark = str.maketrans(decimal, ".", groups)

    def parse(text: str) -> float:
        bare = _UNIT.sub(r"\1", text)
        if not pattern.fullmatch(bare):
            raise ValueError(text)
        return _plain(bare.translate(unmark))

    return parse


def _hours(text: str) -> float:
    clock = _CLOCK.fullmatch(text)
    if clock is None:
        raise ValueError(text)
    return (int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0)) / 3600


def _truth(text: str) -> float:
    return float(["false", "true"].index(text.lower()))


def _microseconds(moment: datetime) -> float:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return float((aware - _EPOCH) // timedelta(microseconds=1))


def _iso(text: str) -> float:
    return _microseconds(datetime.fromisoformat(text))


def _formatted(day_format: str, text: str) -> float:
    for time_format in _TIME_FORMATS if ":" in text else _TIME_FORMATS[:1]:
        try:
            return _microseconds(datetime.strptime(text, day_format + time_format))
        except (ValueError, re.error):
            continue
    raise ValueError(text)


PLAIN = Spelling(_plain)
POINT = Spelling(_with_marks(".", ","), "as numbers, without their marks")
COMMA = Spelling(_with_marks(",", "."), "as numbers with a decimal comma")
HOURS = Spelling(_hours, "as hours since midnight")
TRUTH = Spelling(_truth)
ISO = Spelling(_iso)


@cache
def _dates_like(form: str) -> Spelling:
    return Spelling(partial(_formatted, form), f"as dates like {form}")


def number_spellings(options: Options) -> list[Spelling]:
    """The spellings that the options allow, the preferred one first."""
    if options.presumed.decimal == ",":
        return [COMMA, PLAIN, POINT, HOURS]
    by_mark = {None: [PLAIN, POINT, COMMA], ".": [PLAIN, POINT], ",": [COMMA, PLAIN]}
    return [*by_mark[options.decimal], HOURS]


def date_spellings(options: Options) -> list[Spelling]:
    if options.date_format:
        return [_dates_like(options.date_format), ISO]
    first = [_dates_like(form)] if (form := options.presumed.date_format) else []
    return list(dict.fromkeys([*first, ISO, *map(_dates_like, _DAY_FORMATS)]))


def presumed_spellings(options: Options) -> dict[Kind, Spelling]:
    """For each kind of column, the spelling that a model remembers, if any."""
    style, found = options.presumed, dict[Kind, Spelling]()
    if style.decimal:
        found["numeric"] = COMMA if style.decimal == "," else POINT
    if style.date_format:
        found["date"] = _dates_like(style.date_format)
    return found


def marker_values(
    markers: Iterable[str], preferred: Spelling, others: Sequence[Spelling]
) -> set[float]:
    """What marks of a gap stand for, so that they match however a file spells them."""
    values = set()
    for marker in markers:
        readings = {preferred.read(marker)} - {None}
        if not readings and not _UNIT.search(marker):  # "0%" says nothing of other zeros
            readings = {spelling.read(marker) for spelling in others} - {None}
        if len(readings) == 1:
            values |= readings
    return {value for value in values if value is not None}


def is_value(text: str) -> bool:
    """Whether text is a number or a date, which a column's name seldom is."""
    has_digit = any(map(str.isdigit, text))
    return has_digit and bool(DATE_LIKE.fullmatch(text) or is_number(text))


def is_number(text: str) -> bool:
    return any(spelling.read(text) is not None for spelling in (PLAIN, POINT, COMMA))
