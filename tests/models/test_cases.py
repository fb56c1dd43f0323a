"""Faults that users have met in other tree libraries."""

import copy
import pickle

import numpy as np
import pytest

import fasttree as ft

NAN = np.nan


def column(x):
    return np.array(x, np.float64).reshape(-1, 1)


def fitted(x, y, weights=None, **settings):
    return ft.DecisionTreeClassifier(**settings).fit(column(x), y, weights)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1e-9, 2e-9, 3e-9, 4e-9], [0, 0, 1, 1]),
        (1.8e9 + np.array([0, 10, 20, 30]), [0, 0, 1, 1]),
        ([1, 1e300], [0, 1]),
        ([1, np.nextafter(1, 2)], [0, 1]),
        ([-np.inf, np.inf], [0, 1]),
        ([7, 7, NAN, NAN], [0, 0, 1, 1]),
        ([1, 2, 8, 9, NAN], [0, 0, 1, 1, 0]),
    ],
)
def test_any_two_values_can_be_told_apart(x, y):
    model = fitted(x, y)
    assert (model.get_n_leaves(), model.predict(column(x)).tolist()) == (2, y)


def test_the_threshold_itself_goes_left():
    model = fitted([0.1, 0.2], [0, 1])
    assert model.predict([[model.tree_.threshold[0]]]).tolist() == [0]


@pytest.mark.parametrize("y", [(1e-9, 5e-9), (1e-300, 5e-300), (-1e300, 1e300), (1e15, 1e15 + 1)])
def test_regression_is_exact_at_any_scale(y):
    X, y = column(range(4)), np.repeat(y, 2)
    model = ft.DecisionTreeRegressor().fit(X, y)
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (2, y.tolist())
    assert (model.score(X, y), model.feature_importances_.tolist()) == (1, [1])


def test_a_constant_target_is_one_leaf():
    model = ft.DecisionTreeRegressor().fit(column(range(10)), [1.1] * 10)
    assert (model.tree_.impurity.tolist(), model.predict([[0]]).tolist()) == ([0], [1.1])


def test_a_split_on_missing_values_alone_is_printed_as_such():
    assert "is missing" in ft.export.text(fitted([7, 7, NAN, NAN], [0, 0, 1, 1]))


def test_a_negative_weight_is_refused():
    with pytest.raises(ValueError, match="negative"):
        fitted([1, 1], [0, 1], [3, -1])


def test_balanced_classes_count_the_rows_weights():
    model = fitted([1, 1], [0, 1], [1, 4], class_weight="balanced")
    assert model.predict_proba([[1]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("seed", [0, 1, 2, None])
def test_the_last_column_wins_a_tie_whatever_the_seed(seed):
    model = ft.DecisionTreeClassifier(random_state=seed).fit([[0, 0], [1, 1]], [0, 1])
    assert model.predict([[0, 1]]).tolist() == [1]


def test_a_new_level_goes_where_missing_values_go():
    model = ft.DecisionTreeClassifier().fit([["oak"], ["elm"], ["ash"], ["oak"]], [0, 1, 1, 0])
    assert model.tree_.left_levels(0) == ["ash", "elm"]
    assert model.predict([["fir"], [None]]).tolist() == [0, 0]


def test_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = ft.DecisionTreeClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (4, y)


@pytest.mark.parametrize("prune", [None, "cv"])
@pytest.mark.parametrize("n_rows", [1, 5])
def test_a_single_row_or_class_is_one_leaf(n_rows, prune):
    model = fitted(range(n_rows), ["a"] * n_rows, prune=prune)
    assert (model.get_n_leaves(), model.get_depth()) == (1, 0)
    assert (model.predict([[9]]).tolist(), model.predict_proba([[9]]).tolist()) == (["a"], [[1]])
    assert model.feature_importances_.tolist() == [0]


def test_a_very_deep_tree(tmp_path):
    x, y = np.arange(1500), np.arange(1500) % 2
    model = fitted(x, y)
    ft.save_model(model, tmp_path / "deep.json")
    copies = pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    for one in model, *copies, ft.load_model(tmp_path / "deep.json"):
        assert (one.get_depth(), one.score(column(x), y)) == (1499, 1)
    assert ft.export.text(model, max_depth=None).count("\n") >= 1499


def test_a_read_only_float32_view_with_a_negative_stride():
    X = np.arange(8, dtype=np.float32).reshape(4, 2)[::-1, ::-1]
    X.setflags(write=False)
    assert ft.DecisionTreeClassifier().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


def test_weights_reach_zero_rule_and_its_score():
    X, y, weights = column([0, 0]), [0, 1], [9, 1]
    assert ft.ZeroRuleClassifier().fit(X, y, weights).score(X, y, weights) == 0.9
