"""Shrinkage, costs and class weights, each against its definition."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.models import node_values
from fasttree.schema.costs import Costs


def noisy(n_classes, n=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    y = X[:, 0] + rng.normal(size=n)
    classes = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1])
    return X, classes if n_classes else y, rng.uniform(0.5, 2, n)


def shrunk_by_definition(tree, strength):
    raw, shrunk = tree.value[:, 0], tree.value[:, 0].copy()
    for node, parent in list(enumerate(tree.parents))[1:]:
        divisor = 1 + strength / tree.weighted_n_node_samples[parent]
        shrunk[node] = shrunk[parent] + (raw[node] - raw[parent]) / divisor
    return shrunk


def test_a_regressor_shrinks_by_the_definition():
    X, y, weights = noisy(0)
    model = ft.DecisionTreeRegressor(shrinkage=12).fit(X, y, weights)
    assert_allclose(model.predict(X), shrunk_by_definition(model.tree_, 12)[model.apply(X), 0])


@pytest.mark.parametrize("dense_cells", [7, 1 << 20])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_a_classifier_shrinks_by_the_definition(n_classes, dense_cells, monkeypatch):
    monkeypatch.setattr(node_values, "_DENSE_CELLS", dense_cells)
    X, y, weights = noisy(n_classes)
    model = ft.DecisionTreeClassifier(shrinkage=12.5).fit(X, y, weights)
    expected = shrunk_by_definition(model.tree_, 12.5)
    for rows in X, X[:30], X[:1]:
        assert_allclose(model.predict_proba(rows), expected[model.apply(rows)])
    assert_array_equal(model.node_values_.predictions, expected.argmax(axis=1))
    assert_allclose(model.node_values_.probabilities(3), expected[3])


def test_cross_validation_shrinks_a_noisy_tree_and_not_an_exact_one():
    X, y, _ = noisy(0)
    model = ft.DecisionTreeRegressor(shrinkage="cv").fit(X, y)
    assert (model.get_n_leaves(), model.pruning_curve_) == (len(y), None)
    assert model.settings_.shrinkage >= 10
    assert model.fit(np.sign(X), np.sign(X).sum(axis=1)).settings_.shrinkage == 0


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_under_costs_nodes_hold_true_shares_and_predict_the_cheapest_class(criterion, is_weighted):
    X, y, weights = noisy(3)
    weights = weights if is_weighted else None
    costs = {(0, 1): 7, (0, 2): 3.5, (2, 1): 0, (2, 2): 0.25}
    model = ft.DecisionTreeClassifier(costs=costs, max_depth=3, criterion=criterion)
    tree = model.fit(X, y, weights).tree_
    totals = model.decision_path(X).T @ (np.eye(3)[y].T * (1 if weights is None else weights)).T
    shares = totals / totals.sum(axis=1, keepdims=True)
    assert_allclose(tree.weighted_n_node_samples, totals.sum(axis=1))
    assert_allclose(model.predict_proba(X), shares[model.apply(X)])
    root = ft.DecisionTreeClassifier(criterion=criterion, max_depth=1).fit(X, y, weights).tree_
    assert tree.impurity[0] == pytest.approx(root.impurity[0])
    matrix = np.array([[0, 7, 3.5], [1, 0, 1], [1, 0, 0.25]])
    assert_array_equal(model.predict(X), (model.predict_proba(X) @ matrix).argmin(axis=1))
    pairs = np.indices((3, 3)).reshape(2, -1)
    assert_array_equal(Costs.from_labels(costs, model.classes_).of(*pairs), matrix.ravel())


@pytest.mark.parametrize("size", [{"max_depth": 1}, {"prune": "cv"}, {"prune": "auto"}], ids=str)
def test_costs_find_the_split_that_matters_for_them(size):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 1))
    y = np.where(
        rng.random(3000) < np.interp(X[:, 0], [0.3, 0.31, 0.8, 0.81], [0, 0.2, 0.2, 0.9]),
        "bad",
        "ok",
    )
    model = ft.DecisionTreeClassifier(costs={("bad", "ok"): 20}, **size).fit(X, y)
    assert model.predict([[0.1], [0.5], [0.9]]).tolist() == ["ok", "bad", "bad"]
    assert model.tree_.threshold[0] == pytest.approx(0.31, abs=0.03)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_the_costs_changes_nothing(unit):
    X, y, _ = noisy(2)
    usual, other = (
        ft.DecisionTreeClassifier(prune="auto", costs={(1, 0): 4 * u, (0, 1): u}).fit(X, y)
        for u in (1, unit)
    )
    assert usual.get_n_leaves() > 1
    assert_allclose(other.predict_proba(X), usual.predict_proba(X))
    assert_array_equal(other.predict(X), usual.predict(X))


def test_merging_leaves_follows_costs_and_shrinkage():
    X, y, _ = noisy(2)
    settings = {"costs": {(1, 0): 3}, "shrinkage": 20, "max_depth": 5}
    plain, merged = (
        ft.DecisionTreeClassifier(merge_leaves=merge, **settings).fit(X, y)
        for merge in (False, True)
    )
    assert merged.get_n_leaves() < plain.get_n_leaves()
    assert_array_equal(merged.predict(X), plain.predict(X))


def test_a_class_whose_mistakes_are_free_keeps_its_share():
    model = ft.DecisionTreeClassifier(costs={(0, 1): 0}).fit([[0]] * 4, [0, 0, 0, 1])
    assert (model.predict_proba([[0]]).tolist(), model.predict([[0]])) == ([[0.75, 0.25]], 1)


@pytest.mark.parametrize("cost", [-1, np.nan, np.inf, "5", None, True])
def test_a_cost_that_is_no_amount_is_named(cost):
    with pytest.raises(ValueError, match="cost of predicting 'b' for 'a' must be"):
        ft.DecisionTreeClassifier(costs={("a", "b"): cost}).fit([[0], [1]], ["a", "b"])


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5}])
def test_true_shares_undo_the_class_weights(class_weight):
    model = ft.DecisionTreeClassifier(class_weight=class_weight).fit([[0]] * 5, [0, 1, 1, 1, 1])
    assert model.predict_proba([[0]])[0, 0] >= 0.5
    assert_allclose(model.node_values_.true_shares(0), [0.2, 0.8])


def test_a_fitted_model_keeps_its_settings_until_it_is_refitted(tmp_path):
    X, y, _ = noisy(2)
    model = ft.DecisionTreeClassifier(prune="auto", costs={(1, 0): 3}, class_weight="balanced")
    labels, probabilities = model.fit(X, y).predict(X), model.predict_proba(X)
    ft.save_model(model, tmp_path / "model.json")
    model.set_params(costs=None, shrinkage=0)
    for same in model, ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert same.settings_ == model.settings_
        assert_array_equal(same.predict(X), labels)
        assert_array_equal(same.predict_proba(X), probabilities)
    assert not np.array_equal(model.fit(X, y).predict(X), labels)
