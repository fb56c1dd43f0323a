"""The estimators, with the plain-Python growth in place of the compiled one."""

from typing import Any

from numpy.typing import NDArray

from fasttree import models
from fasttree._types import Rows
from fasttree.reference.growth import apply, grow
from fasttree.tree.flat import Tree
from fasttree.tree.tables import LocalTable


class ReferenceTable(LocalTable):
    grow = staticmethod(grow)

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int
    ) -> NDArray[Any]:
        leaves = apply(tree, self.features.blocks, rows)
        return leaves if by_node is None else by_node.take(leaves)


class DecisionTreeClassifier(models.DecisionTreeClassifier):
    """`fasttree.DecisionTreeClassifier`, grown and applied in plain Python on one thread."""

    _table_class = ReferenceTable


class DecisionTreeRegressor(models.DecisionTreeRegressor):
    """`fasttree.DecisionTreeRegressor`, grown and applied in plain Python on one thread."""

    _table_class = ReferenceTable
