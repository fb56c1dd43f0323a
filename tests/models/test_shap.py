"""SHAP values against their definition: a column's mean gain over all orders of the columns."""

from functools import cache
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft


def brute_force(model, row):
    """The base value and the Shapley values of one tree, for a row of numbers and level codes."""
    tree, n_columns = model.tree_, len(row)
    weight = tree.weighted_n_node_samples
    values = model.node_values_.probabilities(np.arange(tree.node_count))

    def goes_left(node):
        cell, (left, right) = row[tree.feature[node]], tree.seen_levels(node)
        if tree.is_categorical[node] and (cell in left or cell in right):
            return cell in left
        if tree.is_categorical[node] or np.isnan(cell):
            return tree.missing_go_to_left[node]
        return cell <= tree.threshold[node]

    @cache
    def expected(known, node=0):
        left, right = tree.children_left[node], tree.children_right[node]
        if left == -1:
            return values[node]
        if tree.feature[node] in known:
            return expected(known, left if goes_left(node) else right)
        return sum(weight[child] / weight[node] * expected(known, child) for child in (left, right))

    def shapley(column):
        others = set(range(n_columns)) - {column}
        return sum(
            (expected(frozenset({*known, column})) - expected(frozenset(known)))
            / (n_columns * comb(n_columns - 1, size))
            for size in range(n_columns)
            for known in combinations(others, size)
        )

    return expected(frozenset()), np.array([shapley(column) for column in range(n_columns)])


def random_rows(rng, n_rows, n_levels):
    X = np.c_[rng.integers(0, n_levels, n_rows), rng.normal(size=(n_rows, 4)).round(1)]
    X[rng.random(X.shape) < 0.15] = np.nan
    return X


@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.sampled_from(
        [
            (ft.DecisionTreeClassifier, {}),
            (ft.DecisionTreeClassifier, {"shrinkage": 3.0, "max_depth": 4}),
            (ft.DecisionTreeRegressor, {}),
            (ft.DecisionTreeRegressor, {"shrinkage": 3.0}),
            (ft.RandomForestClassifier, {"n_estimators": 2, "min_samples_leaf": 3}),
            (ft.RandomForestRegressor, {"n_estimators": 2}),
        ]
    ),
)
def test_shap_values_equal_brute_force(seed, kind):
    rng = np.random.default_rng(seed)
    X, y = random_rows(rng, 50, 4), rng.integers(0, 3, 50)
    X[:4, 0] = range(4)  # so that each level is its own code
    model = kind[0](categorical_features=[0], **kind[1]).fit(X, y, rng.uniform(0.1, 3, 50))
    rows = random_rows(rng, 3, 5)  # with a level never seen
    base, values = model.shap_values(rows)
    is_regression = model.task == "regression"
    assert values.shape == ((3, 5) if is_regression else (3, 5, model.n_classes_))
    predicted = model.predict(rows) if is_regression else model.predict_proba(rows)
    assert_allclose(base + values.sum(axis=1), predicted, atol=1e-12)
    for row, found in zip(rows, values, strict=True):
        each = [brute_force(tree, row) for tree in getattr(model, "estimators_", [model])]
        assert_allclose(np.ravel(base), np.mean([own[0] for own in each], axis=0), atol=1e-12)
        assert_allclose(found.reshape(5, -1), np.mean([own[1] for own in each], axis=0), atol=1e-12)


def test_a_path_of_very_many_columns_loses_no_digits():
    X, y = np.eye(150), 1.1 ** np.arange(150) * np.resize([1, -1], 150)
    model = ft.DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() > 100
    base, values = model.shap_values(X)
    assert_allclose(base + values.sum(axis=1), y, atol=1e-11 * abs(y).max())


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    X = random_rows(rng, 200, 4)
    model = ft.DecisionTreeRegressor(n_jobs=1).fit(X, rng.normal(size=200))
    assert_array_equal(model.shap_values(X)[1], model.set_params(n_jobs=3).shap_values(X)[1])


def test_a_lone_leaf_and_a_table_without_rows():
    model = ft.DecisionTreeRegressor().fit([[0], [1]], [4, 4])
    base, values = model.shap_values([[5]])
    assert (base, values.tolist()) == (4, [[0]])
    assert model.shap_values(np.empty((0, 1)))[1].shape == (0, 1)
    with pytest.raises(ValueError, match="not fitted"):
        ft.RandomForestClassifier().shap_values([[0]])


def test_the_values_feed_the_shap_package():
    import shap
    from matplotlib import pyplot

    table = ft.read_table(Path(__file__).parents[2] / "examples/penguins.csv", target="species")
    base, values = ft.RandomForestClassifier(10).fit(table.X, table.y).shap_values(table.X)
    explanation = shap.Explanation(
        values[:, :, 2], np.full(len(values), base[2]), feature_names=table.feature_names
    )
    pyplot.switch_backend("agg")
    for draw, shown in (shap.plots.waterfall, explanation[0]), (shap.plots.beeswarm, explanation):
        draw(shown, show=False)
        labels = [label.get_text() for label in pyplot.gcf().axes[0].get_yticklabels()]
        pyplot.close("all")
        assert any("bill_length_mm" in label for label in labels)
