"""The reference against things that share no code with it: brute force, and worked cases."""

import inspect
import math
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fasttree.reference.growth import apply
from fasttree.tree.limits import Limits
from tests.tree.problems import Problem, seeds

NAN, INF = math.nan, math.inf


def tree_of(x, y, *, n_levels=0, weights=None, **limits):
    """Whole-number targets are classes."""
    X, y = np.array(x, float).reshape(len(y), -1), np.array(y)
    task = ("squared_error", 0) if y.dtype.kind == "f" else ("entropy", y.max() + 1)
    weights = None if weights is None else np.array(weights, float)
    levels = np.full(X.shape[1], n_levels)
    return Problem([X], levels, y, *task, Limits(**limits), weights).reference_tree()


def cost(y, weights):
    if y.dtype.kind == "f":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    totals = np.bincount(y, weights)
    return -totals[totals > 0] @ np.log2(totals[totals > 0] / totals.sum())


@settings(max_examples=40)
@given(seeds, st.sampled_from([(0, 12, 1), (2, 12, 1), (4, 10, 1), (0, 7, 15), (2, 10, 15)]))
def test_level_sets_equal_brute_force_wherever_that_is_promised(seed, case):
    n_classes, n_levels, min_rows = case  # missing counts as a level
    rng = np.random.default_rng(seed)
    x, weights = rng.integers(-1, n_levels - 1, 50), rng.uniform(0.1, 3, 50)
    y = rng.integers(0, n_classes, 50) if n_classes else rng.normal(size=50)
    sets = (np.array([True, *rest])[x] for rest in product([True, False], repeat=n_levels - 1))
    lowest = min(
        cost(y[left], weights[left]) + cost(y[~left], weights[~left])
        for left in sets
        if min_rows <= left.sum() <= 50 - min_rows
    )
    tree = tree_of(x, y, n_levels=n_levels, weights=weights, max_depth=1, min_samples_leaf=min_rows)
    assert tree.impurity[1:] @ tree.weighted_n_node_samples[1:] == pytest.approx(lowest)
    assert x[x >= 0].min() in tree.left_levels(0)


@pytest.mark.parametrize("peer", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.01},
        {"min_samples_split": 60},
        {"min_weight_fraction_leaf": 0.07},
    ],
    ids=str,
)
def test_limits_weights_and_gaps_mean_what_they_mean_in_scikit_learn(peer, limits):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(300, 3)).astype(np.float32), rng.uniform(0.5, 2, 300)
    y, criterion = X.sum(axis=1) + rng.normal(size=300), "squared_error"
    if peer is DecisionTreeClassifier:
        y, criterion = np.digitize(y, [-1, 1]), "entropy"
    X[rng.random(X.shape) < 0.1] = NAN
    tree = tree_of(X, y, weights=weights, **limits)
    model = peer(criterion=criterion, random_state=0, **limits).fit(X, y, weights)
    assert tree.n_leaves == model.get_n_leaves()
    np.testing.assert_allclose(tree.value[apply(tree, [X])], model.tree_.value[model.apply(X)])


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1, 2], 1.5),
        ([1, math.nextafter(1, 2)], 1),
        ([math.nextafter(1, 0), 1], math.nextafter(1, 0)),
        ([1.5e308, 1.7e308], 1.6e308),
        ([3, INF], 3),
        ([-INF, 3], -INF),
        ([-INF, INF], -INF),
        ([INF, NAN], INF),
        ([-0.0, 0.0], -2),
    ],
)
def test_thresholds(x, threshold):
    assert tree_of(x, [0, 1]).threshold[0] == threshold


def test_ties_go_to_the_last_column_the_highest_threshold_and_missing_right():
    assert tree_of([[0, 0], [1, 1]], [0, 1]).feature[0] == 1
    assert tree_of([0, 1, 2], [0, 1, 0]).threshold[0] == 1.5
    tree = tree_of([0, 0, 1, 1, NAN, NAN], [0, 0, 1, 1, 0, 1])
    assert (tree.threshold[0], tree.missing_go_to_left[0]) == (0.5, False)


def test_tied_level_sets():
    assert tree_of([0, 1, 2], [0, 1, 2], n_levels=3).left_levels(0) == [0, 2]  # the highest mask
    assert tree_of([0, 1, 2], [0.0, 1, 2], n_levels=3).left_levels(0) == [0, 1]  # the longer prefix


def test_tied_leaves_are_split_in_depth_first_order():
    tree = tree_of(range(4), [0, 1, 2, 3], max_leaf_nodes=3)
    assert tree.n_node_samples.tolist() == [4, 2, 1, 1, 2]


@pytest.mark.parametrize(("weights", "left"), [([2, 1, 2], True), ([0.1, 0.2, 0.3], False)])
def test_gaps_never_seen_go_to_the_heavier_child_or_right(weights, left):
    tree = tree_of([0, 0, 1], [0, 0, 1], weights=weights)
    assert (tree.saw_missing[0], tree.missing_go_to_left[0]) == (False, left)


@pytest.mark.parametrize(
    ("scale", "offset", "weight"), [(1e-300, 0, 1), (1e300, 0, 1e300), (1, 2.0**50, 1e-320)]
)
def test_no_scale_or_offset_changes_the_splits(scale, offset, weight):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(80, 2)), rng.integers(-20, 20, 80).astype(float)
    moved = tree_of(X, y * scale + offset, weights=np.full(80, weight), max_leaf_nodes=20)
    np.testing.assert_array_equal(moved.threshold, tree_of(X, y, max_leaf_nodes=20).threshold)


def test_light_rows_are_split_rightly_beside_a_heavy_one():
    tree = tree_of(range(5), [0.1, 0.1, 0.1, 5, 5], weights=[3e100, 1, 1, 1, 1])
    assert (tree.n_leaves, tree.threshold[0]) == (2, 2.5)
    assert (tree.value[1:].ravel().tolist(), tree.impurity[1:].tolist()) == ([0.1, 5], [0, 0])


def test_depth_needs_no_recursion():
    x = np.arange(120)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 60)
    try:
        tree = tree_of(x, x % 2)
    finally:
        sys.setrecursionlimit(limit)
    assert tree.n_node_samples.tolist()[:120] == list(range(120, 0, -1))


def test_rows_of_weight_zero_are_absent():
    assert tree_of([0, 1, 4], [0, 0, 1], weights=[1, 0, 1]).threshold[0] == 2
    with pytest.raises(ValueError, match="positive weight"):
        tree_of([0, 1], [0, 1], weights=[0, 0])
