"""Joining a column's batches as they arrive, so that the column is never held twice."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.schema.coding import recode
from fasttree.schema.file_column import FileColumn, text_column


class ColumnBuilder:
    """`n_expected` rows are reserved at once, which costs nothing until they are filled.

    If it `narrows`, small whole numbers take one or two bytes, for as long as no others come.
    """

    def __init__(self, name: str, n_expected: int, narrows: bool) -> None:
        self._n_expected, self._n_rows, self._narrows = n_expected, 0, narrows
        self._column = text_column([], np.empty(0, np.int8), name=name)  # describes the cells
        self._cells: NDArray[Any] = np.empty(0, np.bool_)
        self._codes: dict[str, int] = {}
        self._has_values = False
        self.is_mixed = False  # whether the batches were of different kinds

    def append(self, batch: FileColumn) -> None:
        earlier, has_values = self._column, batch.is_text or not batch.is_empty
        if self._n_rows and batch.kind != earlier.kind:
            self.is_mixed |= batch.is_text or earlier.is_text or (has_values and self._has_values)
        if self.is_mixed:
            self._cells = np.empty(0, np.bool_)
            return
        self._column = replace(  # the last batch knows of the decimal marks in all
            batch if has_values or not self._has_values else earlier,
            cells=earlier.cells,
            levels=(),
            orders=tuple(dict.fromkeys(earlier.orders + batch.orders)),
            missing_text=earlier.missing_text | batch.missing_text,
            has_leading_zeros=earlier.has_leading_zeros or batch.has_leading_zeros,
        )
        self._has_values |= has_values
        cells = batch.cells
        if batch.is_text:
            codes = self._codes
            cells = recode(cells, [codes.setdefault(level, len(codes)) for level in batch.levels])
        elif self._narrows and batch.kind == "numeric" and not batch.text_format and len(cells):
            cells = _narrowed(cells)
            self._narrows = cells.dtype.kind == "i"
        self._extend(cells)

    def column(self) -> FileColumn:
        self._cells.resize(self._n_rows, refcheck=False)
        cells = self._cells if self._n_rows else self._column.cells
        return replace(self._column, cells=cells, levels=list(self._codes))

    def _extend(self, cells: NDArray[Any]) -> None:
        start, end = self._n_rows, self._n_rows + len(cells)
        dtype = np.promote_types(self._cells.dtype, cells.dtype)
        if dtype != self._cells.dtype or not start:
            wider = np.empty(max(end, self._n_expected), dtype)
            wider[:start] = self._cells[:start]
            self._cells = wider
        elif end > len(self._cells):  # the system moves the pages, and does not copy them
            self._cells.resize(max(end, start + start // 8), refcheck=False)
        self._cells[start:end] = cells
        self._n_rows = end


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    low, high = numbers.min(), numbers.max()
    for dtype in np.int8, np.int16:
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return whole if np.array_equal(whole := numbers.astype(dtype), numbers) else numbers
    return numbers
