"""Counting the levels of categorical columns, and taking the rare ones for missing values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Indices, Rows

Cells = dict[int, NDArray[Any]]  # some columns, by their index in the table
LevelCounts = dict[int, NDArray[np.int64]]  # by categorical column, the rows of each level
RareLevels = tuple[tuple[int, bytes], ...]  # columns, each with a byte a level; it can be hashed


def count_levels(cells: Cells, levels: Mapping[int, Any], rows: Rows | None) -> LevelCounts:
    """In `rows` of the columns that have `levels`."""
    chosen = slice(None) if rows is None else rows
    return {
        index: np.bincount(codes_in(cells[index][chosen]) + 1, minlength=len(own) + 1)[1:]
        for index, own in levels.items()
    }


def rare_levels(counts: LevelCounts, min_rows: int) -> RareLevels:
    marks = {index: (count > 0) & (count < min_rows) for index, count in counts.items()}
    return tuple((index, is_rare.tobytes()) for index, is_rare in marks.items() if is_rare.any())


def marks_of(rare: RareLevels) -> dict[int, NDArray[np.bool_]]:
    return {index: np.frombuffer(marks, bool) for index, marks in rare}


def without_levels(cells: Cells, rare: RareLevels) -> Cells:
    cells = dict(cells)
    for index, is_rare in marks_of(rare).items():
        new_codes = np.append(np.where(is_rare, -1, np.arange(len(is_rare))), -1)
        narrow = new_codes.astype(np.min_scalar_type(-len(new_codes)))
        cells[index] = narrow.take(codes_in(cells[index]))
    return cells


def codes_in(cells: NDArray[Any]) -> Indices:
    """A categorical column's cells, with -1 for a missing value."""
    return (np.nan_to_num(cells, nan=-1) if cells.dtype.kind == "f" else cells).astype(np.intp)
