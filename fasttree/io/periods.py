"""pandas' periods, which a file holds as counts of years, weeks and the like since 1970."""

import json
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from fasttree.schema import arrow

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT"
# As NumPy calls them. pandas changed most names in version 2.2.
_UNITS = {"A": "Y", "H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def period_starts(field: pa.Field) -> Callable[[pa.Array], pa.Array] | None:
    """For a column of periods, what turns its counts into their first moments."""
    if getattr(field.type, "extension_name", None) == "pandas.period":  # once pandas is at work
        return partial(_starts, field.type.freq)
    if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        return partial(_starts, json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def _starts(frequency: str, ordinals: pa.Array) -> pa.Array:
    unit, _, end = frequency.lstrip("0123456789").partition("-")  # such as Q-DEC, or 15min
    unit, counts, is_valid = (
        _UNITS.get(unit, unit),
        arrow.to_numpy(ordinals),
        arrow.validity(ordinals),
    )
    counts = counts if is_valid is None else counts * is_valid
    if unit in ("Y", "Q"):
        unit, counts = "M", counts * (12 if unit == "Y" else 3) + _MONTHS.split().index(end) - 11
    elif unit == "W":
        unit, counts = "D", counts * 7 + _WEEKDAYS.split().index(end) - 10
    elif unit == "B":  # business days, from a Thursday
        unit, counts = "D", counts + 2 * ((counts + 3) // 5)
    return arrow.from_numpy(counts.view(f"M8[{unit}]").astype("M8[us]"), is_valid)
