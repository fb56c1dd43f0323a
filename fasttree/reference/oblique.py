"""The oblique forests, with their predictions in plain Python.

Their splits are a heuristic, with no best one to hold them against, so the kernels grow the trees.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree import models
from fasttree._types import Floats, Rows
from fasttree.models.node_values import decide
from fasttree.models.oblique_forests import ObliqueForest
from fasttree.reference.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ReferenceTable,
)
from fasttree.tree.growth import grow
from fasttree.tree.tables import LocalTable, OpenTable


class _KernelGrownTable(ReferenceTable):
    grow = staticmethod(grow)


class _PlainPredictions(ObliqueForest):
    _table_class = _KernelGrownTable

    def _open(self, X: Any) -> LocalTable:
        return _KernelGrownTable(super()._open(X).features)

    def _probabilities(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        """In regression, the mean as one column."""
        if self.task == "regression":
            answers = [tree._predictions(table, rows)[:, np.newaxis] for tree in self._views()]
        else:
            answers = [tree._probabilities(table, rows) for tree in self._views()]
        return sum(answers[1:], answers[0]) / len(answers)

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        return decide(self._probabilities(table, rows), self.settings_, self.task)

    def _leaves(self, table: OpenTable) -> NDArray[np.intp]:
        return np.column_stack([tree._look_up(table) for tree in self._views()])


class ObliqueForestClassifier(_PlainPredictions, models.ObliqueForestClassifier):
    """`fasttree.ObliqueForestClassifier`, with its trees applied in plain Python."""

    _tree_class = DecisionTreeClassifier


class ObliqueForestRegressor(_PlainPredictions, models.ObliqueForestRegressor):
    """`fasttree.ObliqueForestRegressor`, with its trees applied in plain Python."""

    _tree_class = DecisionTreeRegressor
