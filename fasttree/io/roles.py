"""The columns that are not features: the target, and those that are set aside or copied."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree._wording import quoted
from fasttree.io.source import Source
from fasttree.schema.file_column import LARGEST_EXACT, FileColumn
from fasttree.schema.levels import typed_value
from fasttree.schema.parsing import TextParser


def fetch_as_text(source: Source, parser: TextParser, index: int, rows: Rows) -> FileColumn:
    """Some rows of a column, read again as they were written."""
    return parser.clean(source.fetch({index: "categorical"})[index].take(rows))


def has_long_numbers(column: FileColumn) -> bool:
    """Whether floats may have rounded different whole numbers into one."""
    if column.kind != "numeric" or column.cells.dtype != np.float64:
        return False
    sizes = np.abs(column.cells)
    return bool(((sizes >= LARGEST_EXACT) & (sizes < np.inf)).any())


def as_codes(column: FileColumn, as_written: Callable[[], FileColumn]) -> FileColumn:
    """A column of groups or labels, in which no two codes have become one number.

    Long whole numbers are exact. Codes such as `1` and `01`, side by side, stay text.
    """
    if not (column.has_leading_zeros or has_long_numbers(column)):
        return column
    text = as_written()
    text = replace(text, cells=np.where(column.missing(), -1, text.cells)).respell(str)
    numbers: list[Any] = [(typed_value(level) or (None, None))[1] for level in text.levels]
    if not all(type(number) is int for number in numbers):
        return column
    if len(set(numbers)) < len(numbers) or column.n_missing or max(map(abs, numbers)) >= 2**63:
        return text
    return replace(column, cells=text.look_up(numbers, 0, np.int64))


def complete(column: FileColumn, source: Source, rows: Rows) -> NDArray[Any]:
    """A column that was set aside, which needs a value in every row."""
    if column.n_missing:
        where = source.locate(int(rows[column.missing().argmax()]), "")
        raise ValueError(
            f"column {quoted(column.name)} needs a value in every row, but {where} has none"
        )
    return column.as_array()


def with_none(column: FileColumn) -> NDArray[Any]:
    """A column's values, whole numbers as such, and as objects with None if any is missing."""
    values, is_missing = column.as_array(), column.missing()
    if values.dtype.kind == "f" and column.is_whole():
        values = np.nan_to_num(values).astype(bool if column.is_boolean else np.int64)
    return (
        np.where(is_missing, np.array(None), values.astype(object)) if is_missing.any() else values
    )
