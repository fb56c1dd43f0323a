"""How often drift is declared where there is none, whether real changes are named, and its cost."""

import time

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from benchmarks.tables import ORDINARY_SETS, SIX_SETS, task_of
from benchmarks.test_accuracy import read
from fasttree.models.protocol import FitContext


def halves(data_dir, n_seeds):
    """A stump fitted on a random half of each set of the suite, and the other half."""
    index = pd.read_csv(data_dir / "suite" / "index.csv")
    for name, task in zip(index.name, index.task, strict=True):
        X, y, _ = read(data_dir / "suite", name)
        kind = ft.DecisionTreeRegressor if task == "regression" else ft.DecisionTreeClassifier
        for seed in range(n_seeds):
            old, new = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
            yield name, kind(max_depth=1).fit(X.iloc[old], y[old]), X.iloc[new]


def test_false_alarms(data_dir, quick, figure):
    runs = halves(data_dir, 5 if quick else 100)
    alarms = pd.DataFrame([(name, bool(ft.drift(model, X).drifted)) for name, model, X in runs])
    rates = alarms.groupby(0)[1].mean()
    text = (
        f"{rates.mean():.2%} of {len(alarms):,} runs; worst {rates.max():.0%} on {rates.idxmax()}"
    )
    figure("Drift on random halves of the suite", "declared", text)
    assert quick or rates.max() <= 0.05


CHANGES = {
    "times 12": lambda cells: cells * 12 if cells.dtype.kind in "if" else None,
    "divided by 2.54": lambda cells: cells / 2.54 if cells.dtype.kind in "if" else None,
    "emptied": lambda cells: cells.mask(cells.notna()),
    "recoded": lambda cells: None if cells.dtype.kind in "ifb" else "new " + cells,
}


@pytest.mark.parametrize("change", CHANGES)
def test_changes_are_named_first(data_dir, figure, change):
    """Each column in turn, but for those in which under a twentieth of the cells would change."""
    is_first = {}
    for name, model, X in halves(data_dir, 1):
        for column, cells in X.items():
            changed = CHANGES[change](cells)
            if changed is not None and (cells.notna() & (changed != cells)).mean() >= 0.05:
                found = ft.drift(model, X.assign(**{column: changed})).drifted
                is_first[f"{name}.{column}"] = found[:1] == [column]
    missed = [name for name, is_named in is_first.items() if not is_named]
    text = f"{len(is_first) - len(missed)} of {len(is_first)} columns; missed: {', '.join(missed)}"
    figure("Drift names the changed column first", change, text)
    assert len(missed) <= 0.05 * len(is_first)


@pytest.mark.parametrize("name", [*ORDINARY_SETS, *SIX_SETS])
def test_the_profiles_share_of_a_fit(name, table, times):
    model = getattr(ft, f"DecisionTree{task_of(name)}")(max_depth=10, n_jobs=1)
    best = {True: np.inf, False: np.inf}
    for profiles in [True, False] * (5 if name in SIX_SETS else 50):
        start = time.perf_counter()
        model.fit_rows(model.prepare(*table), None, FitContext(profiles=profiles))
        best[profiles] = min(best[profiles], time.perf_counter() - start)
    times("Fit of depth 10", name, best[True], best[False], peer_name="without a profile")
    assert model.get_depth() <= 10
