"""Scores a forest's training rows, each by the trees that did not draw it."""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models.base import Prepared, r2_score
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.models.trees import DecisionTree
from fasttree.tree.ensemble import overflow_factor

# What scikit-learn's metrics call their second argument if it is not a label.
_PROBABILITY_NAMES = ("y_score", "y_proba", "y_prob")


def out_of_bag_means(
    estimators: Sequence[DecisionTree],
    prepared: Prepared,
    rows: Rows | None,
    samples: BootstrapSamples,
    n_threads: int,
) -> Floats:
    """For each row of the table, the mean of the trees that did not draw it.

    It is NaN if all did, and for a row that is not among `rows`.
    """
    trees = [estimator.tree_ for estimator in estimators]
    factor, n_rows = overflow_factor(trees), len(prepared.target.values)
    sums, n_trees = np.zeros((n_rows, trees[0].n_values)), np.zeros(n_rows)
    is_given = rows is None or np.bincount(rows, minlength=n_rows) > 0
    for index, tree in enumerate(trees):
        is_left_out = is_given & (samples.counts(index, estimators[index].random_state) == 0)
        left_out = is_left_out.nonzero()[0].astype(np.int32)
        leaves = tree.apply(prepared.features.blocks, left_out, n_threads)
        tree.leaf_values.add(leaves, sums, factor, left_out)
        n_trees += is_left_out
    with np.errstate(invalid="ignore"):
        return sums / (n_trees * factor)[:, np.newaxis]


def out_of_bag_score(
    metric: bool | Callable[..., float],
    means: Floats,
    decide: Callable[[Floats], NDArray[np.generic]],
    prepared: Prepared,
    rows: Rows | None,
) -> float:
    """Weighted by `sample_weight`, as `score` is. `decide` turns means into predictions."""
    rows = np.arange(len(means), dtype=np.int32) if rows is None else np.asarray(rows)
    if prepared.target.weights is not None:
        rows = rows[prepared.target.weights[rows] > 0]
    scored = rows[~np.isnan(means[rows, 0])]
    if len(scored) < len(rows):
        warnings.warn(
            f"{len(rows) - len(scored):,} of {len(rows):,} rows were in every tree's sample, "
            "so oob_score_ leaves them out; use more trees",
            stacklevel=5,
        )
    if not len(scored):
        return math.nan
    weights = None if prepared.target.weights is None else prepared.target.weights[scored]
    actual, classes = prepared.target.values[scored], prepared.target.classes
    predicted = decide(means[scored])
    if not callable(metric):
        weights = None if weights is None else weights / weights.max()
        if classes is None:
            return r2_score(actual, predicted.astype(float), weights)
        return float(np.average(actual == predicted, weights=weights))

    defaults = _arguments_of(metric)
    if classes is not None:
        actual, predicted = classes[actual], classes.take(predicted.astype(np.intp))
        if takes_probabilities(metric):
            predicted = means[scored]
            if len(classes) == 2:
                is_first = classes.tolist()[0] == defaults.get("pos_label")
                predicted = predicted[:, 0 if is_first else 1]
    if weights is not None and "sample_weight" in defaults:
        metric = partial(metric, sample_weight=weights)
    return float(metric(actual, predicted))


def takes_probabilities(metric: Callable[..., float]) -> bool:
    """Its second argument says so. Older releases call it `y_pred` in the log losses."""
    name = getattr(metric.func if isinstance(metric, partial) else metric, "__name__", "")
    return "log_loss" in name or any(
        second in _PROBABILITY_NAMES for second in list(_arguments_of(metric))[1:2]
    )


def _arguments_of(function: Callable[..., float]) -> dict[str, object]:
    """Each one's default, by its name."""
    try:
        return {name: each.default for name, each in inspect.signature(function).parameters.items()}
    except ValueError:  # a compiled function may not tell
        return {}
