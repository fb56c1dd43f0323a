"""How names, levels, numbers and dates are written for people to read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

_ROUND_MICROSECONDS = 86_400_000_000, 60_000_000, 1_000_000, 1_000


def plain(value: object) -> str:
    """The value on one line: control characters are spelled out, and a blank is quoted."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    return text if text.strip() else repr(text)


def level(value: object) -> str:
    """A level, in quotes where it could be misread inside a condition."""
    text = plain(value)
    unclear = text == "missing" or text != text.strip() or not set(text).isdisjoint(",{}")
    return repr(value) if unclear else text


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def brief(value: object, length: int = 28) -> str:
    """A user's name or label where room is short."""
    return shortened(plain(value), length)


def number(value: float) -> str:
    """The shortest spelling that reads back as the same float."""
    return repr(value + 0.0).removesuffix(".0")


def rounded(value: float, digits: int = 4) -> str:
    return number(float(f"{value:.{digits}g}"))


def to_scale(value: float, scale: float) -> str:
    """Four digits, and one more for each power of ten by which the value exceeds `scale`."""
    ratio = abs(value) / scale if scale else 1
    return rounded(value, 4 + int(math.log10(min(max(ratio, 1), 1e13))))


def percent(share: float) -> str:
    """A whole percentage that never passes off a few rows as none."""
    text = f"{share:.0%}"
    if text == "100%" and share < 1 - 1e-12:
        return ">99%"
    return "<1%" if text == "0%" and share > 0 else text


def shortest_number(threshold: float, below: float, above: float) -> str:
    """The number in [below, above) with the fewest digits; of those, the nearest to `threshold`."""
    if not math.isfinite(threshold):
        return number(threshold)
    if below <= 0 < above and abs(threshold) < 1:
        return "0"
    exact = Decimal(threshold)
    for digits in range(1, 17):
        around = [float(Context(digits, way).plus(exact)) for way in (ROUND_FLOOR, ROUND_CEILING)]
        if inside := [value for value in around if below <= value < above]:
            return number(min(inside, key=lambda value: abs(value - threshold)))
    return number(threshold)


def moment(microseconds: float) -> str:
    """A day, with as much of the time as is not zero."""
    text = np.datetime_as_string(np.datetime64(math.floor(microseconds), "us"), unit="auto")
    return str(text).replace("T", " ")


def shortest_date(threshold: float, below: float, above: float) -> str:
    """The roundest moment in [below, above): a day if one fits, else a minute, and so on."""
    for step in _ROUND_MICROSECONDS:
        earlier = math.floor(threshold) // step * step
        if inside := [value for value in (earlier, earlier + step) if below <= value < above]:
            return moment(min(inside, key=lambda value: abs(value - threshold)))
    return moment(threshold)
