"""Growth restricts the splits of a monotonic tree, and this clips its values."""

import numpy as np
from numpy.typing import ArrayLike

from fasttree._core.fitted.node_values import clip_monotonic
from fasttree._types import Floats
from fasttree.tree.flat import Tree


def monotonic_values(tree: Tree, values: Floats, constraints: ArrayLike) -> Floats:
    """The nodes' means or their shares of two classes, clipped to follow each column's constraint.

    A node's bounds come from the splits above it alone, so they hold for every pruned tree too.
    """
    directions = np.zeros(tree.node_count, np.int8)
    directions[tree.is_split] = np.take(constraints, tree.stored["feature"])
    last = np.ascontiguousarray(values[:, -1])
    clipped = clip_monotonic(tree.children_right, directions, last)
    if values.shape[1] == 1:
        return clipped[:, np.newaxis]
    return np.column_stack([1 - clipped, clipped])
