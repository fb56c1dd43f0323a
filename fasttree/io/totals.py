"""Rows that sum or average other rows: subtotals, and a grand total above or below the table."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree.schema.file_column import FileColumn
from fasttree.schema.spellings import COMMA, POINT, is_number, with_minus

_WORD = re.compile(r"\b(?:sub|grand)?(?:total[se]?|sum)\b|summe\b|ergebnis\b", re.IGNORECASE)
_MEAN_WORD = re.compile(r"\b(?:average|avg|mean)\b", re.IGNORECASE)
_ENOUGH_ROWS = 10  # fewer may add up by chance
_SMALLEST_COUNT = 10  # and so may whole numbers below it
_MAX_LEVELS = 20_000  # among more, only the first and the last row are looked at
_SAMPLED_ROWS = 200


def find_totals(columns: Collection[FileColumn]) -> NDArray[np.bool_]:
    """The rows that sum or average others. Once one is set aside, the next may add up."""
    is_total = _find_sums(columns) | _find_means(columns)
    if is_total.any() and not is_total.all():
        rest = np.flatnonzero(~is_total)
        is_total[rest] = find_totals([column.take(rest) for column in columns])
    return is_total


def is_label(text: str) -> bool:
    return bool(_WORD.search(text) or _MEAN_WORD.search(text))


def _find_sums(columns: Collection[FileColumn]) -> NDArray[np.bool_]:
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
            found = (_are_sums(cells[::step], places, is_called) for cells in numbers)
            n_sums = sum(found, 0 * places)
            is_sum = n_sums[::step] >= n_needed
            if 2 * is_sum.sum() > len(rows) and (is_called or places[-1] >= _ENOUGH_ROWS):
                # The other rows of that name sum a single row, or other totals.
                is_total[rows if is_called and is_sum.sum() > 1 else rows[is_sum]] = True
    return is_total


def _find_means(columns: Collection[FileColumn]) -> NDArray[np.bool_]:
    """The rows that are called averages, and are so in most of their cells."""
    is_mean = np.zeros(len(next(iter(columns)).cells), bool)
    for rows in _called(columns, _MEAN_WORD):
        numbers = [column.cells for column in columns if column.kind == "numeric"]
        if numbers and 2 * len(rows) < len(is_mean):
            n_means = sum(_are_means(cells, rows) for cells in numbers)
            n_filled = sum(~np.isnan(cells[rows]) for cells in numbers)
            has_fraction = np.any(
                [np.abs(np.modf(cells[rows])[0]) > 0 for cells in numbers], axis=0
            )
            is_found = (2 * n_means > n_filled) & has_fraction
            is_mean[rows[is_found]] |= 2 * is_found.sum() > len(rows)
    return is_mean


def _suspects(columns: Collection[FileColumn], n_rows: int) -> Iterator[tuple[Rows, bool]]:
    """Sets of rows that may be the totals, and whether a word calls them so."""
    texts = [column for column in columns if column.is_text]
    for end in 0, n_rows - 1:
        yield np.array([end]), any(_is_the_only_total(column, end) for column in texts)
    for rows in _called(texts, _WORD):
        yield rows, True
    if texts and len((first := texts[0]).levels) <= _MAX_LEVELS:
        # A label that is blank, in another language, or the group's own name.
        yield np.flatnonzero(first.look_up(first.counts() == 1, True, bool)), False
        if len(ends := np.flatnonzero(np.diff(first.cells, append=-2))) == len(first.levels) > 1:
            yield ends, False


def _is_the_only_total(column: FileColumn, row: int) -> bool:
    code = column.cells[row]
    return bool(code >= 0 and _WORD.search(column.levels[code]) and column.counts()[code] == 1)


def _called(columns: Collection[FileColumn], word: re.Pattern[str]) -> Iterator[Rows]:
    """For each column that holds the word, the rows that do."""
    for column in columns:
        if len(column.levels) <= _MAX_LEVELS and any(map(word.search, column.levels)):
            yield np.flatnonzero(column.look_up(map(word.search, column.levels), False, bool))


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


def _are_sums(cells: NDArray[np.float64], rows: Rows, is_alone: bool) -> NDArray[np.bool_]:
    """Whether each of the rows sums those since the one before it, or all the others above.

    A column that `is_alone` needs no second one to confirm it, so small counts prove nothing.
    """
    terms = np.zeros(len(cells))
    np.copyto(terms, cells, where=np.abs(cells) < np.float64(1e30))
    totals, terms[rows] = terms[rows], 0
    starts, above = np.append(0, rows[:-1]), terms[: rows[-1] + 1]
    sums, counts = np.add.reduceat(above, starts), np.add.reduceat(above != 0, starts, dtype=int)
    is_sum = np.zeros(len(rows), bool)
    for total, n_terms in (sums, counts), (sums.cumsum(), counts.cumsum()):
        is_sum |= np.isclose(totals, total, rtol=1e-4, atol=0) & (n_terms > 1) & (totals != 0)
    if is_alone and not (terms % 1).any():
        is_sum &= (np.abs(totals) >= _SMALLEST_COUNT) | (counts >= _SMALLEST_COUNT // 2)
    return is_sum


def _are_means(cells: NDArray[np.float64], rows: Rows) -> NDArray[np.bool_]:
    """Whether each of the rows averages those since the one before it, or all the others above."""
    is_term = np.abs(cells) < np.float64(1e30)
    is_term[rows] = False
    terms = np.where(is_term, cells, 0).astype(np.float64)
    rounding = 0.003 * terms[is_term].std() if is_term.any() else 0
    sums, counts = terms.cumsum()[rows], is_term.cumsum()[rows]
    is_mean = np.zeros(len(rows), bool)
    for total, n_terms in (np.diff(sums, prepend=0), np.diff(counts, prepend=0)), (sums, counts):
        is_mean |= (np.abs(cells[rows] - total / np.maximum(n_terms, 1)) < rounding) & (n_terms > 2)
    return is_mean
