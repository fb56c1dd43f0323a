"""Checks that arrays from outside are a tree over given columns, before anything uses them."""

from typing import Any

import numpy as np

from fasttree._types import Indices
from fasttree.schema.columns import Columns
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import UNDEFINED, Tree

_SHARES_TOLERANCE = 1e-6


def check_tree(tree: Tree, columns: Columns, n_classes: int) -> None:
    """Raises ValueError at the first fault. The arrays' types and lengths are already right."""
    tree = tree.replace()  # a copy, so that the tree does not keep the derived arrays
    right, splits = tree.children_right, tree.split_nodes  # the first checks the tree's shape
    if tree.stored["n_levels"].sum() != len(tree.stored["level_codes"]):
        raise ValueError("level_offsets does not span level_codes")
    is_sum = np.diff(tree.sums.offsets) > 0 if tree.sums else np.zeros(tree.node_count, bool)
    require_each(tree.is_split | ~is_sum, "is a leaf, but tests a sum")
    if tree.formulas and n_classes:
        raise ValueError("a tree of classes has formulas")
    if tree.slopes and (n_classes or tree.formulas or not tree.sums):
        raise ValueError("only a regression tree with sums, and no formulas, can have slopes")
    if tree.slopes:
        is_ordered = tree.stored["n_levels"] == 0
        require_each(
            is_ordered | (tree.slopes.by_split[:, 0] == 0), "has a slope on levels", splits
        )
    _check_splits(tree.stored, splits, is_sum[splits], columns)
    _check_levels(tree.stored, splits, columns)

    rows, weight = tree.n_node_samples, tree.weighted_n_node_samples
    require_each(rows > 0, "has a wrong count of rows")
    is_sum = rows[splits] == rows[splits + 1] + rows[right[splits]]
    require_each(is_sum, "has a wrong count of rows", splits)
    require_each(np.isfinite(weight) & (weight >= 0) & (weight[0] > 0), "has an impossible weight")
    require_each(tree.impurity >= 0, "has an impossible impurity")
    values = tree.stored_values
    if isinstance(values, ClassWeights):
        _check_class_weights(tree, values)
        return
    require_each(np.isfinite(values).all(axis=1), "has a value that is not finite")
    if n_classes:
        is_share = (values >= 0) & (values <= 1 + _SHARES_TOLERANCE)
        require_each(is_share.all(axis=1), "has an impossible share")
        require_each(_is_near_1(values.sum(axis=1)), "has shares that do not add up to 1")


def _check_splits(stored: dict[str, Any], splits: Indices, is_sum: Any, columns: Columns) -> None:
    feature, threshold = stored["feature"], stored["threshold"]
    is_known = np.where(is_sum, feature == len(columns), (feature >= 0) & (feature < len(columns)))
    require_each(is_known, "names a column that does not exist", splits)
    is_categorical = np.append(columns.n_levels, 0)[feature] > 0
    has_levels = stored["n_levels"] > 0
    require_each(is_categorical == has_levels, "does not suit the kind of its column", splits)
    below, above = stored["value_below"], stored["value_above"]
    is_between = (below <= threshold) & ~(above <= threshold)
    is_unset = (threshold == UNDEFINED) & (below == UNDEFINED) & (above == UNDEFINED)
    is_valid = np.where(is_categorical, is_unset, is_between)
    n_ranks = np.append(columns.n_ranks, 0)[feature]  # each side needs a level, or missing values
    has_right = np.where(
        threshold == np.inf, ~stored["missing_go_to_left"], threshold < n_ranks - 1
    )
    is_valid &= (n_ranks == 0) | ((threshold >= 0) & has_right)
    is_valid &= ~(is_sum & stored["missing_go_to_left"])
    require_each(is_valid, "has an impossible threshold", splits)


def _check_levels(stored: dict[str, Any], splits: Indices, columns: Columns) -> None:
    codes, counts = stored["level_codes"], stored["n_levels"]
    owners = np.repeat(np.arange(len(splits)), counts)
    is_known = codes < columns.n_levels[stored["feature"][owners]]
    is_valid = is_known & _ascends_within(codes, owners)
    require_each(is_valid, "has levels unknown or out of order", splits[owners])


def _check_class_weights(tree: Tree, leaves: ClassWeights) -> None:
    nodes, owners, weight = tree.leaf_nodes, leaves.entry_rows(), tree.weighted_n_node_samples
    is_valid = (leaves.classes < leaves.n_classes) & _ascends_within(leaves.classes, owners)
    require_each(is_valid, "has classes unknown or out of order", nodes[owners])
    require_each(leaves.weights >= 0, "has an impossible share", nodes[owners])
    # A split's shares come from its leaves, so it is enough that its weight is their sum.
    with np.errstate(all="ignore"):
        shares = weight[tree.children_left] / weight + weight[tree.children_right] / weight
        shares[nodes] = np.bincount(owners, leaves.weights, len(nodes)) / weight[nodes]
    require_each(_is_near_1(shares), "has shares that do not add up to 1")


def _ascends_within(items: Any, owners: Indices) -> Any:
    return np.append(True, (items[1:] > items[:-1]) | (owners[1:] != owners[:-1]))[: len(items)]


def _is_near_1(sums: Any) -> Any:
    return abs(sums - 1) <= _SHARES_TOLERANCE


def require_each(is_valid: Any, fault: str, nodes: Indices | None = None) -> None:
    """`nodes` says which node each item belongs to, if not to the one at its own index."""
    if not is_valid.all():
        first = is_valid.argmin()
        raise ValueError(f"node {first if nodes is None else nodes[first]} {fault}")
