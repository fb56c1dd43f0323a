"""Refusing forests that cannot fit in memory."""

import math
from dataclasses import replace
from typing import Any

from fasttree._wording import counted, names_flags, option
from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import is_native_forest
from fasttree.harness.experiment import Experiment
from fasttree.harness.fitting import make_learners
from fasttree.partitioned.cells import TypedColumns
from fasttree.splits.rules import NO_RULES
from fasttree.splits.split import Split
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import Tree

_NODE_BYTES = 20
_INNER_BYTES = 10  # more, where the splits keep their own statistics
_CLASS_BYTES = 6  # for each class of a leaf after its first
_MOST_BYTES = {False: _NODE_BYTES, True: 130}  # of a node; by whether splits test sums of columns
_ADVISED_SHARE = 0.5  # of the free memory; growing and predicting need room too


def check_forests_fit(
    experiment: Experiment,
    given: Arguments,
    features: TypedColumns | None,
    split: Split | None,
    n_splits: int = 0,
) -> None:
    """The forests of a `split` live one at a time. Those of all rows, for None, are all kept.

    Only the data can tell how large a tree gets. So if trees with a leaf for each row would not
    fit, one tree is grown to see.
    """
    forests = {name: each for name, each in experiment.algorithms.items() if is_native_forest(each)}
    if not forests or (free := given.backend.free_memory()) is None:
        return
    free //= (n_held := given.backend.forests_held(n_splits))
    for_each = "" if n_held == 1 else f" on the driver for each of the {n_held} that it keeps"
    train = None if split is None else split.train()
    n_rows = len(experiment.target.values if train is None else train)
    for forest in forests.values():
        forest.check_parameters()
    if sum(_most_bytes(each, n_rows) for each in forests.values()) <= free:
        return
    samples = replace(experiment, algorithms={n: f._sample(n_rows) for n, f in forests.items()})
    for name, learner in make_learners(samples, given, features, NO_RULES):
        tree, n_trees = learner.fit(train, None).model.trees_[0], int(forests[name].n_estimators)
        if (needed := n_trees * tree_bytes(tree)) > free:
            raise ValueError(
                f"{name} would take about {_size(needed)} of memory, for "
                f"{counted(n_trees, 'tree')} of {counted(tree.node_count, 'node')}, and "
                f"{_size(free)} are free{for_each}{_advice(n_trees, tree, free)}"
            )
        free -= needed if train is None else 0


def _most_bytes(forest: Any, n_rows: int) -> float:
    by_depth = 2.0 ** min(forest.max_depth, 31) if forest.max_depth else math.inf
    n_leaves = min(n_rows, by_depth, getattr(forest, "max_leaf_nodes", None) or math.inf)
    return int(forest.n_estimators) * 2 * n_leaves * _MOST_BYTES[forest._has_sums]


def tree_bytes(tree: Tree) -> int:
    """About what it takes in a forest."""
    n_bytes = tree.node_count * _NODE_BYTES + sum(array.nbytes for array in tree.sums or ())
    if tree.slopes:
        n_bytes += tree.node_count * _INNER_BYTES + tree.slopes.by_split.nbytes
    elif tree.sums and isinstance(leaves := tree.stored_values, ClassWeights):
        n_bytes += (len(leaves.classes) - tree.n_leaves) * _CLASS_BYTES  # its leaves may be large
    return n_bytes


def _advice(n_trees: int, tree: Tree, free: int) -> str:
    """Settings of which each alone makes the forest fit."""
    affordable, ways = int(free * _ADVISED_SHARE), []
    if fewer := affordable // tree_bytes(tree):
        asked = f"{option('forest')} " if names_flags() else ""  # a size curve has one unasked
        ways.append(f"fewer trees, with {asked}{option('n_estimators', fewer, flag='trees')}")
    if (n_leaves := affordable // (2 * n_trees * _MOST_BYTES[bool(tree.sums)])) >= 2:
        name, size = "max_leaf_nodes", n_leaves
        if tree.sums:  # an oblique forest has no limit on the leaves
            name, size = "max_depth", n_leaves.bit_length() - 1
        as_flag = option("forest_with", f"{name.replace('_', '-')}={size}")
        ways.append(f"smaller trees, with {as_flag if names_flags() else option(name, size)}")
    return f"; grow {', or '.join(ways)}" if ways else ""


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.1f} MB"
