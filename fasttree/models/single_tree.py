"""What the models of one tree share: a row gets the values of the leaf that it reaches."""

from typing import Any

from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models.base import Blocks, Model, Prepared
from fasttree.models.node_values import NodeValues
from fasttree.models.settings import FittedSettings
from fasttree.models.tuning import PruningCurve
from fasttree.tree.flat import Tree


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
        prepared: Prepared,
        tree: Tree,
        curve: PruningCurve | None = None,
        settings: FittedSettings = Model.settings_,
    ) -> dict[str, Any]:
        if levels := prepared.features.columns.levels:
            tree = tree.replace(levels=dict(levels))
        return {"tree_": tree, "pruning_curve_": curve, "settings_": settings}

    def _predict_blocks(
        self, blocks: Blocks, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        return self._look_up(self.node_values_.predictions, blocks, rows, n_threads)

    def _label_blocks(self, blocks: Blocks) -> NDArray[Any]:
        classes: NDArray[Any] = vars(self)["classes_"]
        if len(blocks[0]) > self.tree_.node_count:  # labelling the nodes is less work than the rows
            return self._look_up(classes.take(self.node_values_.predictions), blocks, None, None)
        return classes.take(self._predict_blocks(blocks))

    def _proba_blocks(
        self, blocks: Blocks, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        return self.node_values_.probabilities(self._look_up(None, blocks, rows, n_threads))

    def _look_up(
        self, by_node: NDArray[Any] | None, blocks: Blocks, rows: Rows | None, n_threads: int | None
    ) -> NDArray[Any]:
        """The item of `by_node` at each row's leaf; for None, the leaf itself."""
        raise NotImplementedError
