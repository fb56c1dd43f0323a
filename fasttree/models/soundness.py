"""Proof that arrays from outside are a tree over given columns, before compiled code walks them."""

from typing import Any

import numpy as np

from fasttree.data.schema import Columns
from fasttree.tree.flat import LEAF, UNDEFINED, Tree

_SHARES_SLACK = 1e-6


def check_tree(tree: Tree, columns: Columns, n_classes: int) -> None:
    """Raises ValueError at the first fault. The arrays' types and lengths are already right."""
    is_split = tree.children_left != LEAF
    _check_links(tree, is_split)
    _check_splits(tree, is_split, columns)
    _check_levels(tree, columns)

    rows, weight = tree.n_node_samples, tree.weighted_n_node_samples
    in_children = rows[tree.children_left] + rows[tree.children_right]
    _each((rows > 0) & (~is_split | (rows == in_children)), "has a wrong count of rows")
    _each(np.isfinite(weight) & (weight >= 0) & (weight[0] > 0), "has an impossible weight")
    _each(tree.impurity >= 0, "has an impossible impurity")
    value = tree.value[:, 0]
    _each(np.isfinite(value).all(axis=1), "has a value that is not finite")
    if n_classes:
        _each(((value >= 0) & (value <= 1 + _SHARES_SLACK)).all(axis=1), "has an impossible share")
        _each(abs(value.sum(axis=1) - 1) <= _SHARES_SLACK, "has shares that do not add up to 1")


def _check_links(tree: Tree, is_split: Any) -> None:
    """In depth-first order, which nodes are leaves fixes every link; so none can form a cycle."""
    nodes = np.arange(tree.node_count)
    _each(~is_split | (tree.children_left == nodes + 1), "is not followed by its left child")
    # The right branches that wait to be listed after each node; the last leaf leaves none.
    waiting = np.where(is_split, 1, -1).cumsum()
    _each((waiting < 0) == (nodes == nodes[-1]), "ends the tree too early or leaves it open")
    # A right child is the next node that is met with as many waiting as its parent was.
    order = np.argsort(np.append(0, waiting[:-1]), kind="stable")
    following = np.empty_like(order)
    following[order] = np.roll(order, -1)
    _each(tree.children_right == np.where(is_split, following, LEAF), "has a wrong right child")


def _check_splits(tree: Tree, is_split: Any, columns: Columns) -> None:
    feature, threshold = tree.feature, tree.threshold
    is_known = (feature >= 0) & (feature < len(columns))
    _each(np.where(is_split, is_known, feature == UNDEFINED), "names a column that does not exist")
    has_levels = columns.n_levels[feature.clip(0)] > 0
    _each(tree.is_categorical == (is_split & has_levels), "does not suit the kind of its column")
    below, above = tree.value_below, tree.value_above
    is_between = (below <= threshold) & ~(above <= threshold)
    is_unset = (threshold == UNDEFINED) & (below == UNDEFINED) & (above == UNDEFINED)
    _each(np.where(is_split & ~has_levels, is_between, is_unset), "has an impossible threshold")


def _check_levels(tree: Tree, columns: Columns) -> None:
    offsets, codes = tree.level_offsets, tree.level_codes
    in_range = (offsets >= 0) & (offsets <= len(codes))
    if offsets[0] != 0 or offsets[-1] != len(codes) or not in_range.all():
        raise ValueError("level_offsets does not span level_codes")
    counts = np.diff(offsets)
    _each(np.where(tree.is_categorical, counts > 0, counts == 0), "has a wrong count of levels")
    owners = np.repeat(np.arange(tree.node_count), counts)
    is_sound = (codes >= 0) & (codes < columns.n_levels[tree.feature[owners]])
    is_sound[1:] &= (codes[1:] > codes[:-1]) | (owners[1:] != owners[:-1])
    if not is_sound.all():
        raise ValueError(f"node {owners[is_sound.argmin()]} has levels unknown or out of order")


def _each(is_sound: Any, fault: str) -> None:
    if not is_sound.all():
        raise ValueError(f"node {is_sound.argmin()} {fault}")
