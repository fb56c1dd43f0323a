"""The estimators, with the plain-Python growth in place of the compiled one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree import models
from fasttree._types import Floats, Rows
from fasttree.reference.growth import apply, grow
from fasttree.reference.linear import formula_at, with_slopes
from fasttree.tree.flat import Tree
from fasttree.tree.tables import LocalTable, OpenTable


class ReferenceTable(LocalTable):
    grow = staticmethod(grow)

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int
    ) -> NDArray[Any]:
        leaves = apply(tree, self.features.blocks, rows)
        return leaves if by_node is None else by_node.take(leaves)

    def formulas_at(self, tree: Tree, nodes: Rows, rows: Rows | None) -> Floats:
        cells = np.hstack(self.features.blocks, dtype=np.float64)[... if rows is None else rows]
        return np.array(
            [formula_at(tree, *each) for each in zip(nodes, cells.tolist(), strict=True)]
        )


class DecisionTreeClassifier(models.DecisionTreeClassifier):
    """`fasttree.DecisionTreeClassifier`, grown and applied in plain Python on one thread."""

    _table_class = ReferenceTable


class DecisionTreeRegressor(models.DecisionTreeRegressor):
    """`fasttree.DecisionTreeRegressor`, grown and applied in plain Python on one thread."""

    _table_class = ReferenceTable

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        if not self.tree_.slopes:
            return super()._predictions(table, rows, n_threads)
        cells = np.hstack(table.features.blocks, dtype=np.float64)[... if rows is None else rows]
        each = zip(self._look_up(table, None, rows).tolist(), cells.tolist(), strict=True)
        return np.array([with_slopes(self.tree_, leaf, row) for leaf, row in each])
