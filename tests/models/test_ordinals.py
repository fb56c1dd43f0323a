"""An ordinal column gives the model that its ranks give as numbers."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import fasttree as ft

ORDER = ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"]


def stones(ranks, size=1.0):
    return pd.DataFrame({"clarity": pd.Categorical.from_codes(ranks, ORDER, True), "size": size})


def problem(n_rows=300):
    """No row is VS2 or IF, one is VVS1, and some have no clarity."""
    rng = np.random.default_rng(0)
    ranks, size = np.append(rng.choice([-1, 0, 1, 2, 4, 5], n_rows - 1), 6), rng.random(n_rows)
    return stones(ranks, size), ranks + 3 * size + rng.normal(size=n_rows) * 2


def as_numbers(X):
    return X.assign(clarity=X["clarity"].cat.codes.replace(-1, np.nan))


MODELS = [
    ft.DecisionTreeRegressor(),
    ft.DecisionTreeRegressor(prune="auto"),
    ft.DecisionTreeRegressor(min_level_rows=50),
    ft.DecisionTreeRegressor(max_leaf_nodes=6, lookahead=2),
    ft.DecisionTreeRegressor(splitter="random", random_state=0),
    ft.RandomForestRegressor(n_estimators=5),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_it_predicts_as_on_the_ranks_also_once_saved(model, tmp_path):
    (X, y), probes = problem(), stones(np.arange(-1, 8).repeat(5), np.tile(np.arange(5) / 4, 9))
    expected = model.fit(as_numbers(X), y).predict(as_numbers(probes))
    ft.save_model(model.fit(X, y), tmp_path / "model.json")
    for each in model, ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert each.columns_[0].levels == tuple(ORDER)
        assert_array_equal(each.predict(probes.astype({"clarity": object})), expected)


def test_a_level_without_rows_goes_with_its_nearer_neighbour():
    model = ft.DecisionTreeRegressor().fit(stones([1, 4, 6, -1]), [1, 4, 6, 9])
    assert model.predict(stones(range(8))).tolist() == [1, 1, 1, 4, 4, 4, 6, 6]


@pytest.mark.parametrize("kind", [ft.DecisionTreeRegressor, ft.RandomForestRegressor])
def test_a_monotonic_limit_holds_over_all_levels(kind):
    X, y = problem()

    def steps(**settings):
        model = kind(**settings).fit(X, y)
        return np.diff(
            [model.predict(stones([rank] * 300, X["size"])) for rank in range(8)], axis=0
        )

    assert steps().min() < 0
    assert (limited := steps(monotonic_cst={"clarity": 1})).min() >= 0 < limited.max()
    with pytest.raises(ValueError, match="'clarity', whose categories have no order"):
        steps(monotonic_cst={"clarity": 1}, categorical_features=["clarity"])


@pytest.mark.parametrize(
    "algorithm",
    [
        ft.DecisionTreeRegressor(prune="auto"),
        LinearRegression(),
        HistGradientBoostingRegressor(max_iter=3),
    ],
    ids=["ours", "one-hot", "categories"],
)
def test_the_harness_gives_every_algorithm_the_ranks(algorithm):
    X, y = problem()
    X["town"] = ["north", "south", "west"] * 100
    ours, expected = (ft.evaluate(algorithm, each, y) for each in (X, as_numbers(X)))
    assert_array_equal(ours.predictions["predicted"], expected.predictions["predicted"])


@pytest.mark.parametrize(
    ("levels", "message"),
    [(["a", "b", "a"], "repeated"), ([], "kind 'ordinal'"), (ORDER[:3], "impossible threshold")],
)
def test_a_saved_order_is_checked(tmp_path, levels, message):
    model, path = ft.DecisionTreeRegressor().fit(stones([1, 4]), [1, 4]), tmp_path / "model.json"
    ft.save_model(model, path)
    state = json.loads(path.read_text())
    state["columns"][0]["levels"], state["profile"] = levels, None
    path.write_text(json.dumps(state))
    with pytest.raises(ValueError, match=message):
        ft.load_model(path)
