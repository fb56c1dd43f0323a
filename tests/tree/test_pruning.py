from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fasttree._core.fitted.pruning import collapse_alphas, node_losses
from fasttree.reference.growth import apply
from fasttree.tree.flat import LEAF, UNDEFINED
from fasttree.tree.limits import Limits
from fasttree.tree.pruning import (
    Subtrees,
    merge_leaves,
    misclassification_gains,
    prune_at,
    pruning_path,
)
from tests.tree.naive_pruning import best_leaves, node_costs, stopping_nodes
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds

NO_LEVELS = np.zeros(3, np.int32)


def between(alphas):
    """An alpha inside each range of the path."""
    return np.append(alphas[:-1] / 2 + alphas[1:] / 2, alphas[-1] * 2 + 1)


def xor_tree():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    return Problem([X], NO_LEVELS[:2], np.array([0, 1, 1, 0])).reference_tree()


@settings(max_examples=40)
@given(seeds)
def test_pruned_trees_are_the_best_at_their_alpha_and_route_rows_as_before(seed):
    problem = make_problem(seed, task="classification", weighted=False, n=50)
    tree = problem.reference_tree()
    costs, reached = node_costs(tree), apply(tree, problem.blocks)
    alphas, impurities = pruning_path(tree)
    for alpha, impurity in zip(between(alphas), impurities, strict=True):
        leaves, pruned = best_leaves(tree, costs, alpha), prune_at(tree, alpha)
        assert pruned.n_leaves == len(leaves)
        assert impurity == pytest.approx(costs[leaves].sum())
        np.testing.assert_array_equal(
            pruned.value[apply(pruned, problem.blocks)], tree.value[stopping_nodes(leaves, reached)]
        )


@settings(max_examples=40)
@given(seeds, st.booleans())
def test_pruning_by_misclassification_gives_the_best_subtrees(seed, uneven):
    problem = make_problem(seed, task="classification", weighted=False, n=60)
    weights = np.random.default_rng(seed).choice([0.1, 0.2, 0.7], 60)
    tree = replace(problem, weights=weights).reference_tree()
    counts_as = np.random.default_rng(seed).uniform(0.1, 3, tree.node_count) if uneven else 1.0
    subtrees = Subtrees(tree, misclassification_gains(tree), counts_as if uneven else None)
    costs = node_costs(tree, misclassification=True)
    sizes = [len(best_leaves(tree, costs, alpha * counts_as)) for alpha in between(subtrees.alphas)]
    assert [subtrees.subtree(k).n_leaves for k in range(len(sizes))] == sizes
    assert subtrees.leaf_sums(np.ones(tree.node_count)).tolist() == sizes
    assert sizes == sorted(set(sizes), reverse=True)


@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
def test_path_and_sizes_equal_scikit_learns(criterion):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 3)).astype(np.float32), rng.uniform(0.5, 2, 300)
    y, n_classes, peer = X.sum(axis=1) + rng.normal(size=300), 0, DecisionTreeRegressor
    if criterion != "squared_error":
        y, n_classes, peer = np.digitize(y, [-1, 1]), 3, DecisionTreeClassifier
    limits = Limits(min_samples_leaf=4)
    tree = Problem([X], NO_LEVELS, y, criterion, n_classes, limits, weights).reference_tree()
    model = peer(criterion=criterion, min_samples_leaf=4, random_state=0)
    expected = model.cost_complexity_pruning_path(X, y, weights)
    alphas, impurities = pruning_path(tree)
    # Rounding makes scikit-learn split some pure nodes, which adds steps of size 1e-17.
    real = np.diff(expected.ccp_alphas, prepend=-1) > 1e-12
    np.testing.assert_allclose(alphas, expected.ccp_alphas[real])
    np.testing.assert_allclose(impurities, expected.impurities[real])
    for alpha in expected.ccp_alphas[real][1:]:
        fitted = model.set_params(ccp_alpha=alpha).fit(X, y, weights)
        assert prune_at(tree, alpha).n_leaves == fitted.get_n_leaves()


