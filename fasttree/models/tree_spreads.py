"""How far the target scatters in each node of a regression tree."""

import numpy as np

from fasttree._core.fitted.spreads import node_spreads
from fasttree._types import Floats
from fasttree.models.settings import FittedSettings
from fasttree.tree.flat import Tree
from fasttree.tree.pruning import training_errors

# A small leaf's own scatter is noisy, and too low: the splits were chosen to lower it. On the
# public sets, intervals were best from 30 to 100.
_PARENT_ROWS = 30
_LARGEST = np.finfo(float).max


def spreads_of(tree: Tree, settings: FittedSettings) -> Floats:
    """Pruning does not change a node's. It is finite even where the impurity has overflowed."""
    spreads = node_spreads(tree.parents, tree.n_node_samples, training_errors(tree), _PARENT_ROWS)
    return np.fmin(spreads**2 if settings.has_medians else spreads, _LARGEST)
