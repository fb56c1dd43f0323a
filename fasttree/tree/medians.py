"""Trees that predict medians, which is what the absolute error asks for."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory
from fasttree._core.fitted.medians import node_medians
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Indices, Rows
from fasttree.schema.target import Target
from fasttree.tree.flat import Tree


def by_target(target: Target, rows: NDArray[np.integer] | None) -> Rows:
    """Those of the rows that have a weight, from the lowest target up. None is all rows."""
    rows = in_memory(target.all_rows() if rows is None else rows, "a tree of medians")
    rows = np.asarray(rows, np.intp)
    if target.weights is not None:
        rows = rows[target.weights[rows] > 0]
    return rows[target.values[rows].argsort(kind="stable")]


def with_medians(
    tree: Tree, target: Target, ascending: Rows, leaves_of: Callable[[Rows], Indices]
) -> Tree:
    """Its values are the medians of its training rows, and its impurities their absolute errors."""
    leaves, weights = leaves_of(ascending), target.weights_of(ascending)
    values = np.asarray(target.values[ascending], np.float64)
    medians, errors = node_medians(tree.children_right, leaves, values, weights, WEIGHT_TIE)
    return tree.replace(values=medians[:, np.newaxis], impurity=errors)