@settings(max_examples=40)
@given(seeds)
def test_a_pruned_tree_is_laid_out_like_a_grown_one(seed):
    problem = make_problem(seed, limited=False, n=40)
    tree, stump = (
        replace(problem, limits=Limits(max_depth=depth)).reference_tree() for depth in (None, 1)
    )
    only_the_root = ((np.arange(tree.node_count) == 0) & (tree.children_left != LEAF)).astype(float)
    assert_same_tree(Subtrees(tree, only_the_root).subtree(0), stump)
    root = prune_at(tree, np.inf)
    assert (root.node_count, root.feature[0], len(root.level_codes)) == (1, UNDEFINED, 0)


def test_a_split_that_gains_nothing_stands_while_those_below_it_pay():
    alphas, impurities = pruning_path(xor_tree())
    assert (alphas.tolist(), impurities.tolist()) == ([0, 1 / 3], [0, 1])
    assert [prune_at(xor_tree(), alpha).n_leaves for alpha in (0.33, 1 / 3)] == [4, 1]


def test_alpha_zero_keeps_useless_splits_and_any_other_drops_them():
    X = np.array([[0], [0], [1], [1]])
    tree = Problem([X], NO_LEVELS[:1], np.array([0, 1, 0, 1])).reference_tree()
    assert [prune_at(tree, alpha).n_leaves for alpha in (0, 1e-300)] == [2, 1]


@settings(max_examples=60)
@given(seeds)
def test_merging_keeps_predictions_and_leaves_no_twins(seed):
    problem = make_problem(seed, task="classification", n=60)
    tree = replace(problem, limits=Limits(min_samples_leaf=3)).reference_tree()
    merged = merge_leaves(tree, tree.majority_class)
    np.testing.assert_array_equal(
        merged.majority_class[apply(merged, problem.blocks)],
        tree.majority_class[apply(tree, problem.blocks)],
    )
    splits = merged.children_left != LEAF
    left, right = merged.children_left[splits], merged.children_right[splits]
    twins = merged.majority_class[left] == merged.majority_class[right]
    assert not (twins & ~splits[left] & ~splits[right]).any()


def test_merging_joins_a_regressors_leaves_of_equal_means():
    X, y = np.array([[0], [0], [1], [1], [2]]), np.array([1.0, 3, 0, 4, 9])
    tree = Problem([X], NO_LEVELS[:1], y, "squared_error", 0).reference_tree()
    assert (tree.n_leaves, merge_leaves(tree, tree.value.ravel()).value[1:].ravel().tolist()) == (
        3,
        [2, 9],
    )


def test_a_chain_of_a_million_nodes():
    n_splits = 500_000
    left, right = np.full((2, 2 * n_splits + 1), LEAF, np.intp)
    splits = np.arange(0, 2 * n_splits, 2)
    left[splits], right[splits] = splits + 1, splits + 2
    gains, sizes = np.zeros(len(left)), np.ones(len(left))
    gains[splits] = np.arange(n_splits, 0, -1)
    np.testing.assert_array_equal(collapse_alphas(left, right, gains, sizes), gains)
    gains[splits] = np.arange(n_splits)  # each split now is kept by those below it
    assert set(collapse_alphas(left, right, gains, sizes)[splits]) == {(n_splits - 1) / 2}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([], []),
        ([1, -1, -1], [2, -1]),
        ([1, -1, -1], [3, -1, -1]),
        ([1, -1, -1], [1, -1, -1]),
        ([1, -1, -1], [-1, -1, -1]),
        ([1, 0, -1], [2, 2, -1]),
        ([-1, -1], [-1, -1]),
    ],
)
def test_arrays_that_are_no_tree_are_refused(left, right):
    with pytest.raises(ValueError, match="tree"):
        collapse_alphas(np.array(left, np.intp), np.array(right, np.intp), *np.ones((2, len(left))))


def test_arrays_that_do_not_fit_the_tree_are_refused():
    tree, one = xor_tree(), np.ones(1)
    children, values = (tree.children_left, tree.children_right), np.zeros(tree.node_count)
    for gains, sizes in [(one, values), (values, one)]:
        with pytest.raises(ValueError, match="one gain and one size"):
            collapse_alphas(*children, gains, sizes)
    for predictions, leaves, cause in [
        (one, [2], "one prediction"),
        (values, [2, 2], "one leaf"),
        (values, [7], "not in the tree"),
        (values, [-1], "not in the tree"),
    ]:
        with pytest.raises(ValueError, match=cause):
            node_losses(*children, predictions, np.array(leaves, np.intp), one, one, "squared")
