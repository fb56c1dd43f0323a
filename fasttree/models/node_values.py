"""What a single tree predicts at each node, for its predictions, exports and views."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.fitted.node_values import shrunk_values, top_classes
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats, Indices, Rows
from fasttree.models.settings import FittedSettings
from fasttree.schema.target import Task
from fasttree.tree.flat import Tree
from fasttree.tree.monotonic import monotonic_values
from fasttree.tree.tables import OpenTable

_DENSE_CELLS = 1 << 20  # of nodes times classes: what is worked out at once, or kept


class NodeValues:
    """A tree's `node_values_`: what each node predicts, after shrinkage, costs and a threshold.

    `predictions` has each node's class index or number. The methods take one node or an array.
    With `leaf_columns` the number is the node's mean, and `tree_.formulas` has what it predicts.

    Examples
    --------
    >>> import fasttree as ft
    >>> values = ft.DecisionTreeClassifier().fit([[1], [2], [3], [4]], list("abbb")).node_values_
    >>> values.predictions.tolist(), values.probabilities(0).tolist()
    ([1, 0, 1], [0.25, 0.75])
    """

    def __init__(self, tree: Tree, settings: FittedSettings, task: Task) -> None:
        self.tree, self.settings, self.task = tree, settings, task

    @property
    def is_raw(self) -> bool:
        """Whether the probabilities or numbers are those of `tree.value`."""
        return not self.settings.shrinkage

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each node's class index, or its number."""
        if self.task == "regression":
            return decide(self._all_values, self.settings, self.task)
        if self.is_raw and not self.settings.decision_costs(self.tree.n_values):
            return self.tree.majority_class  # the same, without a dense matrix
        pieces = self.probability_pieces(np.arange(self.tree.node_count))
        return np.concatenate([decide(piece, self.settings, self.task) for _, piece in pieces])

    def numbers(self, nodes: Indices, table: OpenTable, rows: Rows | None) -> Floats:
        """In regression, the prediction for each of the rows, at the node beside it."""
        if self.tree.formulas:
            return table.formulas_at(self.tree, nodes, rows)
        return self.predictions[nodes]

    def probabilities(self, nodes: ArrayLike) -> Floats:
        """What `predict_proba` gives at these nodes; the last axis is the classes."""
        flat, tree = np.ravel(nodes).astype(np.intp, copy=False), self.tree
        is_small = tree.n_values <= 2 or tree.node_count * tree.n_values <= _DENSE_CELLS
        if self.is_raw:
            values = tree.values_at(flat)
        elif is_small or len(flat) > tree.node_count:
            values = self._all_values.take(flat, axis=0)
        else:
            distinct, inverse = np.unique(flat, return_inverse=True)
            values = self._shrunk(distinct).take(inverse, axis=0)
        return values.reshape(*np.shape(nodes), tree.n_values)

    def probability_pieces(self, nodes: Indices) -> Iterator[tuple[slice, Floats]]:
        """`probabilities` of one slice of `nodes` at a time, which bounds their memory."""
        step = max(1, _DENSE_CELLS // self.tree.n_values)
        for start in range(0, len(nodes), step):
            piece = slice(start, start + step)
            yield piece, self.probabilities(nodes[piece])

    def true_shares(self, nodes: ArrayLike) -> Floats:
        """The classes' shares of the nodes' training rows, without class weights or shrinkage."""
        shares = self.tree.values_at(np.ravel(nodes)).reshape(*np.shape(nodes), self.tree.n_values)
        if self.settings.class_weight is None:
            return shares
        factors = np.array(self.settings.class_weight)
        shares = np.divide(shares, factors, out=np.zeros_like(shares), where=factors > 0)
        return shares / shares.sum(axis=-1, keepdims=True)

    @cached_property
    def _all_values(self) -> Floats:
        if self.is_raw:
            return self.tree.values_at()
        values, constraints = (
            self._shrunk(np.arange(self.tree.node_count)),
            self.settings.monotonic_cst,
        )
        return monotonic_values(self.tree, values, constraints) if constraints else values

    def _shrunk(self, nodes: Indices) -> Floats:
        tree = self.tree
        return shrunk_values(
            tree.parents,
            tree.depths,
            tree.weighted_n_node_samples,
            *tree.class_shares,
            self.settings.shrinkage,
            nodes,
        )


def decide(values: Floats, settings: FittedSettings, task: Task) -> NDArray[Any]:
    """Each row's class index or number, from a node's values or from a forest's means of them."""
    if task == "regression":
        return values[:, 0]
    costs = settings.decision_costs(values.shape[1])
    return costs.cheapest(values) if costs else top_classes(values, WEIGHT_TIE)
