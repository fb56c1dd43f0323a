"""The functions that exported Python code may need. An export holds the source of those it calls.

They import nothing, and take what csv, pandas, NumPy and database drivers give for a cell.
"""

_MISSING = """\
def _is_missing(value):
    return str(value).strip() in MISSING_TEXT
"""
_NUMBER = """\
def _number(value):
    return NAN if _is_missing(value) else float(value)
"""
_MARKED_NUMBER = '''\
def _marked_number(value, decimal_mark):
    """From a number, or text such as $1,250.50, (12) or 50%."""
    if _is_missing(value) or not isinstance(value, str):
        return _number(value)
    marks = ",.$€£¥₹%)' \\u00a0\\u202f\\u2009\\u2019".replace(decimal_mark, "")
    text = value.translate(str.maketrans(decimal_mark + "(\\u2212", ".--", marks))
    text = "-" + text[:-1] if text.endswith("-") else text
    return float(text + "e-2" if "%" in value else text)
'''
_EXACT_NUMBER = '''\
def _exact_number(value):
    """Long whole numbers stay exact."""
    return int(value) if str(value).strip().lstrip("+-").isdecimal() else _number(value)
'''
_BOOLEAN = """\
def _boolean(value):
    word = str(value).strip().lower()
    if word in ("true", "t", "yes", "y", "false", "f", "no", "n"):
        return float(word[0] in "ty")
    return _number(value)
"""
_CLOCK = '''\
def _clock(text):
    """Microseconds, from text such as 9:05, 21:05:30.25 or 9:05 PM."""
    text = text.strip().upper()
    hours, minutes, seconds = (text.rstrip("APM ").split(":") + ["", ""])[:3]
    hours = int(hours or 0)
    if text.endswith("M"):
        hours = hours % 12 + 12 * text.endswith("PM")
    whole = hours * 3600 + int(minutes or 0) * 60 + int(seconds[:2] or 0)
    return whole * 10**6 + int(seconds[3:9].ljust(6, "0"))
'''
_HOURS = '''\
def _hours(value):
    """Since midnight, from a time of day or its text."""
    return _clock(str(value)) / 3.6e9 if ":" in str(value) else _number(value)
'''
_SECONDS = '''\
def _seconds(value):
    """From a duration, or text such as 2 days 01:30:00 or, in minutes, 33:40."""
    if _is_missing(value):
        return NAN
    if type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    if hasattr(value, "microseconds"):
        return ((value.days * 86400 + value.seconds) * 10**6 + value.microseconds) / 1e6
    if "day" not in str(value) and ":" not in str(value):
        return float(value)
    days, _, clock = str(value).rpartition("day")
    clock = f"0:{clock}" if not days and clock.count(":") == 1 else clock
    return (int(days or 0) * 86400 * 10**6 + _clock(clock.lstrip("s, +"))) / 1e6
'''
_MICROSECONDS = '''\
def _microseconds(value):
    """Since 1970 in UTC, from ISO text or anything that prints as it."""
    if _is_missing(value):
        return NAN
    text = str(value).strip()
    clock, ahead = text[11:].removesuffix("UTC").removesuffix("GMT").rstrip("Z"), 0
    for sign in "+-":
        if sign in clock:
            clock, zone = clock.split(sign)
            zone = zone.replace(":", "").ljust(6, "0")
            ahead = int(sign + "1") * (int(zone[:2]) * 3600 + int(zone[2:4]) * 60 + int(zone[4:]))
    year, month = divmod(int(text[:4]) * 12 + int(text[5:7] or 1) - 3, 12)  # from March
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5
    days += int(text[8:10] or 1) - 719469
    return float((days * 86400 - ahead) * 10**6 + _clock(clock))
'''
_FORMATTED_DATE = '''\
def _formatted_date(value, fields):
    """The same from text whose day is in the order of `fields`, such as "dmY" for 31/01/2024."""
    text = value.strip() if isinstance(value, str) else ""
    is_iso = text[:4].isdigit() and text[4:5] + text[7:8] == "--" and fields[0] != "Y"
    if is_iso or _is_missing(text):
        return _microseconds(value)
    if text[:3].lower() in ("mon", "tue", "wed", "thu", "fri", "sat", "sun"):
        text = text.partition(" ")[2]
    parts = {"d": "1"}
    for field in fields:
        text = text.lstrip(" ,./-")
        is_part = str.isalpha if field in "bB" else str.isdigit
        most = {"Y": 4, "b": 9, "B": 9}.get(field, 2)
        end = next((k for k, c in enumerate(text[:most]) if not is_part(c)), most)
        parts[field.lower()], text = text[:end], text[end:]
    year = int(parts["y"])
    if "y" in fields:
        year += 2000 if year < 69 else 1900
    months = "jan feb mar apr may jun jul aug sep oct nov dec".split()
    month = months.index(parts["b"][:3].lower()) + 1 if "b" in parts else int(parts["m"])
    return _microseconds(f"{year:04}-{month:02}-{int(parts['d']):02} {text.lstrip(' ,:T')}")
'''
_UNLESS = """\
def _unless(number, marks):
    return NAN if number in marks else number
"""
_TEXT = '''\
def _text(value, convert=str):
    """Text stays as it is. Any other cell is matched by its value."""
    if isinstance(value, str):
        return value
    return None if _is_missing(value) else convert(value)
'''
_TRIMMED = """\
def _trimmed(value):
    return value.strip() if isinstance(value, str) else value
"""
_SINGLE_SPACED = """\
def _single_spaced(value):
    return " ".join(value.replace("\\u200b", "").split()) if isinstance(value, str) else value
"""
_APART = '''\
def _apart(respell, value, twins):
    """Levels that differ only in how they are spelled match letter for letter."""
    is_twin = isinstance(value, str) and (value in twins or respell(value) in twins)
    return value if is_twin else respell(value)
'''
_OR_NEW = '''\
def _or_new(convert, value):
    """A cell of another type is a new level."""
    try:
        return convert(value)
    except (TypeError, ValueError):
        return None
'''
_REFUSE = """\
def _refuse(value):
    raise ValueError(f"{value!r} could be several levels: load its column as text")
"""

HELPERS = {
    source[4 : source.index("(")]: source
    for source in (
        *(_NUMBER, _MARKED_NUMBER, _EXACT_NUMBER, _BOOLEAN, _HOURS, _SECONDS, _MICROSECONDS),
        *(_FORMATTED_DATE, _CLOCK, _UNLESS, _TEXT, _TRIMMED, _SINGLE_SPACED, _OR_NEW, _REFUSE),
        *(_APART, _MISSING),
    )
}
