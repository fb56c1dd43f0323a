"""Trees and forests that predict medians."""

import pickle

import numpy as np
import pytest

import fasttree as ft


def prices(n=3000, seed=0, in_cents=0.01):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    y = 100 + 200 * X[:, 0] + 100 * (X[:, 1] > 0.5) + rng.normal(0, 10, n)
    return X, np.where(rng.random(n) < in_cents, 100 * y, y)


def absolute_error(model):
    X, y = prices(seed=1, in_cents=0)
    return np.abs(model.predict(X) - y).mean()


@pytest.mark.parametrize(
    "arguments",
    [
        {"criterion": "absolute_error", "max_depth": 3},
        {"criterion": "absolute_error", "prune": "cv"},
        {"criterion": "absolute_error", "ccp_alpha": 1.0},
        {"prune": "cv", "prune_metric": "mae"},
        {"prune": "cv", "prune_metric": "mae", "criterion": "poisson"},
        {"prune": "1se", "prune_metric": "mae", "split_columns": 2},
        {"prune": "cv", "prune_metric": "mae", "lookahead": 1, "max_depth": 2},
    ],
)
def test_each_leaf_predicts_the_weighted_median_of_its_rows(arguments):
    X, y = prices(800, in_cents=0)
    weights = np.arange(len(y)) % 3
    model = ft.DecisionTreeRegressor(**arguments).fit(X, y, weights)
    leaves, predicted = model.apply(X), model.predict(X)
    assert model.get_n_leaves() > 1
    for leaf in np.unique(leaves):
        own = y[leaves == leaf].repeat(weights[leaves == leaf])
        assert set(predicted[leaves == leaf]) == {np.median(own)}
        assert model.tree_.impurity[leaf] == pytest.approx(np.abs(own - np.median(own)).mean())


@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeRegressor(criterion="absolute_error", prune="auto"),
        ft.RandomForestRegressor(
            20, criterion="absolute_error", min_samples_leaf=10, max_features=2
        ),
    ],
)
def test_targets_in_cents_do_no_harm(model, tmp_path):
    model.fit(*prices())
    assert absolute_error(model) < 12
    assert absolute_error(ft.DecisionTreeRegressor(prune="auto").fit(*prices())) > 100
    X, y = prices(seed=1)
    low, high = model.predict_interval(X).T
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.94
    assert np.mean(high - low) < 60
    assert model.feature_importances_.argmax() == 0
    ft.save_model(model, tmp_path / "model.json")
    for copy in ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


def test_the_harness_main_metric_asks_for_medians():
    X, y = prices()
    tree = ft.DecisionTreeRegressor(prune="auto", min_samples_leaf=5)
    result = ft.evaluate(tree, X, y, metrics=["mae"], resampling=ft.KFold(3))
    assert result.score() < 1.15 * np.abs(y - prices(in_cents=0)[1]).mean()


@pytest.mark.parametrize("criterion", ["absolute_error", "squared_error"])
@pytest.mark.parametrize("exponent", [-900, 900])
def test_the_scale_of_the_target_changes_nothing_else(criterion, exponent):
    X, y = prices(300, in_cents=0)
    models = [
        ft.DecisionTreeRegressor(criterion=criterion, prune="auto", prune_metric="mae").fit(X, each)
        for each in (y, np.ldexp(y, exponent))
    ]
    np.testing.assert_allclose(np.ldexp(models[0].predict(X), exponent), models[1].predict(X))
    impurities = [model.tree_.impurity for model in models]
    np.testing.assert_allclose(np.ldexp(impurities[0], exponent), impurities[1])


@pytest.mark.parametrize(
    "arguments", [{"criterion": "mae"}, {"prune": "auto", "prune_metric": "mae"}]
)
def test_medians_keep_to_monotonic_limits(arguments):
    X, y = prices(500)
    model = ft.DecisionTreeRegressor(monotonic_cst=[1, 0, -1], **arguments).fit(X, y)
    step = np.array([0.05, 0, -0.05])
    assert (model.predict(X + step) >= model.predict(X)).all()


@pytest.mark.parametrize("name", ["lookahead", "split_columns", "leaf_columns"])
def test_what_needs_sums_is_refused_by_name(name):
    model = ft.DecisionTreeRegressor(criterion="absolute_error", max_depth=2, **{name: 2})
    with pytest.raises(ValueError, match=f"{name} does not .* criterion='absolute_error'"):
        model.fit(None, None)


def test_the_absolute_error_is_judged_by_mae_and_its_rules_say_median():
    X, y = prices(600)
    tree = ft.DecisionTreeRegressor(criterion="absolute_error", prune="auto", min_samples_leaf=5)
    result = ft.evaluate(tree, X, y, resampling=ft.KFold(3), refit=True)
    assert (result.metric, result.model.settings_.prune_metric) == ("mae", "mae")
    assert "median" in ft.export.text(result.model)
    both = {"medians": tree, "means": ft.DecisionTreeRegressor(max_depth=2)}
    assert ft.compare(both, X, y, resampling=ft.KFold(3))["medians"].metric == "rmse"
    with pytest.raises(ValueError, match=r"size_curve compares .* criterion='absolute_error'"):
        ft.size_curve(tree, X, y)


def test_targets_that_span_all_floats_are_tuned():
    X, y = np.arange(60.0)[:, None], np.repeat([-1.7e308, 0, 1.7e308], 20)
    model = ft.DecisionTreeRegressor(criterion="absolute_error", prune="auto").fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
