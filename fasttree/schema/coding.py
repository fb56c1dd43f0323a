"""Replacing values by their indexes in a list of the distinct ones."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory, is_on_workers, per_piece, per_row
from fasttree._core.data.coding import Dictionary, code_objects, look_up
from fasttree._types import Codes
from fasttree.schema.capacity import MAX_LEVELS


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The distinct values as they first occur, and each value's index among them.

    Floats count as distinct if their bits are, so 0.0 and -0.0 may both be listed.
    """
    if is_on_workers(values):
        parts = per_piece(_few_distinct, values)
        if any(part is None for part in parts):
            return factorize(in_memory(values, "a column of so many values"))
        joined = factorize(np.concatenate(parts))[0]
        return joined, per_row(partial(_codes_among, joined), values)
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
    if is_on_workers(codes):
        return per_row(partial(recode, new_codes=new_codes), codes)
    table = np.asarray(new_codes, np.int32)
    table = table.astype(np.min_scalar_type(-1 - int(table.max(initial=0))))
    recoded = np.empty(len(codes), table.dtype)
    look_up(codes, table, recoded)
    return recoded


def _few_distinct(values: NDArray[Any]) -> NDArray[Any] | None:
    distinct = factorize(values)[0]
    return distinct if len(distinct) <= MAX_LEVELS else None


def _codes_among(distinct: NDArray[Any], values: NDArray[Any]) -> Codes:
    return factorize(np.concatenate([distinct, values]))[1][len(distinct) :]
