"""Scores and sizes of self-tuned trees on public sets, beside peers' scores on the same folds."""

from functools import cache
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fasttree as ft

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

N_SEEDS = 10
N_SEEDS_OF_STEADY_SCORES = 3  # log loss, AUC and R² hardly vary with the seed


@cache
def read(suite, name):
    X = pd.read_csv(suite / f"{name}.csv", keep_default_na=False, na_values=[""])
    y = X.pop(X.columns[-1]).to_numpy()
    return X, y, np.loadtxt(suite / "folds" / f"{name}.txt")


def measure(model, X, y, folds, has_probabilities=True):
    """The scores of the pooled held-out predictions, and the mean number of leaves."""
    prepared, leaves = model.prepare(X, y), []
    predicted, probabilities = np.empty(len(y)), np.empty((len(y), prepared.target.n_classes))
    for fold in np.unique(folds):
        test = np.flatnonzero(folds == fold)
        leaves.append(model.fit_rows(prepared, np.flatnonzero(folds != fold)).get_n_leaves())
        predicted[test] = model.predict_rows(prepared, test)
        if has_probabilities and not prepared.target.is_regression:
            probabilities[test] = model.predict_proba_rows(prepared, test)
    if prepared.target.is_regression:
        return {"score": 100 * metrics.r2_score(y, predicted), "leaves": np.mean(leaves)}
    result = {
        "score": 100 * np.mean(predicted == prepared.target.values),
        "leaves": np.mean(leaves),
    }
    if not has_probabilities:
        return result
    ranked = probabilities[:, 1] if prepared.target.n_classes == 2 else probabilities
    return result | {
        "log_loss": metrics.log_loss(prepared.target.values, probabilities),
        "auc": 100 * metrics.roc_auc_score(prepared.target.values, ranked, multi_class="ovr"),
    }


def overall(by_set):
    """The mean of each score, and the geometric mean of the sizes."""
    return pd.Series({**by_set.mean(), "leaves": geometric_mean(by_set["leaves"])})


def spelled(result):
    return ", ".join(f"{name} {value:.5g}" for name, value in result.items())


@pytest.fixture
def suite(data_dir, quick, figure):
    """Measures one setting on the sets of a task, and gives its mean over the seeds."""
    folder = data_dir / "suite"
    peers = pd.read_csv(folder / "peers.csv")

    def run(task, n_seeds, without=(), **settings):
        kind, limits = ft.DecisionTreeClassifier, {}
        if task == "regression":
            kind, limits = ft.DecisionTreeRegressor, {"min_samples_leaf": 5}
        names = [
            name for name in peers["name"][peers["task"] == task].unique() if name not in without
        ]
        by_seed = []
        for seed in range(1 if quick else n_seeds):
            model = kind(random_state=seed, **limits, **settings)
            by_seed.append(
                pd.DataFrame([measure(model, *read(folder, name)) for name in names], names)
            )
        row, totals = f"{task}, {settings}", pd.DataFrame(map(overall, by_seed))
        for name, result in (sum(by_seed) / len(by_seed)).iterrows():
            figure(row, name, spelled(result))
        spread = f"{totals['score'].min():.2f} to {totals['score'].max():.2f}"
        figure(row, f"all sets, {len(by_seed)} seeds", f"{spelled(totals.mean())}; scores {spread}")
        return totals.mean()

    return run


def test_auto_accuracy(suite):
    result = suite("classification", N_SEEDS, prune="auto")
    assert result["score"] >= 87.07
    assert result["leaves"] <= 30


def test_auto_probabilities(suite):
    result = suite(
        "classification",
        N_SEEDS_OF_STEADY_SCORES,
        ["letter"],
        prune="auto",
        prune_metric="log_loss",
    )
    assert result["log_loss"] <= 0.37
    assert result["auc"] >= 90


def test_auto_regression(suite):
    assert suite("regression", N_SEEDS_OF_STEADY_SCORES, prune="auto")["score"] >= 65


@pytest.mark.parametrize(("task", "min_score"), [("classification", 87), ("regression", 63)])
def test_other_rules(suite, task, min_score):
    pruned = suite(task, N_SEEDS, prune="cv")
    assert pruned["score"] >= min_score
    assert suite(task, 1, prune="1se")["leaves"] < pruned["leaves"] < suite(task, 1)["leaves"]


def test_peers(data_dir, figure):
    peers = pd.read_csv(data_dir / "suite" / "peers.csv").dropna(subset="leaves")
    assert len(peers)
    for (task, peer), theirs in peers.groupby(["task", "peer"]):
        figure(f"{task}, peers", peer, spelled(overall(theirs[["score", "leaves"]])))


def over_seeds(table, n_seeds, costs=None):
    """Evaluations of the self-tuned tree, each with another seed for the outer and inner folds."""
    return [
        ft.evaluate(
            ft.DecisionTreeClassifier(prune="auto", costs=costs, random_state=seed),
            table.X,
            table.y,
            resampling=ft.KFold(seed=seed),
            metrics=["cost" if costs else "accuracy"],
            costs=costs,
        )
        for seed in range(n_seeds)
    ]


def test_auto_with_rare_levels(data_dir, quick, figure):
    table = ft.read_table(data_dir / "wild" / "titanic_train.csv", target="Survived")
    accuracy = np.mean([each.mean() for each in over_seeds(table, 2 if quick else N_SEEDS)])
    figure("Single tables", "titanic_train as it is", f"accuracy {accuracy:.2%}")
    assert accuracy >= 0.8


def test_auto_with_costs(data_dir, quick, figure):
    table = ft.read_table(data_dir / "suite" / "german_credit.csv")
    results = over_seeds(table, 2 if quick else N_SEEDS, {("bad", "good"): 5})
    cost, n_wins = (
        np.mean([each.mean() for each in results]),
        sum(each.beats_baseline for each in results),
    )
    text = f"cost {cost:.3f} against 0.7; beats it with {n_wins} of {len(results)} seeds"
    figure("Single tables", "german_credit, a missed bad loan costs 5", text)
    assert cost < 0.7


def test_auto_in_time_order(data_dir, figure):
    X = pd.read_parquet(data_dir / "large" / "nycflights.parquet")
    X = X.sort_values(["month", "day"], kind="stable")
    y, dates = X.pop("late"), (100 * X["month"] + X["day"]).to_numpy()
    model, forward = ft.DecisionTreeClassifier(prune="auto"), ft.TimeSplit()
    auc = ft.evaluate(model, X, y, resampling=forward, groups=dates, metrics=["roc_auc"]).mean()
    figure("Single tables", "nycflights in date order", f"ROC AUC {auc:.4f}")
    assert auc >= 0.665
