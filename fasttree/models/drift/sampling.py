"""An even sample of a new table's rows, in a model's columns, from any number of batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models.base import Model
from fasttree.partitioned import is_partitioned, open_table
from fasttree.partitioned.cells import TypedColumns, cells_of
from fasttree.schema.columns import Level
from fasttree.schema.containers import dense_pieces, is_sparse
from fasttree.schema.features import conform
from fasttree.schema.matching import ColumnMatcher
from fasttree.schema.vectors import Vector
from fasttree.tree.training import spread_rows

# More rows would add little: the training profile has fewer.
_MAX_ROWS = 16_000
_MAX_CELLS = 1_000_000
_MIN_ROWS = 1000

Unseen = dict[str | int, list[Level]]  # by a column's name, some levels that the model lacks


class LenientMatcher(ColumnMatcher):
    """Takes a column whose levels were recoded as other types for drift, and not for a mistake."""

    def convert(self, index: int, vector: Vector, rows: Rows | None = None) -> NDArray[Any]:
        if not (column := self._columns[index]).has_levels:
            return super().convert(index, vector, rows)
        vector = vector.as_categorical()
        try:
            cells = super().convert(index, vector, rows)
        except ValueError:
            cells = np.full(len(vector.cells), np.nan)
        counts = np.bincount(vector.cells[~(cells >= 0) & (vector.cells >= 0)])
        commonest = np.argsort(-counts, kind="stable")[:3]
        self.unseen[column.name] = [vector.levels[code] for code in commonest if counts[code]]
        return cells


class RowSample:
    """Of the columns at `indexes`. When it grows too large, it keeps and takes half as many rows.

    `unseen` is None if the rows came in the model's codes, where a new level is a missing value.
    """

    def __init__(self, model: Model, indexes: Sequence[int]) -> None:
        self.model, self.indexes = model, list(indexes)
        self.max_rows = min(max(_MAX_CELLS // len(model.columns_), _MIN_ROWS), _MAX_ROWS)
        self.n_rows = 0
        self.unseen: Unseen | None = None
        self._parts, self._share = list[Floats](), 1.0
        self._owed = 0.0  # the part of a row that the batches so far were due

    def add_table(self, X: Any) -> None:
        """Any table that the model can predict for."""
        model = self.model
        if is_partitioned(X):
            self.add(open_table(X, {}, like=model)[0])
            return
        for piece in dense_pieces(X) if is_sparse(X) else [X]:
            matcher = LenientMatcher(model.columns_)
            batch = conform(piece, model.columns_, model._named, type(model).__name__, matcher)
            self.add(batch, matcher.unseen or None)

    def add(self, batch: TypedColumns, unseen: Unseen | None = None) -> None:
        """`unseen` is of all batches so far."""
        self.n_rows, self.unseen = self.n_rows + batch.n_rows, unseen
        while self.n_rows * self._share > self.max_rows:
            self._share /= 2
            if self._parts:
                n_held = (held := np.hstack(self._parts)).shape[1]
                self._parts = [held[:, spread_rows(n_held, (n_held + 1) // 2)]]
        size, self._owed = divmod(self._owed + batch.n_rows * self._share, 1)
        if size:
            rows = spread_rows(batch.n_rows, int(size)).astype(np.intp)
            self._parts.append(cells_of(batch, rows)[self.indexes])

    def sorted_cells(self) -> Floats:
        """A line for each column, which ends in NaN for each missing value."""
        if not self._parts:
            raise ValueError("X has no rows")
        cells = np.hstack(self._parts)
        for line, index in zip(cells, self.indexes, strict=True):
            if self.model.columns_[index].kind == "categorical":
                line[line < 0] = np.nan
        cells.sort()
        return cells
