"""SHAP values: how much each column moves a row's prediction away from the average one."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.shap import TreeExplainer
from fasttree._types import Floats
from fasttree.models.node_values import NodeValues
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import Tree
from fasttree.tree.threads import run_all, thread_count

_VISITS_PER_STEP = 1 << 20  # of a row to a node; few enough for Ctrl-C to be prompt


def shap_values(
    trees: Iterable[NodeValues], n_trees: int, blocks: Sequence[NDArray[Any]], n_jobs: int | None
) -> tuple[Any, Floats]:
    """The base value and the SHAP values of the mean of these trees, which it takes one by one."""
    X, trees = np.ascontiguousarray(np.hstack(blocks), np.float64), iter(trees)
    first, factor = next(trees), 1 / n_trees
    base, sums = np.zeros(first.tree.n_values), np.zeros((*X.shape, first.tree.n_values))

    def add_rows(explainer: TreeExplainer, step: int, start: int) -> None:
        explainer.add(X[start : start + step], sums[start : start + step], factor)

    for node_values in chain([first], trees):
        tree = node_values.tree.replace()  # a copy, so that the model does not keep derived arrays
        explainer = TreeExplainer(tree, _leaf_values(tree, node_values))
        base += factor * explainer.base
        n_threads = thread_count(n_jobs, len(X) * tree.node_count)
        step = max(1, min(_VISITS_PER_STEP // tree.node_count, len(X) // n_threads))
        run_all(partial(add_rows, explainer, step), range(0, len(X), step), n_threads)
    return (base, sums) if first.task == "classification" else (float(base[0]), sums[:, :, 0])


def _leaf_values(tree: Tree, node_values: NodeValues) -> ClassWeights:
    """Each leaf's probabilities or its number, as sparse rows."""
    leaves, stored = tree.leaf_nodes, tree.stored_values
    if node_values.is_raw and isinstance(stored, ClassWeights):
        return stored.divided_by(tree.weighted_n_node_samples[leaves])
    if node_values.task == "classification":
        return ClassWeights.from_dense(node_values.probabilities(leaves))
    return ClassWeights.from_dense(node_values.predictions[leaves, np.newaxis])
