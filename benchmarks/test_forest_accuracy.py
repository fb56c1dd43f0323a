"""The accuracy of default forests: on public sets beside scikit-learn's, and with many levels."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.metrics import accuracy_score, r2_score

import fasttree as ft
from benchmarks.further_sets import FURTHER_SETS, gains_text, read_further

TASKS = {"classification": ("Classifier", accuracy_score), "regression": ("Regressor", r2_score)}
TOLERANCE = 0.2  # points
RELEASE_SCORES = {"classification": 90.34, "regression": 74.34}  # of e9c69b3, measured so
OBLIQUE_TARGETS = {"classification": 90.6, "regression": 76.4}
# Training rows, the effect of one column's levels, and the best accuracy that e9c69b3 reached on a
# like table, by sets of levels, plain codes or random splits.
MANY_LEVELS = [(1000, 0, 79), (20_000, 0, 79), (20_000, 1.5, 82)]
LEVELS_TOLERANCE = 2  # points


def pooled_score(suite, name, forest, task, n_trees, seed):
    kind = getattr(ft, forest + TASKS[task][0])
    X = pd.read_csv(suite / f"{name}.csv", keep_default_na=False, na_values=[""])
    y = X.pop(X.columns[-1]).to_numpy()
    folds = np.loadtxt(suite / "folds" / f"{name}.txt")
    return score_on_folds(kind(n_trees, random_state=seed), task, X, y, folds)


def score_on_folds(model, task, X, y, folds):
    predicted = np.empty(len(y), float if task == "regression" else y.dtype)
    for fold in np.unique(folds):
        test = folds == fold
        predicted[test] = model.fit(X[~test], y[~test]).predict(X[test])
    return 100 * TASKS[task][1](y, predicted)


def mean_scores(forest, trees, task, data_dir, quick, figure):
    """Ours and scikit-learn's."""
    suite, n_trees, seeds = data_dir / "suite", 10 if quick else 100, range(1 if quick else 2)
    peers = pd.read_csv(suite / "peers.csv").query("task == @task and peer == 'sklearn_forest'")
    scores = np.array(
        [
            [pooled_score(suite, name, forest, task, n_trees, seed) for seed in seeds]
            for name in peers.name
        ]
    )
    row = f"Accuracy of {n_trees} {trees}, {task}, mean of {len(seeds)} seeds"
    for name, own, theirs in zip(peers.name, scores, peers.score, strict=True):
        figure(row, name, f"{own.mean():.2f}%; scikit-learn {theirs:.2f}%")
    figure(row, "mean", f"{scores.mean():.2f}%; scikit-learn {peers.score.mean():.2f}%")
    return scores.mean(), peers.score.mean()


@pytest.mark.parametrize("task", TASKS)
def test_forest_accuracy(task, data_dir, quick, figure):
    ours, theirs = mean_scores("RandomForest", "trees", task, data_dir, quick, figure)
    assert quick or ours >= max(theirs, RELEASE_SCORES[task]) - TOLERANCE


@pytest.mark.parametrize("task", TASKS)
def test_oblique_forest_accuracy(task, data_dir, quick, figure):
    ours, _ = mean_scores("ObliqueForest", "oblique trees", task, data_dir, quick, figure)
    assert quick or ours >= OBLIQUE_TARGETS[task]


@pytest.mark.parametrize("task", TASKS)
def test_oblique_forest_on_further_sets(task, quick, figure):
    """These tables chose no constant. scikit-learn gets text as one-hot columns."""
    ending, scores = TASKS[task][0], {}
    drawn = {"max_features": 1 / 3} if task == "regression" else {}
    for name in FURTHER_SETS[task]:
        X, y, folds = read_further(task, name)
        for seed in range(1 if quick else 2):
            ours = getattr(ft, f"ObliqueForest{ending}")(random_state=seed)
            theirs = getattr(ensemble, f"RandomForest{ending}")(random_state=seed, **drawn)
            scores[name, seed] = [
                score_on_folds(model, task, table, y, folds)
                for model, table in ((ours, X), (theirs, pd.get_dummies(X).to_numpy(float)))
            ]
    means, row = (
        pd.DataFrame(scores).T.groupby(level=0).mean(),
        f"Oblique forest, further sets, {task}",
    )
    for name, (own, peer) in means.iterrows():
        figure(row, name, f"{own:.2f}%; scikit-learn {peer:.2f}%")
    figure(row, "all sets", gains_text(means[0], means[1]))
    assert means[0].mean() > means[1].mean()


def many_levels_scores(n_rows, effect, seed):
    """Two numbers that matter, and three columns of 300 levels; the first has this effect."""
    rng, size = np.random.default_rng(seed), n_rows + 10_000
    numbers, codes = rng.normal(size=(2, size)), rng.integers(0, 300, (3, size))
    y = numbers.sum(axis=0) + effect * rng.normal(size=300)[codes[0]] + rng.normal(size=size) > 0
    X, as_levels = np.vstack([numbers, codes]).T, {"categorical_features": [2, 3, 4]}
    ways = {"default": as_levels, "codes": {}, "random": as_levels | {"splitter": "random"}}
    scores = {}
    for name, arguments in ways.items():
        forest = ft.RandomForestClassifier(50, random_state=seed, **arguments)
        scores[name] = 100 * forest.fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:])
    return scores


@pytest.mark.parametrize(("n_rows", "effect", "best_of_release"), MANY_LEVELS)
def test_many_levels(n_rows, effect, best_of_release, quick, figure):
    seeds = range(1 if quick else 5)
    means = pd.DataFrame([many_levels_scores(n_rows, effect, seed) for seed in seeds]).mean()
    figure(
        f"Accuracy of 50 trees with 300 levels, mean of {len(seeds)} seeds",
        f"{n_rows:,} rows; {'one column matters' if effect else 'noise'}",
        "; ".join(f"{name} {score:.1f}%" for name, score in means.items()),
    )
    assert quick or means["default"] >= max(best_of_release, *means) - LEVELS_TOLERANCE
