"""Awkward tables, cut into awkward partitions, give the tree of the in-memory grower."""

from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from unittest.mock import patch

import dask
import numpy as np
from hypothesis import given, settings

from fasttree.partitioned.loading import ColumnGrouping, load
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks
from fasttree.schema.columns import Column
from fasttree.schema.features import Features
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.training import TrainingTable
from tests.tree.problems import assert_same_tree, make_problem, seeds


class TasksInProcess:
    """Runs each task at once, and lets a result stand for its future: a cluster is slower."""

    def submit(self, function, calls, partitions=None):
        return [function(*arguments) for arguments in calls]

    each = submit

    def divide(self, wholes, n_items):
        return wholes

    def total(self, function, calls, add):
        return reduce(add, self.submit(function, calls))

    def share(self, value):
        return value

    def fetch(self, futures):
        return list(futures)

    def completed(self, futures):
        return enumerate(futures)

    def thread_memory(self):
        return [None]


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
    features = Features(columns, problem.blocks)
    parts = [features.take(rows) for rows in np.split(np.arange(len(features)), cuts)]
    grouping = ColumnGrouping(len(columns), len(parts))
    futures = tasks.submit(grouping.take_apart, [(part, None) for part in parts])
    return PartitionedTable(load(tasks, futures, grouping, features.columns)[0])


def check(problem, rng, tasks, gather_rows):
    if not problem.n_classes and rng.random() < 0.25:
        counts = rng.poisson(problem.target.argsort().argsort() * 4 / len(problem.target))
        problem = replace(problem, criterion="poisson", target=counts.astype(float))
    if problem.weights is not None and problem.n_levels.any():  # see the manual's limit on weights
        weights = problem.weights
        problem = replace(problem, weights=weights.clip(weights.max() * 1e-12) * (weights > 0))
    problem, cuts = arranged(problem, rng)
    low = {"FETCH_ROWS": int(rng.choice([1, 10, 1000])), "MAX_BINS": int(rng.choice([2, 5, 255]))}
    with (
        dask.config.set({"fasttree.gather-rows": gather_rows}),
        patch.multiple("fasttree.partitioned.settings", **low),
    ):
        (tree,) = open_problem(problem, cuts, tasks).grow_many([problem.request])
    assert_same_tree(tree(1), problem.grow(grow, TrainingTable(problem.blocks, problem.n_levels)))


@settings(max_examples=120)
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


def test_trees_that_share_the_passes_equal_those_grown_alone():
    problem = make_problem(1, task="classification", weighted=False, subset=False, n=200)
    in_memory = TrainingTable(problem.blocks, problem.n_levels)
    rng = np.random.default_rng(0)
    problems = [
        replace(problem, rows=rng.integers(0, 200, 150), limits=Limits(max_leaf_nodes=9)),
        replace(problem, rows=np.arange(50, 200), weights=rng.random(200), limits=Limits()),
        replace(problem, weights=problem.target + 1.0, limits=Limits(max_depth=3)),
    ]
    problems.append(replace(problems[0]))  # an equal request shares its tree
    messages = []
    with dask.config.set({"fasttree.gather-rows": 20}):
        table = open_problem(problem, [70], TasksInProcess())
        table.progress = lambda: nullcontext(messages.append)
        trees = table.grow_many(each.request for each in problems)
    assert {message.partition(":")[0] for message in messages} == {"Growing 3 trees"}
    assert messages[1] == "Growing 3 trees: depth 1"
    for tree, each in zip(trees, problems, strict=True):
        assert_same_tree(tree(1), each.grow(grow, in_memory))
