"""Rows that sum other rows: subtotals, and a grand total above or below the table."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from fasttree.data.file_column import FileColumn
from fasttree.data.parsing import Rows
from fasttree.data.spellings import COMMA, POINT, is_number, with_minus
from fasttree.data.wording import counted

_WORD = re.compile(r"\b(?:sub|grand)?(?:total[se]?|sum)\b|summe\b|ergebnis\b", re.IGNORECASE)
_ENOUGH_ROWS = 10  # fewer may add up by chance
_MAX_LEVELS = 20_000  # among more, only the first and the last row are looked at
_SAMPLED_ROWS = 200


def find_totals(columns: Collection[FileColumn]) -> NDArray[np.bool_]:
    """The rows that are called totals and sum one column, or that stand out and sum two."""
    n_rows = len(next(iter(columns)).cells)
    is_total = np.zeros(n_rows, bool)
    for rows, is_called in _suspects(columns, n_rows):
        if not 0 < 2 * len(rows) < n_rows:
            continue
        numbers = [cells for column in columns for cells in _numbers(column, is_called)]
        n_needed = 1
        if not is_called:  # then sums must be a column's largest cells, which spares most a pass
            n_needed = max(2, sum(not np.isnan(cells[rows[0]]) for cells in numbers) // 4)
            others = np.setdiff1d(np.arange(0, n_rows, n_rows // _SAMPLED_ROWS | 1), rows)
            numbers = [one for one in numbers if _largest(one[rows]) > _largest(one[others])]
        if len(numbers) < n_needed:
            continue
        for step in 1, -1:  # totals stand below their rows, or above them
            places = rows if step == 1 else n_rows - 1 - rows[::-1]
            n_sums = sum((_are_sums(cells[::step], places) for cells in numbers), 0 * places)
            is_sum = n_sums[::step] >= n_needed
            if 2 * is_sum.sum() > len(rows) and (is_called or places[-1] >= _ENOUGH_ROWS):
                # The other rows of that name sum a single row, or other totals.
                is_total[rows if is_called and is_sum.sum() > 1 else rows[is_sum]] = True
    return is_total


def left_out(n_rows: int) -> str:
    return f"Left out {counted(n_rows, 'row')} of totals."


def _suspects(columns: Collection[FileColumn], n_rows: int) -> Iterator[tuple[Rows, bool]]:
    """Sets of rows that may be the totals, and whether a word calls them so."""
    texts = [column for column in columns if column.is_text]
    for end in 0, n_rows - 1:
        cells = [column.levels[column.cells[end]] for column in texts if column.cells[end] >= 0]
        yield np.array([end]), any(map(_WORD.search, cells))
    for column in texts:
        if len(column.levels) <= _MAX_LEVELS:
            if any(is_called := [bool(_WORD.search(level)) for level in column.levels]):
                yield np.flatnonzero(column.look_up(is_called, False, bool)), True
            if column is texts[0]:  # a label that is blank, or in another language
                yield np.flatnonzero(column.look_up(column.counts() == 1, True, bool)), False


def _largest(cells: NDArray[np.float64]) -> float:
    return np.fmax.reduce(np.abs(cells, dtype=np.float64), initial=0)


def _numbers(column: FileColumn, from_text: bool) -> list[NDArray[np.float64]]:
    """A column's numbers. Text whose decimal mark is still to be settled is tried with both."""
    if column.kind == "numeric":
        return [column.cells]
    if not (from_text and any(map(is_number, column.levels[:3]))):
        return []
    texts = list(map(with_minus, column.levels))
    return [column.look_up(list(map(one.read, texts)), np.nan, float) for one in (POINT, COMMA)]


def _are_sums(cells: NDArray[np.float64], rows: Rows) -> NDArray[np.bool_]:
    """Whether each of the rows sums those since the one before it, or all the others above."""
    terms = np.zeros(len(cells))
    np.copyto(terms, cells, where=np.abs(cells) < np.float64(1e30))
    totals, terms[rows] = terms[rows], 0
    starts, above = np.append(0, rows[:-1]), terms[: rows[-1] + 1]
    sums, counts = np.add.reduceat(above, starts), np.add.reduceat(above != 0, starts, dtype=int)
    is_sum = np.zeros(len(rows), bool)
    for total, n_terms in (sums, counts), (sums.cumsum(), counts.cumsum()):
        is_sum |= np.isclose(totals, total, rtol=1e-4, atol=0) & (n_terms > 1) & (totals != 0)
    return is_sum
