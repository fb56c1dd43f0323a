"""What a forest's trees use: whole weights, ranks, and the buffers that earlier trees have left."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree import DecisionTreeClassifier
from fasttree.reference import growth as reference
from fasttree.tree import workspace
from fasttree.tree.growth import best_splits, grow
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


def test_buffers_that_return_after_the_last_tree_are_not_kept():
    problem = make_problem(0)
    table = TrainingTable(problem.blocks, problem.n_levels)
    table.n_trees = 2
    problem.grow(grow, table)
    late = table.workspaces.pop()  # as if its thread were still assembling its tree
    problem.grow(grow, table)
    table.keep(late)
    assert not table.workspaces


def test_trees_without_the_rare_levels_are_counted_too():
    rng = np.random.default_rng(0)
    X = np.where(rng.random(600) < 0.5, rng.integers(0, 3, 600), np.arange(600))[:, None]
    model = DecisionTreeClassifier(categorical_features=[0], min_level_rows=5)
    prepared = model.prepare(X, X[:, 0] % 2, None)
    model.fit_rows(prepared)
    assert prepared.table.training.n_trees == 0


def test_ctrl_c_reaches_a_subtree_of_tallies(monkeypatch):
    """Few cells, but 511 sets of levels in each column."""
    X = np.random.default_rng(0).random((10, 3200)).argsort(axis=0)
    problem = Problem([X], np.full(3200, 10, np.int32), np.arange(10, dtype=np.int32), "gini", 10)
    table = TrainingTable(problem.blocks, problem.n_levels)
    table.n_trees = 2
    monkeypatch.setattr(workspace, "checkpoint", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        _ = [problem.grow(grow, table) for _ in range(2)]


@pytest.mark.parametrize(
    ("heavy", "limits", "draws"),
    [
        (2000, Limits(max_depth=1, min_weight_fraction_leaf=0.498), [282, 528, 560]),
        (2**29, Limits(max_depth=1), range(20)),
    ],
)
@pytest.mark.parametrize("small_node_rows", [None, 2])
def test_light_levels_of_equal_mean_keep_their_order(heavy, limits, draws, small_node_rows):
    """In these draws, the rounding of the sums would change it."""
    for seed in draws:
        rng = np.random.default_rng(seed)
        mean, weights = rng.random(), np.r_[heavy, heavy, rng.integers(1, 6, 12)].astype(float)
        target = np.r_[0, 1, np.full(12, mean if heavy == 2000 else 0.5 + mean / 100)]
        blocks, n_levels = [np.arange(14)[:, None]], np.int32([14])
        problem = Problem(blocks, n_levels, target, "squared_error", 0, limits, weights)
        table = TrainingTable(blocks, n_levels, KernelConfig(small_node_rows=small_node_rows))
        assert_same_tree(problem.grow(grow, table), problem.reference_tree())


@pytest.mark.parametrize("small_node_rows", [None, 2])
def test_the_last_of_columns_that_tie_comes_first(small_node_rows):
    """Each sets apart one of three equally large classes, so the sums differ only in order."""
    for size in range(3, 60):
        target = np.arange(3, dtype=np.int32).repeat(size)
        X = np.column_stack([(target == k) & (np.arange(3 * size) % size > 0) for k in range(3)])
        problem = Problem([X], np.zeros(3, np.int32), target, "entropy", 3)
        table = TrainingTable([X], problem.n_levels, KernelConfig(small_node_rows=small_node_rows))
        assert [split.feature for split in problem.grow(best_splits, table)] == [2, 1, 0]


@pytest.mark.parametrize("small_node_rows", [None, 2])
@pytest.mark.parametrize("is_random", [False, True])
def test_a_tree_holds_one_form_of_nan(small_node_rows, is_random):
    X = np.repeat([1, -np.nan], 20)[:, None]
    problem = Problem([X], np.int32([0]), np.int32([0, 1]).repeat(20))
    table = TrainingTable([X], problem.n_levels, KernelConfig(small_node_rows=small_node_rows))
    tree = problem.grow(grow, table, sampling=FeatureSampling(None, is_random))
    assert tree.value_above[0].tobytes() == np.float64(np.nan).tobytes()


@pytest.mark.fuzz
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
