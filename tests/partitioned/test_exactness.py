"""Awkward tables, cut into awkward partitions, give the tree of the in-memory grower."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import dask
import numpy as np
import pytest
from hypothesis import given, settings

from fasttree.partitioned import rows
from fasttree.partitioned.tasks import Tasks
from fasttree.schema.columns import Column
from fasttree.schema.features import Features
from fasttree.tree.growth import grow
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.training import TrainingTable
from tests.partitioned.in_process import TasksInProcess, opened
from tests.tree.problems import Problem, assert_same_tree, make_problem, seeds


def arranged(problem, rng):
    """The rows as they are, or sorted by the target or by a column; and where to cut them."""
    n_rows = len(problem.target)
    key = [np.arange(n_rows), problem.target, problem.blocks[0][:, 0]][rng.integers(3)]
    order = np.argsort(key, kind="stable")
    problem = replace(
        problem,
        blocks=[block[order] for block in problem.blocks],
        target=problem.target[order],
        weights=None if problem.weights is None else problem.weights[order],
        rows=None if problem.rows is None else np.argsort(order)[problem.rows],
    )
    if problem.n_classes in (2, 3) and rng.random() < 0.3:
        return problem, np.bincount(problem.target).cumsum()  # sorted by target: one class in each
    return problem, np.sort(rng.integers(0, n_rows + 1, rng.integers(0, 5)))


def open_problem(problem, cuts, tasks):
    columns = [
        Column(index, "categorical", tuple(range(count))) if count else Column(index)
        for index, count in enumerate(problem.n_levels.tolist())
    ]
    return opened(Features(columns, problem.blocks), cuts, tasks)[0]


def drawn_extras(problem, rng):
    """What a forest's trees and monotonic constraints add to a request."""
    extras, n_columns = {}, len(problem.n_levels)
    if rng.random() < 0.5:
        n_drawn, is_random = int(rng.integers(1, n_columns + 1)), rng.random() < 0.4
        seed = int(rng.integers(2**63))
        extras["sampling"] = FeatureSampling(n_drawn, is_random, seed, not is_random)
    if problem.n_classes <= 2 and rng.random() < 0.3:
        directions = rng.integers(-1, 2, n_columns) * (problem.n_levels == 0)
        extras["monotonic_cst"] = directions.astype(np.int8)
    return extras


def check(problem, rng, tasks, gather_rows):
    if not problem.n_classes and rng.random() < 0.25:
        counts = rng.poisson(problem.target.argsort().argsort() * 4 / len(problem.target))
        problem = replace(problem, criterion="poisson", target=counts.astype(float))
    if problem.weights is not None and problem.n_levels.any():  # see the manual's limit on weights
        weights = problem.weights
        problem = replace(problem, weights=weights.clip(weights.max() * 1e-12) * (weights > 0))
    problem, cuts = arranged(problem, rng)
    request = problem.request()._replace(**drawn_extras(problem, rng))
    low = {
        "FETCH_ROWS": int(rng.choice([1, 10, 1000])),
        "MAX_BINS": int(rng.choice([2, 5, 255])),
        "ROUND_NODES": int(rng.choice([1, 2048])),
        "KEPT_SUMS": int(rng.choice([0, 2**23, 2**23])),
    }
    with (
        dask.config.set({"fasttree.gather-rows": gather_rows}),
        patch.multiple("fasttree.partitioned.settings", **low),
    ):
        tree = open_problem(problem, cuts, tasks).grow_many([lambda: request])[0](1)
    assert_same_tree(tree, grow(TrainingTable(problem.blocks, problem.n_levels), request))


@settings(max_examples=250)
@given(seeds)
def test_any_partitions_give_the_same_tree(seed):
    rng = np.random.default_rng(seed)
    check(make_problem(seed), rng, TasksInProcess(), int(rng.choice([1, 8, 30])))


def test_any_partitions_give_the_same_tree_on_a_cluster(client):
    @settings(max_examples=5)
    @given(seeds)
    def holds(seed):
        problem = make_problem(seed, n=120)
        check(problem, np.random.default_rng(seed), Tasks(client), gather_rows=70)

    holds()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@settings(max_examples=25)
