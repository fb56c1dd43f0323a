"""The ways in which people write numbers, dates and missing values."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from fasttree.schema import levels
from fasttree.schema.columns import SourceType

USUAL_MARKERS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]
)
# What databases and spreadsheets write for no date.
ZERO_DATES = frozenset(
    day + time
    for day in ("0000-00-00", "0000/00/00", "00/00/0000", "00.00.0000", "00-00-0000", "00/00/00")
    for time in ("", " 00:00", " 00:00:00", "T00:00:00", " 00:00:00.000", " 00:00:00.000000")
) | {
    *("00/01/1900", "1/0/1900", "00.01.1900", "1900-01-00"),
    *("0000-00-00" + time for time in ("T00:00:00Z", "T00:00:00.000Z", " 00:00:00+00")),
}
# These may be levels, but among numbers or dates they stand for a missing value.
MARKERS_AMONG_NUMBERS = USUAL_MARKERS | {
    *(".", "None", "none", "NaT", "na", "n.a.", "N.A.", "Null", "missing"),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"),
    *ZERO_DATES,
}

_UNIT = re.compile(r"^([+-]?)[$€£¥₹]\s?|\s?[$€£¥₹%]$")
_GROUP_MARKS = "' \u00a0\u202f\u2009\u2019"
_LOOK_ALIKES = str.maketrans("\uff0e\uff0c\uff0d\u2212\uff05\uffe5", ".,--%¥")
_ACCOUNTING = re.compile(r"([$€£¥₹]?)\s*\(\s*([^()+-]+?)\s*\)|()([\d.,]*\d[.,]\d+)-")
_VERSION = re.compile(r"(?:0|[1-9][0-9]{0,3})\.[1-9][0-9]{0,2}")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"[0-3]\d\.[01]\d\.\d\d",
    rf"\d\d?[ /-]{_MONTH}[ /-]\d\d(?:\d\d)?",
    rf"\d{{4}}-{_MONTH}-\d\d",
    rf"\d\d{_MONTH}\d\d(?:\d\d)?",
    rf"{_MONTH}[ -]\d\d?(?:,? |-)\d{{4}}",
)
_DAY_FORMATS = (
    *(mark.join(order) for mark in "/-." for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(("%Y", "%m", "%d")) for mark in "/-."),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %y", "%d%b%Y", "%d%b%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%Y-%m"),
    *("%d/%b/%Y", "%d/%b/%y", "%Y-%b-%d", "%b-%d-%Y"),
)
# A day, then a time of day and perhaps its zone.
_WITH_TIME = re.compile(r"(.*?\d)(?:,? |[T:])(\d\d?:\d\d.*?) ?(?:UTC|GMT|Z|([+-]\d\d:?\d\d))?")

# What has the shape of a date, whether or not a spelling fits it.
DATE_LIKE = re.compile(
    rf"(?:{_WEEKDAY.pattern})?(?:{'|'.join(_DAYS)})(?:(?:,? |[T:])\d\d?:\d\d.*)?", re.IGNORECASE
)
# Numbers with marks that we do not interpret: <0.5, 12 kg.
NUMBER_LIKE = re.compile(r"[(<>~+-]? ?[\d.,]*\d(?:[)+-]| ?[^\W\d]{1,4})?")

# What could as well be a list of whole numbers as one number with a decimal comma.
NUMBER_LIST = re.compile(r"(?:0|[1-9]\d*),(?:0|[1-9]\d*)")


@dataclass(frozen=True)
class Spelling:
    parse: Callable[[str], float]  # raises ValueError for text that is spelled another way
    source_type: SourceType = "text"
    remark: str = ""  # how a note describes it, unless it goes without saying
    text_format: str | None = None

    def read(self, text: str) -> float | None:
        try:
            return self.parse(text)
        except ValueError:
            return None


def _with_marks(decimal: str, thousands: str) -> Callable[[str], float]:
    groups = thousands + _GROUP_MARKS
    whole = rf"(?:\d*|[1-9]\d?\d?(?:[{groups}]\d{{3}})+|[1-9]\d?(?:[{groups}]\d\d)+,\d{{3}})"
    pattern = re.compile(rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")
    unmark = str.maketrans(decimal, ".", groups)

    def parse(text: str) -> float:
        text = text.translate(_LOOK_ALIKES)
        bare = _UNIT.sub(r"\1", text)
        if not pattern.fullmatch(bare):
            raise ValueError(text)
        return levels.parse_number(bare.translate(unmark) + ("e-2" if text.endswith("%") else ""))

    return parse


def _truth(text: str) -> float:
    return float(["false", "true"].index(text.lower()))


def _truth_word(text: str) -> float:
    return float([False, True].index(levels.truth_value(text)))  # type: ignore[arg-type]


def _formatted(day_format: str, text: str) -> float:
    if "%a" not in day_format.lower():
        text = _WEEKDAY.sub("", text)
    try:
        if ":" in day_format or not (parts := _WITH_TIME.fullmatch(text)):
            return levels.microseconds(datetime.strptime(text, day_format))
        day = datetime.strptime(parts[1], day_format)
    except re.error:  # a format that repeats a directive
        raise ValueError(text) from None
    zone = datetime.strptime(parts[3], "%z").tzinfo if parts[3] else None
    since_midnight = round(levels.parse_time(parts[2]) * 3.6e9)
    return levels.microseconds(day.replace(tzinfo=zone)) + since_midnight


PLAIN = Spelling(levels.parse_number, "number")
POINT = Spelling(_with_marks(".", ","), "text", "as numbers, without their marks", ".")
COMMA = Spelling(_with_marks(",", "."), "text", "as numbers with a decimal comma", ",")
HOURS = Spelling(levels.parse_time, "time", "as hours since midnight")
SECONDS = Spelling(levels.parse_elapsed, "duration", "as seconds")
TRUTH = Spelling(_truth, "boolean")
TRUTH_WORD = Spelling(_truth_word, "boolean")
ISO = Spelling(levels.parse_iso_date, "date")


@cache
def spelling_of(text_format: str) -> Spelling:
    """The spelling with a decimal mark or a date format."""
    if text_format in (".", ","):
        return POINT if text_format == "." else COMMA
    remark = f"as dates like {text_format}"
    return Spelling(partial(_formatted, text_format), "text", remark, text_format)


def number_spellings(decimal: str | None, presumed: str | None) -> list[Spelling]:
    """The spellings that a given or else a remembered decimal mark allows, the preferred first."""
    by_mark = {None: [PLAIN, POINT, COMMA], ".": [PLAIN, POINT], ",": [COMMA, PLAIN]}
    return [*([COMMA, PLAIN, POINT] if presumed == "," else by_mark[decimal]), HOURS, SECONDS]


def date_spellings(date_format: str | None, presumed: str | None) -> list[Spelling]:
    if date_format:
        return [spelling_of(date_format), ISO]
    first = [spelling_of(presumed)] if presumed else []
    return list(dict.fromkeys([*first, ISO, *map(spelling_of, _DAY_FORMATS)]))


def with_minus(text: str) -> str:
    """An accountant's `(1.50)` or `1.50-` as `-1.50`, and any other text as it is."""
    parts = _ACCOUNTING.fullmatch(text) if text.endswith((")", "-")) else None
    return "-" + "".join(parts.groups("")) if parts else text


