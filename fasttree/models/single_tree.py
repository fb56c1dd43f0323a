"""What the models of one tree share: a row gets the values of the leaf that it reaches."""

from typing import Any

from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models.base import Learned, Model
from fasttree.models.node_values import NodeValues
from fasttree.models.settings import FittedSettings
from fasttree.models.tuning import PruningCurve
from fasttree.schema.columns import Columns
from fasttree.tree.flat import Tree
from fasttree.tree.tables import OpenTable

CELLS_PER_PREDICTION = 8  # about what one row's path reads, however wide the table


class SingleTree(Model):
    __slots__ = ("_node_values",)  # a cache, so it stays out of `vars` and of pickles

    tree_: Tree
    pruning_curve_: PruningCurve | None

    @property
    def trees_(self) -> tuple[Tree]:
        self._check_fitted()
        return (self.tree_,)

    @property
    def node_values_(self) -> NodeValues:
        """Each node's prediction and probabilities, after shrinkage and costs."""
        values: NodeValues | None = getattr(self, "_node_values", None)
        if values is None or values.tree is not self.tree_ or values.settings is not self.settings_:
            self._check_fitted()
            values = self._node_values = NodeValues(self.tree_, self.settings_, self.task)
        return values

    @staticmethod
    def _fitted(
        columns: Columns, tree: Tree, settings: FittedSettings, curve: PruningCurve | None = None
    ) -> Learned:
        if levels := columns.levels:
            tree = tree.replace(levels=dict(levels))
        return {"tree_": tree, "pruning_curve_": curve, "settings_": settings}

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        return self._look_up(table, self.node_values_.predictions, rows, n_threads)

    def _labels(self, table: OpenTable) -> NDArray[Any]:
        if table.n_rows > self.tree_.node_count:  # labelling the nodes is less work than the rows
            return self._look_up(table, self.classes_.take(self.node_values_.predictions))
        return self.classes_.take(self._predictions(table))

    def _probabilities(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        return self.node_values_.probabilities(self._look_up(table, None, rows, n_threads))

    def _look_up(
        self,
        table: OpenTable,
        by_node: NDArray[Any] | None = None,
        rows: Rows | None = None,
        n_threads: int | None = None,
    ) -> NDArray[Any]:
        """The item of `by_node` at each row's leaf; for None, the leaf itself."""
        n_cells = (table.n_rows if rows is None else len(rows)) * CELLS_PER_PREDICTION
        n_threads = n_threads or table.thread_count(getattr(self, "n_jobs", 1), n_cells)
        return table.look_up(self.tree_, by_node, rows, n_threads)
