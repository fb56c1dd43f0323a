"""What sums of columns gain in single trees: on the suite, and on tables that chose no constant."""

import time

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from benchmarks.further_sets import FURTHER_SETS, gains_text, read_further
from benchmarks.test_accuracy import N_SEEDS, measure, read

TREES = {"classification": ft.DecisionTreeClassifier, "regression": ft.DecisionTreeRegressor}
SPLITS, LEAVES = {"split_columns": 3}, {"leaf_columns": 3, "max_leaf_nodes": 26}


def by_set(task, tables, n_seeds, **settings):
    """Each table's score, leaves and CPU seconds, as means over the seeds."""

    def run(table, seed):
        start = time.process_time()
        model = TREES[task](prune="auto", random_state=seed, n_jobs=1, **settings)
        result = measure(model, *table, has_probabilities=False)
        return result | {"seconds": time.process_time() - start}

    means = {
        name: pd.DataFrame([run(table, seed) for seed in range(n_seeds)]).mean()
        for name, table in tables.items()
    }
    return pd.DataFrame(means).T


def compared(figure, row, ours, plain):
    """Records the two, and returns the gain in points and the ratios of leaves and time."""
    ratios = ours / plain
    for name in ours.index:
        text = f"{ours.score[name]:.2f} against {plain.score[name]:.2f}"
        figure(
            row,
            name,
            f"{text}; leaves x {ratios.leaves[name]:.2f}; time x {ratios.seconds[name]:.1f}",
        )
    means, sizes = (
        np.exp(np.log(ratios[["leaves", "seconds"]]).mean()),
        np.exp(np.log(ours.leaves).mean()),
    )
    text = f"{gains_text(ours.score, plain.score)}; {sizes:.1f} leaves, x {means.leaves:.2f}"
    figure(row, "all sets", f"{text}; time x {means.seconds:.2f}")
    return (ours.score - plain.score).mean(), *means


def suite_tables(data_dir, task):
    index = pd.read_csv(data_dir / "suite" / "index.csv")
    return {name: read(data_dir / "suite", name) for name in index.name[index.task == task]}


def test_sums_in_splits(data_dir, quick, figure):
    arguments = "classification", suite_tables(data_dir, "classification"), 1 if quick else N_SEEDS
    ours, plain = by_set(*arguments, **SPLITS), by_set(*arguments)
    gain, leaves, seconds = compared(figure, f"The suite, {SPLITS}", ours, plain)
    assert quick or (gain >= 0.4 and leaves <= 0.7 and seconds <= 3)


def test_formulas_in_leaves(data_dir, quick, figure):
    arguments = "regression", suite_tables(data_dir, "regression"), 1 if quick else 5
    ours, plain = by_set(*arguments, **LEAVES), by_set(*arguments, max_leaf_nodes=26)
    compared(figure, f"The suite, {LEAVES}", ours, plain)
    assert ours.score.mean() >= 67.5


@pytest.mark.parametrize(
    ("task", "settings"),
    [("classification", SPLITS), ("regression", SPLITS), ("regression", LEAVES)],
)
def test_further_sets(task, settings, quick, figure):
    """The plain tree has no limit on its leaves."""
    tables = {name: read_further(task, name) for name in FURTHER_SETS[task]}
    arguments = task, tables, 1 if quick else 3
    ours, plain = by_set(*arguments, **settings), by_set(*arguments)
    assert compared(figure, f"Further sets, {task}, {settings}", ours, plain)[0] > 0
