"""How names, levels, numbers and dates are written for people to read."""

import math
import re

import numpy as np

from fasttree._wording import printable

_ROUND_MICROSECONDS = 86_400_000_000, 60_000_000, 1_000_000, 1_000
COMPACT_DIGITS = 6
_LIKE_ARITHMETIC = re.compile(r"[*<=>]|(^| )[-+]|[-+]( |$)|^ | $|^[\d.]+(e[-+]?\d+)?$")


def plain(value: object) -> str:
    """The value on one line: control characters are spelled out, and a blank is quoted."""
    text = printable(value)
    return text if text.strip() else repr(text)


def level(value: object, is_compared: bool = False) -> str:
    """A level, in quotes where it could be misread inside a condition."""
    text, marks = plain(value), ",{}<=>" if is_compared else ",{}"
    unclear = text == "missing" or text != text.strip() or not set(text).isdisjoint(marks)
    return repr(value) if unclear else text


def operand(name: object) -> str:
    """A column's name, in quotes where it could be misread inside a sum."""
    return repr(str(name)) if _LIKE_ARITHMETIC.search(str(name)) else plain(name)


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


def probability(value: float) -> str:
    """Two decimals, and more where those would round to 0 or 1."""
    distance = min(value, 1 - value)
    decimals = 2 if distance <= 0 else min(max(2, math.ceil(-math.log10(distance))), 6)
    return f"{value:.{decimals}f}"


def short_number(threshold: float, below: float, above: float) -> str:
    """The threshold in six digits, or as many more as keep it in [below, above)."""
    for digits in range(COMPACT_DIGITS, 17):
        if below <= (short := float(f"{threshold:.{digits}g}")) < above:
            return number(short)
    return number(threshold)


def moment(microseconds: float) -> str:
    """A day, with as much of the time as is not zero."""
    if not math.isfinite(microseconds):
        return number(microseconds)
    text = np.datetime_as_string(np.datetime64(math.floor(microseconds), "us"), unit="auto")
    return str(text).replace("T", " ")


def short_date(threshold: float, below: float, above: float) -> str:
    """The roundest moment in [below, above): a day if one fits, else a minute, and so on."""
    for step in _ROUND_MICROSECONDS:
        earlier = math.floor(threshold) // step * step
        if inside := [value for value in (earlier, earlier + step) if below <= value < above]:
            return moment(min(inside, key=lambda value: abs(value - threshold)))
    return moment(threshold)
