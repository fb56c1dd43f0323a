"""Drawn columns, random thresholds, monotonic limits and given splits, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree.reference import growth as reference
from fasttree.tree.growth import best_splits, grow
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.splits import GivenSplit
from fasttree.tree.training import KernelConfig, TrainingTable
from tests.tree.problems import assert_same_tree, make_problem, seeds
from tests.tree.test_exactness import configs


def assert_agree(problem, config, n_threads=1, **request):
    table = TrainingTable(problem.blocks, problem.n_levels, config)
    tree = problem.grow(grow, table, n_threads=n_threads, **request)
    assert_same_tree(tree, problem.grow(reference.grow, problem, **request))


def widened(problem, seed, n_columns):
    rng = np.random.default_rng(seed)
    n_rows = len(problem.target)
    extra = rng.integers(0, 4, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.3)
    return replace(
        problem, blocks=[*problem.blocks, extra], n_levels=np.pad(problem.n_levels, (0, n_columns))
    )


@settings(max_examples=120)
@given(seeds, configs, st.integers(1, 5), st.booleans(), st.sampled_from([0, 0, 3, 20]))
def test_each_split_is_the_best_of_the_drawn_columns(seed, config, max_features, is_random, extra):
    problem = widened(make_problem(seed), seed, extra) if extra else make_problem(seed)
    sampling = FeatureSampling(max_features, is_random, seed << 31)
    assert_agree(problem, config, 1 + seed % 2, sampling=sampling)


@settings(max_examples=60)
@given(seeds, configs, st.sampled_from([None, 1, 3]), st.sampled_from([5, 12, 40, 300]))
def test_levels_that_differ_by_chance_get_a_drawn_split(seed, config, max_features, n_levels):
    problem, rng = make_problem(seed), np.random.default_rng(seed)
    n_rows = len(problem.target)
    codes = rng.integers(-1, n_levels, (n_rows, 2))
    telling = problem.target.argsort().argsort() * n_levels // n_rows
    codes[:, 1] = np.where(rng.random(n_rows) < 0.7, telling, codes[:, 1])
    levels = np.append(problem.n_levels, [n_levels] * 2).astype(np.int32)
    problem = replace(problem, blocks=[*problem.blocks, codes], n_levels=levels)
    sampling = FeatureSampling(max_features, seed=seed, tests_levels=True)
    assert_agree(problem, config, 1 + seed % 2, sampling=sampling)


@settings(max_examples=100)
@given(seeds, configs, st.booleans())
def test_monotonic_limits_restrict_the_splits(seed, config, is_sampled):
    problem = make_problem(seed)
    if problem.n_classes:
        problem = replace(problem, target=problem.target * 2 // problem.n_classes, n_classes=2)
    directions = np.random.default_rng(seed).integers(-1, 2, len(problem.n_levels), np.int8)
    assert_agree(
        problem,
        config,
        monotonic_cst=directions * (problem.n_levels == 0),
        sampling=FeatureSampling(2, seed % 3 == 0, seed) if is_sampled else None,
    )


def as_given(tree, node=0):
    if not tree.is_split[node]:
        return None
    return GivenSplit(
        tree.feature[node],
        tree.threshold[node],
        tree.missing_go_to_left[node],
        tree.seen_levels(node)[0] if tree.is_categorical[node] else None,
        left=as_given(tree, node + 1),
        right=as_given(tree, tree.children_right[node]),
    )


@settings(max_examples=40)
@given(seeds, configs)
def test_given_splits_get_the_statistics_of_their_rows(seed, config):
    problem = make_problem(seed, limited=False, subset=False, weighted=False, n=80)
    other = replace(problem, limits=Limits(max_depth=5), rows=np.arange(40)).reference_tree()
    if other.n_leaves > 1:
        assert_agree(problem, config, given=as_given(other))


def test_a_given_split_that_divides_nothing_is_passed_over():
    problem = make_problem(3, categories=False, missing=False, n=50, limited=False, subset=False)
    inner = as_given(replace(problem, limits=Limits(max_depth=1)).reference_tree())
    assert_agree(problem, KernelConfig(), given=GivenSplit(0, np.inf, True, left=inner))


@pytest.mark.parametrize("feature", [-1, 99])
def test_a_given_column_must_exist(feature):
    problem = make_problem(3, categories=False, n=50)
    with pytest.raises(ValueError, match="no column"):
        problem.grow(
            grow, TrainingTable(problem.blocks, problem.n_levels), given=GivenSplit(feature, 0)
        )


@settings(max_examples=40)
@given(seeds, configs)
def test_each_columns_best_split_is_the_stump_of_that_column(seed, config):
    problem = replace(make_problem(seed, limited=False), limits=Limits(max_depth=1))
    found = problem.grow(best_splits, TrainingTable(problem.blocks, problem.n_levels, config))
    assert [split.gain for split in found] == sorted((split.gain for split in found), reverse=True)
    by_column = {split.feature: split for split in found}
    for j, cells in enumerate(column for block in problem.blocks for column in block.T):
        alone = replace(problem, blocks=[cells[:, None]], n_levels=problem.n_levels[j : j + 1])
        stump = as_given(alone.reference_tree())
        assert (stump is None) == (j not in by_column)
        if stump and stump.left_levels is None:
            assert by_column[j].threshold == stump.threshold
        elif stump:
            assert list(by_column[j].left_levels) == list(stump.left_levels)


@settings(max_examples=25)
@given(seeds, configs, st.integers(2, 150))
def test_the_best_splits_are_kept_whatever_the_threads_grow(seed, config, max_leaf_nodes):
    problem = make_problem(seed, limited=False, n=400)
    assert_agree(replace(problem, limits=Limits(max_leaf_nodes=max_leaf_nodes)), config, 2)
