"""Replacing values by their indexes in a list of the distinct ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.coding import Dictionary, code_objects, look_up
from fasttree._types import Codes


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The distinct values as they first occur, and each value's index among them.

    Floats count as distinct if their bits are, so 0.0 and -0.0 may both be listed.
    """
    if values.dtype.kind == "O":
        distinct, codes = code_objects(values)
        return np.fromiter(distinct, object, len(distinct)), codes
    if values.ndim != 1 or values.dtype.hasobject or not values.itemsize:
        raise TypeError("expected a 1-D array of plain items")
    seen, codes, width = Dictionary(), np.empty(len(values), np.int32), values.itemsize
    if width in (1, 2, 4, 8):
        words = np.require(values.view(f"u{width}"), requirements="A")
        seen.code_words(words, values.dtype.kind != "f", codes)
    else:
        data = np.ascontiguousarray(values).view(np.uint8)
        seen.code_texts(data, np.arange(0, len(data) + 1, width), None, codes)
    return seen.items()[0].view(values.dtype), codes


def recode(codes: Codes, new_codes: Sequence[int] | Codes) -> Codes:
    """Each code's entry in `new_codes`, in the smallest type that holds them; -1 stays -1."""
    table = np.asarray(new_codes, np.int32)
    table = table.astype(np.min_scalar_type(-1 - int(table.max(initial=0))))
    recoded = np.empty(len(codes), table.dtype)
    look_up(codes, table, recoded)
    return recoded
