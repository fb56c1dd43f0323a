"""One tree of depth 10 against YDF's exact one, and LightGBM's and XGBoost's approximate ones."""

import pytest

import fasttree as ft
from benchmarks.tables import SIX_SETS, TWO_CLASS_SETS

DEPTH = 10


def ours(table, n_threads):
    return lambda: ft.DecisionTreeClassifier(max_depth=DEPTH, n_jobs=n_threads).fit(*table)


@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_ydf(race, name, table, n_threads):
    ydf = pytest.importorskip("ydf")
    X, y = table
    columns = {f"x{j}": X[:, j] for j in range(X.shape[1])} | {"y": y.astype("int32")}
    learner = ydf.CartLearner(
        label="y",
        max_depth=DEPTH + 1,  # YDF counts the root
        min_examples=1,
        validation_ratio=0.0,
        sorting_strategy="PRESORT",
        num_threads=n_threads,
    )
    race(
        f"Against YDF, depth {DEPTH}, threads: {n_threads}",
        name,
        ours(table, n_threads),
        lambda: learner.train(columns, verbose=0),
        peer_name="YDF",
        target="25",
    )


@pytest.mark.parametrize("name", TWO_CLASS_SETS)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_lightgbm(race, name, table, n_threads):
    lightgbm = pytest.importorskip("lightgbm")
    settings = {
        "objective": "binary",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "min_data_in_leaf": 1,
        "num_threads": n_threads,
        "verbose": -1,
    }
    race(
        f"Against LightGBM, depth {DEPTH}, threads: {n_threads}",
        name,
        ours(table, n_threads),
        lambda: lightgbm.train(settings, lightgbm.Dataset(*table, params=settings), 1),
        peer_name="LightGBM",
        target="5",
    )


@pytest.mark.parametrize("name", TWO_CLASS_SETS)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_xgboost(race, name, table, n_threads):
    xgboost = pytest.importorskip("xgboost")
    settings = {
        "objective": "binary:logistic",
        "tree_method": "hist",
        "max_depth": DEPTH,
        "nthread": n_threads,
    }
    race(
        f"Against XGBoost, depth {DEPTH}, threads: {n_threads}",
        name,
        ours(table, n_threads),
        lambda: xgboost.train(settings, xgboost.QuantileDMatrix(*table, nthread=n_threads), 1),
        peer_name="XGBoost",
        target="5",
    )
