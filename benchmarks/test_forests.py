"""Random forests, each with its library's defaults, but a third of the columns in regression.

The peers get text as codes, which is the form that they fit fastest.
"""

import numpy as np
import pytest
from sklearn import ensemble

import fasttree as ft
from benchmarks.tables import ORDINARY_SETS, REGRESSION_SETS, SIX_SETS, as_matrix, task_of

N_TREES = 6  # on the large sets, where the peers are slow
ORDINARY = [*ORDINARY_SETS, "text"]
each_set = pytest.mark.parametrize("name", ORDINARY + SIX_SETS)


def settings_for(name, n_large_trees=N_TREES):
    settings = {"n_estimators": 100 if name in ORDINARY else n_large_trees, "n_jobs": 1}
    return settings | ({"max_features": 1 / 3} if task_of(name) == "Regressor" else {})


def row_for(name, rest, n_large_trees=N_TREES):
    work = "100 trees on ordinary" if name in ORDINARY else f"{n_large_trees} trees on large"
    return f"Fit {work} tables, {rest}"


def fitting(library, name, X, y, **changes):
    forest = getattr(library, f"RandomForest{task_of(name)}")(**settings_for(name) | changes)
    return lambda: forest.fit(X, y)


@each_set
def test_fit(race, name, table):
    peer = fitting(ensemble, name, as_matrix(table[0]), table[1], random_state=0)
    race(row_for(name, "one thread"), name, fitting(ft, name, *table), peer, target="4 for each")


def oblique_fitting(name, X, y):
    forest = getattr(ft, f"ObliqueForest{task_of(name)}")(**settings_for(name))
    return lambda: forest.fit(X, y)


@pytest.mark.parametrize("name", ORDINARY + SIX_SETS + REGRESSION_SETS)
def test_oblique_fit(race, name, table):
    """Against scikit-learn's ordinary forest."""
    peer = fitting(ensemble, name, as_matrix(table[0]), table[1], random_state=0)
    row = row_for(name, "oblique, one thread")
    race(row, name, oblique_fitting(name, *table), peer, target="2 for each")


@pytest.mark.parametrize("name", ORDINARY + SIX_SETS + REGRESSION_SETS)
def test_oblique_prediction(race, name, table):
    (X, y), matrix = table, as_matrix(table[0])
    ours, peer = oblique_fitting(name, X, y)(), fitting(ensemble, name, matrix, y, random_state=0)()
    X, matrix = X[:50_000], matrix[:50_000]
    row = "Predict by oblique trees, against an ordinary forest of as many"
    race(row, name, lambda: ours.predict(X), lambda: peer.predict(matrix), target="1")


@pytest.mark.parametrize("name", ORDINARY_SETS + SIX_SETS + REGRESSION_SETS)
def test_two_threads(race, name, table):
    one, two = (fitting(ft, name, *table, **settings_for(name, 20) | {"n_jobs": n}) for n in (1, 2))
    race(row_for(name, "two threads", 20), name, two, one, peer_name="one thread", target="1.8")


@each_set
def test_intelex(race, name, table):
    intelex = pytest.importorskip("sklearnex.ensemble")
    X, fitted = as_matrix(table[0]), {}
    # With missing values it would hand the work to scikit-learn, so it gets them filled.
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X) if np.isnan(X).any() else X
    fit = fitting(intelex, name, filled, table[1], random_state=0)
    row = row_for(name, "against scikit-learn-intelex")
    ours = fitting(ft, name, *table)
    race(row, name, ours, lambda: fitted.update(peer=fit()), peer_name="intelex")
    assert hasattr(fitted["peer"], "_onedal_estimator"), "the extension fell back to scikit-learn"


@each_set
def test_ydf(race, name, table):
    ydf = pytest.importorskip("ydf")
    X, y, is_regression = as_matrix(table[0]), table[1], task_of(name) == "Regressor"
    columns = {f"x{j}": X[:, j] for j in range(X.shape[1])}
    columns["y"] = y.astype("float32" if is_regression else "int32")
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.REGRESSION if is_regression else ydf.Task.CLASSIFICATION,
        num_trees=settings_for(name)["n_estimators"],
        num_threads=1,
    )
    row = row_for(name, "against YDF (whose default depth is 16)")
    ours = fitting(ft, name, *table)
    race(row, name, ours, lambda: learner.train(columns, verbose=0), peer_name="YDF")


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
