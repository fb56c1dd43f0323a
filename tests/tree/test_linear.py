"""Trees with weighted sums of columns are the reference's, and their thresholds are exact."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.linear.columns import medians
from fasttree.reference import growth as reference
from fasttree.reference.linear import formula_at
from fasttree.tree.growth import grow
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.linear import LinearSettings
from fasttree.tree.training import KernelConfig, TrainingTable
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds
from tests.tree.test_exactness import configs
from tests.tree.test_poisson import counts_problem


def settings_for(problem, split_columns, leaf_columns=0):
    fills = medians(FeatureMatrix(problem.blocks), np.arange(len(problem.target), dtype=np.int32))
    fills[problem.n_levels > 0] = np.nan
    return LinearSettings(split_columns, leaf_columns, fills, problem.n_levels)


def compiled(problem, config=None, **more):
    table = TrainingTable(problem.blocks, problem.n_levels, config or KernelConfig())
    return problem.grow(grow, table, **more)


def assert_is_the_references(problem, config, **more):
    expected = problem.grow(reference.grow, TrainingTable(problem.blocks, problem.n_levels), **more)
    tree = compiled(problem, config, **more)
    assert_same_tree(tree, expected)
    leaves = tree.apply(problem.blocks)
    np.testing.assert_array_equal(leaves, reference.apply(tree, problem.blocks))
    if tree.formulas:
        rows = np.hstack(problem.blocks, dtype=float).tolist()
        predicted = tree.formulas_at(leaves, problem.blocks)
        assert np.isfinite(predicted).all()
        assert predicted.tolist() == [
            formula_at(tree, *each) for each in zip(leaves, rows, strict=True)
        ]
    if problem.rows is None and problem.weights is None:
        counts = np.bincount(leaves, minlength=tree.node_count)
        np.testing.assert_array_equal(counts, tree.n_node_samples * ~tree.is_split)


@settings(max_examples=100)
@given(seeds, configs, st.integers(2, 5), st.sampled_from([None, FeatureSampling(3, seed=1)]))
def test_sums_in_splits(seed, config, size, sampling):
    problem = make_problem(seed, n=24 + seed % 150)
    assert_is_the_references(problem, config, linear=settings_for(problem, size), sampling=sampling)


@settings(max_examples=15)
@given(seeds, configs)
def test_sums_in_poisson_splits(seed, config):
    problem = counts_problem(seed, n=100)
    assert_is_the_references(problem, config, linear=settings_for(problem, 3))


@settings(max_examples=100)
@given(seeds, configs, st.integers(1, 3), st.integers(1, 4))
def test_formulas_in_leaves(seed, config, split_columns, leaf_columns):
    problem = make_problem(seed, task="regression", n=5 + seed % 200)
    linear = settings_for(problem, split_columns, leaf_columns)
    limits = replace(problem.limits, min_samples_leaf=linear.min_samples_leaf)
    assert_is_the_references(replace(problem, limits=limits), config, linear=linear)


@settings(max_examples=4)
@given(seeds, st.sampled_from([(3, 0), (1, 2)]))
def test_nodes_larger_than_the_samples(seed, sizes):
    problem = make_problem(seed, task="regression" if sizes[1] else None, n=2500, subset=False)
    problem = replace(problem, limits=Limits(max_depth=2, min_samples_leaf=12))
    assert_is_the_references(problem, None, linear=settings_for(problem, *sizes))


def test_the_threshold_of_a_large_node_is_the_best_of_all():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80_000, 3))
    y = X @ [1, -0.7, 0.4] + rng.normal(size=len(X))
    problem = Problem([X], np.zeros(3, np.int32), y, "squared_error", 0, Limits(max_depth=1))
    tree = compiled(problem, linear=settings_for(problem, 3))
    values = X[:, tree.sums.feature] @ tree.sums.weight
    left, sizes = (y - y.mean())[values.argsort()].cumsum()[:-1], np.arange(1, len(y))
    assert tree.n_node_samples[1] == sizes[np.argmax(left**2 / sizes / (len(y) - sizes))]


@pytest.mark.parametrize("seed", range(5))
def test_no_split_parts_sums_that_differ_only_by_rounding(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 8, (2000, 2)) / 10
    y = (X.sum(axis=1) + rng.normal(0, 0.1, len(X)) > 0.7).astype(np.int32)
    problem = Problem([X], np.zeros(2, np.int32), y)
    tree = compiled(problem, linear=settings_for(problem, 2))
    assert len(tree.sums.weight)
    assert (tree.stored["value_above"] - tree.stored["value_below"]).min() > 1e-6


@pytest.mark.parametrize("most_leaves", [None, 9])
def test_threads_do_not_change_the_tree(most_leaves):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 4))
    y = abs(X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(size=len(X))
    limits = Limits(max_depth=6, min_samples_leaf=12, max_leaf_nodes=most_leaves)
    problem = Problem([X], np.zeros(4, np.int32), y, "squared_error", 0, limits)
    linear, config = settings_for(problem, 2, 2), KernelConfig(batch_cells=4096)
    assert_same_tree(*(compiled(problem, config, linear=linear, n_threads=n) for n in (1, 3)))
