"""The accuracy of default forests on public sets, beside scikit-learn's on the same folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

import fasttree as ft

TASKS = {
    "classification": (ft.RandomForestClassifier, accuracy_score),
    "regression": (ft.RandomForestRegressor, r2_score),
}
TOLERANCE = 0.2  # points


def pooled_score(suite, name, task, n_trees, seed):
    kind, metric = TASKS[task]
    X = pd.read_csv(suite / f"{name}.csv", keep_default_na=False, na_values=[""])
    y = X.pop(X.columns[-1]).to_numpy()
    folds = np.loadtxt(suite / "folds" / f"{name}.txt")
    predicted = np.empty(len(y), float if task == "regression" else y.dtype)
    for fold in np.unique(folds):
        test = folds == fold
        predicted[test] = kind(n_trees, random_state=seed).fit(X[~test], y[~test]).predict(X[test])
    return 100 * metric(y, predicted)


@pytest.mark.parametrize("task", TASKS)
def test_forest_accuracy(task, data_dir, quick, figure):
    suite, n_trees, seeds = data_dir / "suite", 10 if quick else 100, range(1 if quick else 2)
    peers = pd.read_csv(suite / "peers.csv").query("task == @task and peer == 'sklearn_forest'")
    scores = np.array(
        [[pooled_score(suite, name, task, n_trees, seed) for seed in seeds] for name in peers.name]
    )
    row = f"Accuracy of {n_trees} trees, {task}, mean of {len(seeds)} seeds"
    for name, own, theirs in zip(peers.name, scores, peers.score, strict=True):
        figure(row, name, f"{own.mean():.2f}%; scikit-learn {theirs:.2f}%")
    figure(row, "mean", f"{scores.mean():.2f}%; scikit-learn {peers.score.mean():.2f}%")
    assert quick or scores.mean() >= peers.score.mean() - TOLERANCE
