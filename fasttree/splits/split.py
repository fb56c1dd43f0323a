"""A split: which rows train, and which are tested."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fasttree._arrays import is_on_workers, scattered
from fasttree._types import Codes, Rows

_MIN_ROWS_FOR_LAZY_FOLDS = 10_000_000  # from here, memory matters more than the time to find rows
_MAX_LAZY_FOLDS = 255  # each reads all rows' folds to find its own, and more would take two bytes


@dataclass(frozen=True, eq=False)
class Split:
    """The training rows are many, so they are made at need. The test rows may be, too."""

    tested: Rows | Callable[[], Rows]
    train: Callable[[], Rows]
    sample_share: float = 1.0  # of the rows, where an inner fold trains on a small sample

    @classmethod
    def holding_out(cls, test: Rows, n_rows: int) -> "Split":
        return cls(test, partial(all_but, test, n_rows))

    @property
    def test(self) -> Rows:
        return self.tested() if callable(self.tested) else self.tested

    @cached_property
    def n_test(self) -> int:
        return len(self.test)


def each_held_out(fold_of_row: Codes, rows: Rows | None = None) -> list[Split]:
    """A split for each fold of these rows, or of all. Lazy ones together hold one byte a row."""
    n_folds = int(fold_of_row.max()) + 1
    are_few = len(fold_of_row) < _MIN_ROWS_FOR_LAZY_FOLDS or n_folds > _MAX_LAZY_FOLDS
    side = partial(_side_of_fold, fold_of_row, rows)
    if is_on_workers(fold_of_row):  # there, rows take no memory, but a pass to count them
        return [Split(side(fold, True), side(fold, False).view) for fold in range(n_folds)]
    if rows is None and are_few:
        return [Split.holding_out(test, len(fold_of_row)) for test in rows_by_code(fold_of_row)]
    return [Split(partial(side, fold, True), partial(side, fold, False)) for fold in range(n_folds)]


def _side_of_fold(fold_of_row: Codes, rows: Rows | None, fold: int, is_test: bool) -> Rows:
    if rows is None:
        return np.flatnonzero(fold_of_row == fold if is_test else fold_of_row != fold)
    # A mask is quicker for long runs of rows, and `compress` for scattered ones.
    return rows.compress(fold_of_row == fold) if is_test else rows[fold_of_row != fold]


def rows_by_code(codes: Codes, n_codes: int = 0) -> list[Rows]:
    """For each code from 0, the ascending rows that have it."""
    ends = np.bincount(codes, minlength=n_codes).cumsum()
    if is_on_workers(codes):
        return [np.flatnonzero(codes == code) for code in range(len(ends))]
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def all_but(rows: Any, n_rows: int) -> Rows:
    table = rows.all_rows() if is_on_workers(rows) else range(n_rows)
    return np.flatnonzero(~scattered(True, rows, table))
