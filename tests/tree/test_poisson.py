"""The Poisson criterion grows the reference's tree, and scikit-learn's."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from sklearn.tree import DecisionTreeRegressor

from fasttree.tree.limits import Limits
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds
from tests.tree.test_exactness import compiled_tree, configs


def counts_problem(seed, **options):
    problem = make_problem(seed, task="regression", **options)
    rng = np.random.default_rng(seed)
    ranks = problem.target.argsort().argsort() / len(problem.target)
    counts = rng.poisson(rng.choice([0.3, 3, 300]) * ranks) * rng.choice([1, 0.1, 1e-80, 1e80])
    limits = replace(problem.limits, min_impurity_decrease=rng.choice([0, 0, 1e-3]) * counts.mean())
    weights = None if problem.weights is None else rng.choice([0.3, 1, 7], len(counts))
    return replace(problem, criterion="poisson", target=counts, limits=limits, weights=weights)


@settings(max_examples=120)
@given(seeds, configs)
def test_the_tree_is_the_references(seed, config):
    problem = counts_problem(seed)
    expected = problem.reference_tree()
    for tree in compiled_tree(problem, config), compiled_tree(problem):
        assert_same_tree(tree, expected)


def test_the_tree_is_scikit_learns_and_no_leaf_predicts_zero():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 4), np.float32)
    y = rng.poisson(np.exp(2 * X[:, 0] - 2 * X[:, 1] - 1)).astype(float)
    limits = Limits(max_depth=4, min_samples_leaf=20)
    tree = compiled_tree(Problem([X], np.zeros(4, np.int32), y, "poisson", 0, limits))
    theirs = DecisionTreeRegressor(criterion="poisson", max_depth=4, min_samples_leaf=20).fit(X, y)
    np.testing.assert_array_equal(tree.n_node_samples, theirs.tree_.n_node_samples)
    np.testing.assert_allclose(tree.impurity, theirs.tree_.impurity)
    full = compiled_tree(Problem([X], np.zeros(4, np.int32), y, "poisson", 0))
    assert full.value.min() > 0
