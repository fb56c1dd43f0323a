"""The absolute error grows the reference's tree, and scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from sklearn.tree import DecisionTreeRegressor

from fasttree.reference import growth as reference
from fasttree.tree.growth import grow
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.training import KernelConfig, TrainingTable
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds
from tests.tree.test_exactness import compiled_tree


def medians_problem(seed, **options):
    problem = make_problem(seed, task="regression", n=1 + seed % 60, **options)
    decrease = np.ptp(problem.target) * 1e-3 if problem.limits.min_impurity_decrease else 0
    limits = replace(problem.limits, min_impurity_decrease=decrease)
    return replace(problem, criterion="absolute_error", limits=limits)


def assert_is_the_references(problem, n_threads=1, **more):
    table = TrainingTable(problem.blocks, problem.n_levels, KernelConfig(batch_cells=256))
    tree = problem.grow(grow, table, n_threads=n_threads, **more)
    assert_same_tree(tree, problem.grow(reference.grow, problem, **more))


@settings(max_examples=150)
@given(seeds)
def test_the_tree_is_the_references(seed):
    assert_is_the_references(medians_problem(seed), 1 + seed % 2)


@settings(max_examples=80)
@example(27916)  # two heavy rows balance, with light ones between
@given(seeds)
def test_drawn_columns_and_splits(seed):
    sampling = FeatureSampling(2, seed % 2 == 0, seed, tests_levels=seed % 4 == 1)
    assert_is_the_references(medians_problem(seed), sampling=sampling)


@settings(max_examples=60)
@given(seeds)
def test_monotonic_limits_order_the_medians(seed):
    problem = medians_problem(seed)
    directions = np.random.default_rng(seed).integers(-1, 2, len(problem.n_levels), np.int8)
    assert_is_the_references(
        problem,
        monotonic_cst=directions * (problem.n_levels == 0),
        sampling=FeatureSampling(2, True, seed) if seed % 3 == 0 else None,
    )


@pytest.mark.parametrize(
    ("n_rows", "depth", "is_weighted"), [(3000, 4, True), (3001, 1, False), (70_000, 1, True)]
)
def test_the_tree_is_scikit_learns(n_rows, depth, is_weighted):
    """Without weights, neighbouring thresholds often tie, and the two may go on differently."""
    rng = np.random.default_rng(0)
    X, weights = rng.random((n_rows, 3), np.float32), rng.random(n_rows) if is_weighted else None
    y = 3 * X[:, 0] + np.sin(6 * X[:, 1]) + rng.standard_t(2, n_rows)
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    limits = Limits(max_depth=depth)
    tree = compiled_tree(
        Problem([X], np.zeros(3, np.int32), y, "absolute_error", 0, limits, weights)
    )
    theirs = DecisionTreeRegressor(criterion="absolute_error", max_depth=depth).fit(X, y, weights)
    np.testing.assert_allclose(tree.look_up(tree.value[:, 0, 0], X), theirs.predict(X))
    np.testing.assert_allclose(np.sort(tree.impurity), np.sort(theirs.tree_.impurity))


def test_a_node_that_no_split_improves_is_halved():
    X, y = np.arange(4000.0)[:, None], (np.arange(4000) % 50 == 25).astype(float)
    tree = compiled_tree(Problem([X], np.zeros(1, np.int32), y, "absolute_error", 0))
    assert tree.n_node_samples[1] == 2000
    assert tree.impurity[tree.leaf_nodes].max() == 0
