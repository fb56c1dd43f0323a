"""What a forest's trees use: whole weights, ranks, and the buffers that earlier trees have left."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree.reference import growth as reference
from fasttree.tree.growth import grow
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.training import SIMD_LEVELS, KernelConfig, TrainingTable
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds
from tests.tree.test_exactness import configs

default_sizes = st.builds(KernelConfig, simd=st.sampled_from(SIMD_LEVELS))
ranked_or_not = st.builds(replace, configs | default_sizes, ranking_cost=st.sampled_from([0, 12]))


def with_whole_weights(problem, rng):
    """Some weigh so much that only the smallest nodes' sums can be packed, or none."""
    counts = rng.poisson(1, len(problem.target)) * rng.choice([1, 1, 1, 17, 300, 5e6])
    counts[0 if problem.rows is None else problem.rows[0]] += 1
    return replace(problem, weights=counts.astype(float))


def drawn_sampling(rng):
    is_random, seed = rng.random() < 0.3, int(rng.integers(2**63))
    max_features = [None, 1, 2, 3][rng.integers(is_random, 4)]
    return FeatureSampling(max_features, is_random, seed, tests_levels=rng.random() < 0.6)


@settings(max_examples=250)
@given(seeds, ranked_or_not)
def test_whole_weights_give_the_references_tree(seed, config):
    rng = np.random.default_rng(seed)
    problem, sampling = with_whole_weights(make_problem(seed), rng), drawn_sampling(rng)
    table = TrainingTable(problem.blocks, problem.n_levels, config)
    assert_same_tree(
        problem.grow(grow, table, sampling=sampling),
        problem.grow(reference.grow, problem, sampling=sampling),
    )


@settings(max_examples=40)
@given(seeds, ranked_or_not)
def test_a_tree_does_not_depend_on_those_before_it(seed, config):
    rng, first = np.random.default_rng(seed), make_problem(seed)
    table = TrainingTable(first.blocks, first.n_levels, config)
    table.n_trees, sampling = 100, drawn_sampling(rng)
    for turn in range(8):
        problem = make_problem(seed + turn // 4, n=len(first.target))
        problem = replace(problem, blocks=first.blocks, n_levels=first.n_levels)
        problem = with_whole_weights(problem, rng) if turn % 4 else problem
        own = {"sampling": sampling._replace(seed=turn), "n_threads": 1 + seed % 2}
        alone = TrainingTable(first.blocks, first.n_levels, config)
        assert_same_tree(problem.grow(grow, table, **own), problem.grow(grow, alone, **own))
        assert len(table.workspaces) == 1


def test_the_last_tree_frees_the_buffers():
    problem = make_problem(0)
    table = TrainingTable(problem.blocks, problem.n_levels)
    table.n_trees = 2
    problem.grow(grow, table)
    assert table.workspaces
    problem.grow(grow, table)
    assert not table.workspaces


@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("n_classes", [0, 3])
def test_ranks_of_every_width_give_the_tree_that_values_give(simd, n_classes):
    rng, n = np.random.default_rng(n_classes), 90_000
    distinct = rng.normal(size=n)
    columns = [
        distinct,
        np.where(rng.random(n) < 0.9, rng.normal(size=n), rng.choice([np.nan, 0.0, -0.0], n)),
        rng.normal(size=n).round(3),
        np.where(rng.random(n) < 0.9, rng.integers(-3000, 3000, n), np.nan),
        rng.integers(0, 10**6, n),
        rng.integers(0, 5, n) / 4,
        rng.integers(-1, 300, n),
    ]
    X = np.column_stack(columns)
    X[0, 3] = 7
    signal = distinct + np.nan_to_num(X[:, 1]) + rng.normal(size=n)
    target = (signal % 3).astype(np.int32) if n_classes else signal
    criterion, rows = "gini" if n_classes else "squared_error", np.arange(0, n, 9)
    problem = Problem([X], np.int32([0] * 6 + [300]), target, criterion, n_classes, Limits())
    for max_features in 1, 4:
        trees = [
            replace(problem, rows=rows).grow(
                grow,
                TrainingTable(problem.blocks, problem.n_levels, KernelConfig(**own, simd=simd)),
                sampling=FeatureSampling(max_features),
            )
            for own in ({"ranking_cost": 0, "small_node_rows": 3000}, {})
        ]
        assert_same_tree(*trees)
