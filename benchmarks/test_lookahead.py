"""What `lookahead=1` gains over greedy trees, how near it comes to optimal ones, and its time."""

import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.metrics import accuracy_score, r2_score

import fasttree as ft
from benchmarks.tables import SIX_SETS, synthetic

FIVE_SETS = [name for name in SIX_SETS if name != "kddcup99"]
SIZES = {
    "depth 4": ({"max_depth": 4}, 2.5),
    "depth 6": ({"max_depth": 6}, 3.5),
    "16 leaves": ({"max_leaf_nodes": 16}, 1.5),
}
SOLVER_SECONDS = 60


@cache
def large_set(folder, name, n_train, n_test):
    """The set as it is, in a random order, and as the matrix that scikit-learn needs."""
    if name == "synthetic":
        X, y = synthetic()
        frame = pd.DataFrame(X).assign(target=y)
    else:
        frame = pd.read_parquet(folder / "large" / f"{name}.parquet")
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))[: n_train + n_test]]
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    coded = X.copy()
    for column in X.select_dtypes(exclude="number"):
        codes = pd.Categorical(X[column]).codes
        coded[column] = np.where(codes < 0, np.nan, codes)
    n = min(n_train, len(X) - n_test)
    return (X[:n], y[:n]), (X[-n_test:], y[-n_test:]), (coded[:n].to_numpy(np.float32), y[:n])


def suite_set(folder, name):
    X = pd.read_csv(folder / "suite" / f"{name}.csv", keep_default_na=False, na_values=[""])
    return X.iloc[:, :-1], X.iloc[:, -1].to_numpy()


def fit_seconds(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


@pytest.mark.parametrize("size", SIZES)
def test_large_sets(size, data_dir, quick, figure):
    limit, least_gain = SIZES[size]
    row, results = f"Lookahead, {size}", []
    for name in FIVE_SETS:
        train, test, matrix = large_set(data_dir, name, 10_000 if quick else 100_000, 20_000)
        entropy, gini = (
            100 * ft.DecisionTreeClassifier(criterion=criterion, **limit).fit(*train).score(*test)
            for criterion in ("entropy", "gini")
        )
        model = ft.DecisionTreeClassifier(lookahead=1, n_jobs=1, **limit)
        ours = fit_seconds(model, *train)
        peers = [
            fit_seconds(sklearn.tree.DecisionTreeClassifier(criterion=criterion, **limit), *matrix)
            for criterion in ("entropy", "gini")
        ]
        score = 100 * model.score(*test)
        results.append([score - entropy, score - max(entropy, gini), ours, *peers])
        scores = f"{score:.2f}%; greedy {entropy:.2f}%, with Gini {gini:.2f}%"
        figure(row, name, f"{scores}; {ours:.2f} s, scikit-learn {peers[0]:.2f} s")

    gain, gain_over_better = np.mean(results, axis=0)[:2]
    ours, *peers = np.sum(results, axis=0)[2:]
    figure(row, "mean gain", f"{gain:.2f}; over the better criterion {gain_over_better:.2f}")
    figure(row, "time", f"{ours:.2f} s; scikit-learn {peers[0]:.2f} s, with Gini {peers[1]:.2f} s")
    assert quick or gain >= least_gain


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_suite_at_depth_3(task, data_dir, quick, figure):
    is_classes = task == "classification"
    kind = ft.DecisionTreeClassifier if is_classes else ft.DecisionTreeRegressor
    metric = accuracy_score if is_classes else r2_score
    index = pd.read_csv(data_dir / "suite" / "index.csv").query("task == @task")
    row, results = f"Lookahead, depth 3, {task}", []
    for name in index.name[: 2 if quick else None]:
        X, y = suite_set(data_dir, name)
        folds = np.loadtxt(data_dir / "suite" / "folds" / f"{name}.txt")
        predicted = np.empty((2, len(y)), y.dtype if is_classes else float)
        for fold in np.unique(folds):
            test = folds == fold
            for lookahead in 0, 1:
                model = kind(max_depth=3, lookahead=lookahead).fit(X[~test], y[~test])
                predicted[lookahead, test] = model.predict(X[test])
        results.append([100 * metric(y, each) for each in predicted])
        figure(row, name, "{1:.2f}%; greedy {0:.2f}%".format(*results[-1]))
    greedy, searched = np.mean(results, axis=0)
    figure(row, "mean", f"{searched:.2f}%; greedy {greedy:.2f}%")
    assert quick or not is_classes or searched - greedy >= 1.0


def test_gap_to_the_optimal_tree(data_dir, quick, figure):
    """Takes several minutes, nearly all of them the solver's."""
    pycontree = pytest.importorskip("pycontree")
    index = pd.read_csv(data_dir / "suite" / "index.csv")
    numeric = index.query("task == 'classification' and categorical == 0 and missing == 0")
    if quick:
        numeric = numeric.query("features < 10 and rows < 2000")
    row, results = "Lookahead, training accuracy at depth 3", []
    for name in numeric.name:
        X, y = suite_set(data_dir, name)
        X, y = X.to_numpy(float), pd.factorize(y)[0]
        solver = pycontree.ConTree(max_depth=3, time_limit=SOLVER_SECONDS)
        theirs = fit_seconds(solver, X, y)
        if theirs >= SOLVER_SECONDS:
            figure(row, name, f"not solved in {SOLVER_SECONDS} s")
            continue
        model = ft.DecisionTreeClassifier(max_depth=3, lookahead=1, n_jobs=1)
        ours = fit_seconds(model, X, y)
        greedy, searched, optimal = (
            100 * accuracy_score(y, each.predict(X))
            for each in (ft.DecisionTreeClassifier(max_depth=3).fit(X, y), model, solver)
        )
        results.append([searched - greedy, optimal - greedy, ours, theirs])
        scores = f"{searched:.2f}%; greedy {greedy:.2f}%, optimal {optimal:.2f}%"
        figure(row, name, f"{scores}; {ours:.2f} s, pycontree {theirs:.2f} s")
    closed, gap, ours, theirs = np.sum(results, axis=0)
    figure(row, "all", f"{closed / gap:.0%} of the gap; {ours:.2f} s, pycontree {theirs:.1f} s")
    assert closed / gap >= 0.7
