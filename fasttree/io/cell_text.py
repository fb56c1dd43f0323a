"""Typed cells as text: for a column that is read as categories, and for one copied to a CSV file.

Saved models hold levels in these spellings, so they must not change.
"""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree._types import Codes
from fasttree.schema import arrow
from fasttree.schema.coding import factorize

_FINAL_ZEROS = r"\.0+$|(\.\d*[1-9])0+$"
# Databases write these, and Arrow spells them as "<value out of range: ...>".
_BEYOND_RANGE = {"(-?)(?:2147483647|9223372036854775807)": r"\1infinity", "8640+": "24:00:00"}
_UNPRINTABLE = re.compile(rb"""[^ -~]|['"\\]""")


def spell(cells: pa.Array) -> tuple[pa.Array, Codes]:
    """Some texts, and each cell's index among them, or -1 for a missing value."""
    stored, source_type = cells.type, arrow.source_type_of(cells.type)
    if pa.types.is_dictionary(stored):
        texts, codes = spell(cells.dictionary)
        return texts, np.append(codes, np.int32(-1))[arrow.to_codes(cells.indices)]
    if pa.types.is_floating(stored) or source_type in ("duration", None):
        numbers, codes = factorize(arrow.of_arrow(cells).cells)
        # By way of `str`, a single-precision number keeps its few digits.
        texts = (repr(float(str(number))).removesuffix(".0") for number in numbers)
        return arrow.from_texts(texts), np.where(np.isnan(numbers)[codes], -1, codes)
    if pa.types.is_integer(stored):
        coded = cells.dictionary_encode()
        return coded.dictionary.cast(pa.large_string()), arrow.to_codes(coded.indices)
    if source_type == "other" or pa.types.is_decimal(stored):
        texts = arrow.from_texts(map(_spell_value, cells.to_pylist()))
    elif pa.types.is_timestamp(stored) or source_type == "time":
        in_utc = cells if source_type == "time" else cells.cast(pa.timestamp(stored.unit))
        texts = pc.replace_substring_regex(in_utc.cast(pa.large_string()), _FINAL_ZEROS, r"\1")
        texts = with_suffix(texts, "+00") if getattr(stored, "tz", None) else texts
    else:
        texts = cells.cast(pa.large_string())
    for count, text in _BEYOND_RANGE.items() if source_type in ("date", "time") else ():
        texts = pc.replace_substring_regex(texts, f"^<.*: {count}>.*", text)
    rows, is_valid = np.arange(len(cells), dtype=np.int32), arrow.validity(cells)
    return texts, rows if is_valid is None else np.where(is_valid, rows, -1)


def with_suffix(texts: pa.Array, suffix: str) -> pa.Array:
    return pc.binary_replace_slice(texts, 2**62, 2**62, suffix)


def _spell_value(value: object) -> str:
    if isinstance(value, bytes):
        return _UNPRINTABLE.sub(lambda byte: rb"\x%02X" % byte[0][0], value).decode()
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # a map
        return "{" + ", ".join("=".join(map(_spell_value, pair)) for pair in value) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spell_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_spell_value(one)}" for key, one in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else format(value, "f" if isinstance(value, Decimal) else "")