@given(seed=seeds)
def test_near_ties_under_a_limit_on_the_leaves(criterion, seed):
    """Blocks of rows repeat one pattern, so their splits gain the same, or all but the same."""
    rng = np.random.default_rng(seed)
    n_blocks, size = int(rng.integers(2, 7)), int(rng.integers(4, 30))
    block, x = np.arange(n_blocks).repeat(size), np.tile(np.arange(size), n_blocks)
    target = np.tile(rng.poisson(2, size), n_blocks)
    n_classes = 2 * n_blocks if criterion in ("gini", "entropy") else 0
    if n_classes:
        target = 2 * block + target % 2
    elif criterion == "poisson":  # a block that is twice as large gains twice as much
        target = (target + rng.choice([0, 1e3, 1e5])) * 2.0 ** (block // 2)
    else:
        target = target * rng.choice([1e-4, 0.1, 1]) + 100.0 * block
    weights = rng.choice([0.1, 1]) * (1 + rng.choice([0, 1e-9, 1e-7, 1e-5]) * block)
    limits = Limits(max_leaf_nodes=int(rng.integers(3, 4 * n_blocks)))
    problem = Problem(
        [np.column_stack([block, x])], np.zeros(2, np.int32), target, criterion, n_classes, limits
    )
    problem = replace(problem, weights=weights if rng.random() < 0.7 else None)
    with dask.config.set({"fasttree.gather-rows": int(rng.choice([1, size, 2 * size]))}):
        table = open_problem(problem, np.sort(rng.integers(0, len(x), 3)), TasksInProcess())
        tree = table.grow_many([problem.request])[0](1)
    assert_same_tree(tree, problem.grow(grow, TrainingTable(problem.blocks, problem.n_levels)))


def test_trees_that_share_the_passes_equal_those_grown_alone():
    problem = make_problem(1, task="classification", weighted=False, subset=False, n=200)
    in_memory = TrainingTable(problem.blocks, problem.n_levels)
    rng = np.random.default_rng(0)
    problems = [
        replace(problem, rows=rng.integers(0, 200, 150), limits=Limits(max_leaf_nodes=9)),
        replace(problem, rows=np.arange(50, 200), weights=rng.random(200), limits=Limits()),
        replace(problem, weights=problem.target + 1.0, limits=Limits(max_depth=3)),
    ]
    messages = []
    with dask.config.set({"fasttree.gather-rows": 20}):
        table = open_problem(problem, [70], TasksInProcess())
        table.progress = lambda: nullcontext(messages.append)
        trees = [tree(1) for tree in table.grow_many(each.request for each in problems)]
    assert {message.partition(":")[0] for message in messages} == {"Growing 3 trees"}
    assert messages[1] == "Growing 3 trees: depth 1"
    for tree, each in zip(trees, problems, strict=True):
        assert_same_tree(tree, each.grow(grow, in_memory))


def test_a_round_counts_only_the_smaller_childs_rows():
    rng, counted, count = np.random.default_rng(0), [], rows.count
    X = rng.random((4000, 3))
    target = (X.sum(axis=1) + rng.random(4000) > 2.3).astype(int)
    problem = Problem([X], np.zeros(3, np.int32), target, limits=Limits(max_depth=3))

    def noting(asked, state, *cells):
        bounds = state.trees[0].arrays()[1]
        counted.append(int(np.diff(bounds[asked[0].numbers]).sum()))
        return count(asked, state, *cells)

    with dask.config.set({"fasttree.gather-rows": 1}), patch.object(rows, "count", noting):
        tree = open_problem(problem, [], TasksInProcess()).grow_many([problem.request])[0](1)
    sizes, splits = tree.n_node_samples, tree.split_nodes
    smaller = np.minimum(sizes[splits + 1], sizes[tree.children_right[splits]])
    assert counted == [4000, *np.bincount(tree.depths[splits], smaller)[:2]]


def test_trees_that_the_driver_has_no_room_for_are_refused():
    problem = make_problem(1, limited=False, subset=False, n=200)
    with (
        dask.config.set({"fasttree.driver-memory": "1GB"}),
        patch("fasttree.partitioned.room.NODE_BYTES", 1e9),
        pytest.raises(ValueError, match=r"the trees have reached \d+ nodes.*or set max_depth"),
    ):
        open_problem(problem, [70], TasksInProcess()).grow_many([problem.request])[0](1)
