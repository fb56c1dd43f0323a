"""Random forests, each with its library's defaults and the same few trees."""

import numpy as np
import pytest
from sklearn import ensemble

import fasttree as ft
from benchmarks.tables import SIX_SETS

N_TREES = 6
FITTED = {}  # the peers are too slow to fit twice


def fitting(key, forest, table):
    return lambda: FITTED.update({key: forest.fit(*table)})


def ours(name, table, n_jobs=1):
    return fitting(("ours", name), ft.RandomForestClassifier(N_TREES, n_jobs=n_jobs), table)


def scikit_learn(name, table):
    forest = ensemble.RandomForestClassifier(N_TREES, n_jobs=1, random_state=0)
    return fitting(("scikit-learn", name), forest, table)


@pytest.mark.parametrize("name", SIX_SETS)
def test_fit(race, name, table):
    row = f"Fit a forest of {N_TREES} trees, one thread"
    race(row, name, ours(name, table), scikit_learn(name, table), target="10")


@pytest.mark.parametrize("name", SIX_SETS)
def test_two_threads(race, name, table):
    row = f"Fit a forest of {N_TREES} trees, two threads"
    race(row, name, ours(name, table, 2), ours(name, table), peer_name="one thread", target="1.8")


@pytest.mark.parametrize("name", SIX_SETS)
def test_intelex(race, name, table):
    intelex = pytest.importorskip("sklearnex.ensemble")
    X, y = table
    # With missing values it would hand the work to scikit-learn, so it gets them filled.
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X) if np.isnan(X).any() else X
    peer = intelex.RandomForestClassifier(N_TREES, n_jobs=1, random_state=0)
    row = f"Fit a forest of {N_TREES} trees, against scikit-learn-intelex"
    race(row, name, ours(name, table), lambda: peer.fit(filled, y), peer_name="intelex", target="3")
    assert hasattr(peer, "_onedal_estimator"), "the extension fell back to scikit-learn"


@pytest.mark.parametrize("name", SIX_SETS)
def test_ydf(race, name, table):
    ydf = pytest.importorskip("ydf")
    X, y = table
    columns = {f"x{j}": X[:, j] for j in range(X.shape[1])} | {"y": y.astype("int32")}
    learner = ydf.RandomForestLearner(label="y", num_trees=N_TREES, num_threads=1)
    row = f"Fit a forest of {N_TREES} trees, against YDF (whose default depth is 16)"
    race(row, name, ours(name, table), lambda: learner.train(columns, verbose=0), peer_name="YDF")


@pytest.mark.parametrize("name", ["synthetic", "covertype", "friedman"])
def test_shap_values(race, name, table):
    shap = pytest.importorskip("shap")
    rows = np.random.default_rng(0).choice(len(table[0]), 10_000, replace=False)
    X, y = table[0][rows], table[1][rows]
    kind = "RandomForestRegressor" if name == "friedman" else "RandomForestClassifier"
    size = {"max_leaf_nodes": 500, "max_features": "sqrt", "n_jobs": 1, "random_state": 0}
    forest = getattr(ft, kind)(N_TREES, **size).fit(X, y)
    peer = getattr(ensemble, kind)(N_TREES, criterion=forest.criterion, **size).fit(X, y)
    assert {tree.get_n_leaves() for tree in [*forest.estimators_, *peer.estimators_]} == {500}
    explainer = shap.TreeExplainer(peer)
    race(
        f"SHAP values of 200 rows, {N_TREES} trees of 500 leaves",
        name,
        lambda: forest.shap_values(X[:200]),
        lambda: explainer.shap_values(X[:200], check_additivity=False),
        peer_name="shap",
        target="1",
    )
