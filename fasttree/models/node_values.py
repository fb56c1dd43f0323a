"""What a tree predicts at each node. Predictions, exports and views all read it here."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree.data.vectors import Floats
from fasttree.models.costs import Costs
from fasttree.models.settings import FittedSettings
from fasttree.tree.flat import Tree


class NodeValues:
    """`n_classes` is 0 in regression. `nodes` is one index or an array of them."""

    def __init__(self, tree: Tree, settings: FittedSettings, n_classes: int) -> None:
        self.tree, self.settings, self.n_classes = tree, settings, n_classes

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each node's class index, or its number."""
        if not self.n_classes:
            return self._raw(np.arange(self.tree.node_count))[:, 0]
        if self.settings.costs:
            nodes = np.arange(self.tree.node_count)
            return Costs(self.n_classes, self.settings.costs).cheapest(self.probabilities(nodes))
        return self.tree.majority_class

    def probabilities(self, nodes: ArrayLike) -> Floats:
        """What `predict_proba` gives at these nodes; the last axis is the classes."""
        return self._raw(nodes)

    def true_shares(self, nodes: ArrayLike) -> Floats:
        """The classes' shares of the nodes' training rows, without class weights or shrinkage."""
        shares = self._raw(nodes)
        if self.settings.class_weight is None:
            return shares
        factors = np.array(self.settings.class_weight)
        shares = np.divide(shares, factors, out=np.zeros_like(shares), where=factors > 0)
        return shares / shares.sum(axis=-1, keepdims=True)

    def _raw(self, nodes: ArrayLike) -> Floats:
        return self.tree.values_at(np.ravel(nodes)).reshape(*np.shape(nodes), self.tree.n_values)
