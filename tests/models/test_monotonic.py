"""Predictions never turn against a constraint, whatever else is done to the tree."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer

import fasttree as ft
from tests.tree.problems import seeds

OPTIONS = st.fixed_dictionaries(
    {
        "prune": st.sampled_from([None, None, "cv", "auto"]),
        "shrinkage": st.sampled_from([None, 0.5, 8, 200]),
        "max_leaf_nodes": st.sampled_from([None, 9]),
        "splitter": st.sampled_from(["best", "random"]),
        "merge_leaves": st.booleans(),
    }
)


def wavy(seed, n=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.integers(12, size=n) * 1.0 for name in ("up", "down", "free")})
    X["kind"] = rng.choice([*"abc"], n)
    y = X.up - X.down + 6 * np.sin(X.up + X.free) + 5 * (X.kind == "a") + rng.normal(0, 3, n)
    return X.mask(rng.random(X.shape) < 0.1), y.to_numpy(), rng.uniform(0.1, 3, n)


@settings(max_examples=30)
@given(seeds, st.sampled_from(["squared_error", "poisson", "gini", "costs"]), OPTIONS)
def test_predictions_never_turn(seed, kind, options):
    X, y, weights = wavy(seed)
    options |= {"monotonic_cst": {"up": 1, "down": -1}}
    if kind in ("squared_error", "poisson"):
        model = ft.DecisionTreeRegressor(criterion=kind, **options).fit(X, y.clip(0), weights)
    else:
        options |= {"costs": {(True, False): 4}} if kind == "costs" else {"criterion": kind}
        model = ft.DecisionTreeClassifier(**options).fit(X, y > 0, weights)
    rows = X.loc[X.index.repeat(12)]
    for name, direction in options["monotonic_cst"].items():
        swept = rows.assign(**{name: np.tile(np.arange(12.0), len(X))})
        answers = [model.predict(swept).astype(float)]
        if hasattr(model, "classes_"):
            answers.append(model.predict_proba(swept)[:, 1])
        assert (direction * np.diff(np.reshape(answers, (-1, 12))) >= 0).all()


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_the_values_are_scikit_learns(name):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(400, 3)).astype(np.float32), rng.uniform(0.5, 2, 400)
    y = X[:, 0] - X[:, 1] + np.sin(3 * X[:, 0]) + X[:, 2] + rng.normal(size=400)
    y = y > 0 if "Classifier" in name else y
    arguments = {"monotonic_cst": [1, -1, 0], "min_samples_leaf": 10}
    ours = getattr(ft, name)(**arguments).fit(X, y, weights)
    theirs = getattr(peer, name)(criterion=ours.criterion, **arguments).fit(X, y, weights)
    assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)])


def test_a_dict_and_a_list_mean_the_same():
    X, y, _ = wavy(0)
    by_name, in_order = (
        ft.DecisionTreeRegressor(monotonic_cst=given).fit(X, y)
        for given in ({"down": -1}, np.array([0.0, -1, 0, 0]))
    )
    assert_array_equal(by_name.predict(X), in_order.predict(X))


@pytest.mark.parametrize(
    ("constraints", "n_classes", "message"),
    [
        ({"kind": 1}, 2, "'kind', whose categories have no order"),
        ({"Up": 1}, 2, "has 'Up', but X has 'up', 'down'"),
        ([1, 0], 2, "X has 4 features"),
        (pd.Series({"down": -1, "up": 1}), 2, "labelled 'down', 'up', but counts by position"),
        ({1, 0, -1}, 2, "must be None or an array-like"),
        ({"up": 1}, 3, "two classes to predict, and y has 3"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(constraints, n_classes, message):
    X, *_ = wavy(0)
    with pytest.raises(ValueError, match=message):
        ft.DecisionTreeClassifier(monotonic_cst=constraints).fit(X, np.arange(120) % n_classes)
