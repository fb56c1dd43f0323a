"""An even sample of a new table's rows, in a model's columns, from any number of batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree.models.base import Model
from fasttree.partitioned import is_partitioned, open_table
from fasttree.schema.columns import Column, Level
from fasttree.schema.containers import dense_pieces, is_sparse
from fasttree.schema.features import Features, conform
from fasttree.schema.matching import ColumnMatcher
from fasttree.schema.vectors import Vector
from fasttree.tree.training import spread_rows

# More rows would add little: the training profile has fewer.
_MAX_ROWS = 16_000
_MAX_CELLS = 4_000_000
_MIN_ROWS = 1000


class LenientMatcher(ColumnMatcher):
    """Takes a column whose levels were recoded as other types for drift, and not for a mistake."""

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__(columns)
        self.unseen: dict[int, list[Level]] = {}  # by column: some levels that the model lacks

    def convert(self, index: int, vector: Vector, rows: Rows | None = None) -> NDArray[Any]:
        if not self._columns[index].has_levels:
            return super().convert(index, vector, rows)
        vector = vector.as_categorical()
        try:
            cells = super().convert(index, vector, rows)
        except ValueError:
            cells = np.full(len(vector.cells), np.nan)
        lost = np.unique(vector.cells[~(cells >= 0) & (vector.cells >= 0)])
        self.unseen[index] = [vector.levels[code] for code in lost[:3]]
        return cells


class RowSample:
    """Each time that it grows too large, it keeps half of its rows, and takes half as many."""

    def __init__(self, model: Model) -> None:
        self._model, self._parts, self._share = model, list[Features](), 1.0
        self._most = min(max(_MAX_CELLS // len(model.columns_), _MIN_ROWS), _MAX_ROWS)
        self._owed = 0.0  # the part of a row that the batches so far were due
        self.n_rows = 0
        self.unseen: dict[int, list[Level]] = {}

    def add_table(self, X: Any) -> None:
        """Any table that the model can predict for."""
        model = self._model
        if is_partitioned(X):
            table = open_table(X, None, like=model)[0]
            self.n_rows += table.n_rows
            self._parts.append(table.take(spread_rows(table.n_rows, self._most).astype(np.intp)))
            return
        for piece in dense_pieces(X) if is_sparse(X) else [X]:
            matcher = LenientMatcher(model.columns_)
            self.add(conform(piece, model.columns_, model._named, type(model).__name__, matcher))
            self.unseen |= matcher.unseen

    def add(self, batch: Features) -> None:
        self.n_rows += batch.n_rows
        while self.n_rows * self._share > self._most:
            self._share /= 2
            if self._parts:
                held = self.features()
                self._parts = [held.take(spread_rows(held.n_rows, (held.n_rows + 1) // 2))]
        size, self._owed = divmod(self._owed + batch.n_rows * self._share, 1)
        if size:
            self._parts.append(batch.take(spread_rows(batch.n_rows, int(size))))

    def features(self) -> Features:
        if not self._parts:
            raise ValueError("X has no rows")
        cells = np.vstack([np.hstack(part.blocks, dtype=np.float64) for part in self._parts])
        return Features(self._model.columns_, [cells])
