"""Accuracy and size of self-tuned trees on public sets, beside peers' scores on the same folds."""

from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

import fasttree as ft

N_SEEDS = 10
TASKS = {
    "classification": (ft.DecisionTreeClassifier, {}, accuracy_score),
    "regression": (ft.DecisionTreeRegressor, {"min_samples_leaf": 5}, r2_score),
}
LEAST_SCORE = {"classification": 87.0, "regression": 63.0}
MOST_LEAVES = {"classification": 30, "regression": np.inf}


def measure(suite, name, task, prune, seed):
    """The pooled score in percent, and the mean number of leaves, over the set's given folds."""
    kind, limits, metric = TASKS[task]
    X = pd.read_csv(suite / f"{name}.csv", keep_default_na=False, na_values=[""])
    y = X.pop(X.columns[-1]).to_numpy()
    folds = np.loadtxt(suite / "folds" / f"{name}.txt")
    predicted, leaves = np.empty(len(y), float if task == "regression" else y.dtype), []
    for fold in np.unique(folds):
        test = folds == fold
        model = kind(prune=prune, random_state=seed, **limits).fit(X[~test], y[~test])
        predicted[test] = model.predict(X[test])
        leaves.append(model.get_n_leaves())
    return 100 * metric(y, predicted), np.mean(leaves)


def overall(results):
    """The mean score and the geometric mean size of a (score, leaves) pair for each set."""
    scores, leaves = np.transpose(results)
    return scores.mean(), geometric_mean(leaves)


def spelled(score, leaves):
    return f"{score:.2f}%, {leaves:.1f} leaves"


@pytest.mark.parametrize("task", TASKS)
def test_accuracy(task, data_dir, quick, figure):
    suite = data_dir / "suite"
    peers = pd.read_csv(suite / "peers.csv").query("task == @task")
    peers = peers.set_index(["peer", "name"])[["score", "leaves"]]
    names = peers.loc["rpart_tuned"].index

    def run(prune, seed=0):
        return [measure(suite, name, task, prune, seed) for name in names]

    results = run("cv")
    for name, result in zip(names, results, strict=True):
        rpart = spelled(*peers.loc["rpart_tuned", name])
        figure(f"Accuracy by set, {task}", name, f"{spelled(*result)}; tuned rpart {rpart}")

    row = f"Accuracy, {task}"
    score, leaves = overall(results)
    figure(row, 'prune="cv"', spelled(score, leaves))
    if not quick:
        others = [overall(run("cv", seed)) for seed in range(1, N_SEEDS)]
        scores, sizes = np.transpose([(score, leaves), *others])
        spread = f"{scores.min():.2f}% to {scores.max():.2f}%"
        figure(row, f"over {N_SEEDS} seeds", f"{spelled(scores.mean(), sizes.mean())}; {spread}")
        figure(row, 'prune="1se"', spelled(*overall(run("1se"))))
        figure(row, "unpruned", spelled(*overall(run(None))))
    for peer, theirs in peers.groupby("peer"):
        figure(row, peer, spelled(*overall(theirs.to_numpy())))

    assert score >= LEAST_SCORE[task]
    assert leaves <= MOST_LEAVES[task]