def marker_values(
    markers: Iterable[str], preferred: Spelling, others: Sequence[Spelling]
) -> set[float]:
    """What markers of a missing value stand for, so that they match however a file spells them."""
    values = set()
    for marker in markers:
        readings = {preferred.read(marker)} - {None}
        if not readings and not _UNIT.search(marker):  # "0%" says nothing of other zeros
            readings = {spelling.read(marker) for spelling in others} - {None}
        if len(readings) == 1:
            values |= readings
    return {value for value in values if value is not None}


def is_other_scale(bare: float, percent: float, is_sizeable: bool) -> bool:
    """Whether numbers up to `bare` are too large to be fractions like percentages up to `percent`.

    Only a sizeable sample of the percentages shows how small they are.
    """
    return bare > max(1, 2 * percent) or (is_sizeable and bare > 10 * percent > 0)


def is_value(text: str) -> bool:
    """Whether text is a number or a date, which a column's name seldom is."""
    return any(map(str.isdigit, text)) and (is_number(text) or bool(DATE_LIKE.fullmatch(text)))


def are_versions(texts: Iterable[str]) -> bool:
    """Whether two texts are one number but two versions, as 2.4 and 2.40 are."""
    versions = {text for text in texts if _VERSION.fullmatch(text)}
    return len(set(map(float, versions))) < len(versions)


def is_number(text: str) -> bool:
    text = with_minus(text)
    return any(spelling.read(text) is not None for spelling in (PLAIN, POINT, COMMA))
