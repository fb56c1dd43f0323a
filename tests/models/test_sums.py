"""`split_columns` and `leaf_columns`, as a user meets them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree import reference
from fasttree.models.store.file import _checksum

KINDS = [
    (ft.DecisionTreeClassifier, {"split_columns": 3}),
    (ft.DecisionTreeRegressor, {"split_columns": 3}),
    (ft.DecisionTreeRegressor, {"leaf_columns": 3}),
    (ft.DecisionTreeRegressor, {"split_columns": 2, "leaf_columns": 2}),
]


def houses(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, n).round(),
            "age": rng.uniform(0, 90, n).round(1),
            "town": rng.choice(["a", "b", "c"], n),
            "state": pd.Categorical.from_codes(
                rng.integers(0, 3, n), ["bad", "fair", "good"], True
            ),
            "lift": rng.random(n) < 0.4,
            "sold": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    y = 3 * X.area - 2 * X.age + 90 * (X.town == "b") + 60 * X.lift + 80 * (X.state == "good")
    y = (y + 2 * abs(X.area - 90) + rng.normal(0, 10, n)).to_numpy()
    X.loc[rng.random(n) < 0.05, "age"] = np.nan
    X.loc[rng.random(n) < 0.05, "town"] = None
    return X, y


def fitted(kind, arguments, **more):
    X, y = houses()
    return kind(**arguments, **more).fit(X, y > 400 if kind.task == "classification" else y)


def test_a_diagonal_takes_one_split_in_the_columns_own_units():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (3000, 4)) * [10, 1000, 1, 1]
    y = X[:, 0] - 0.008 * X[:, 1] > 1
    model = ft.DecisionTreeClassifier(split_columns=3, max_depth=1).fit(X, y)
    sums = model.tree_.sums
    assert (sums.feature.tolist(), sums.weight.tolist()) == ([0, 1], [1, -0.008])
    assert model.tree_.feature[0] == 4
    assert model.score(X, y) == 1
    assert model.feature_importances_ == pytest.approx([0.55, 0.45, 0, 0], abs=0.05)


def test_one_column_is_not_replaced_by_a_sum_that_gains_nothing():
    X = np.random.default_rng(0).normal(size=(500, 5))
    tree = ft.DecisionTreeClassifier(split_columns=3).fit(X, X[:, 2] > 0.3).tree_
    assert tree.feature.tolist() == [2, -2, -2]


def test_an_exact_line_is_one_leaf_with_its_own_numbers():
    X = np.random.default_rng(0).uniform(0, 100, (5000, 3))
    model = ft.DecisionTreeRegressor(leaf_columns=2).fit(X, 12.5 + 0.3 * X[:, 1])
    formulas = model.tree_.formulas
    assert model.get_n_leaves() == 1
    assert (formulas.intercept.tolist(), formulas.terms.weight.tolist()) == ([12.5], [0.3])
    assert model.feature_importances_.tolist() == [0, 1, 0]


def test_a_split_finds_the_bend_between_two_lines():
    X = np.random.default_rng(0).uniform(0, 1, (1500, 2))
    y = abs(X[:, 0] - 0.37)
    model = ft.DecisionTreeRegressor(leaf_columns=1, max_leaf_nodes=2).fit(X, y)
    assert model.tree_.threshold[0] == pytest.approx(0.37, abs=0.002)
    assert model.score(X, y) > 0.9999


def test_a_formula_is_the_weighted_least_squares_fit_but_for_its_digits():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(4000, 2)), rng.exponential(size=4000)
    y = X @ [2, -1] + (weights > 1) * X[:, 0] + rng.normal(0, 0.1, 4000)
    model = ft.DecisionTreeRegressor(leaf_columns=2, min_samples_split=5000).fit(X, y, weights)
    root = np.sqrt(weights)
    best = np.linalg.lstsq(np.c_[X, np.ones(4000)] * root[:, None], y * root)[0]
    formulas = model.tree_.formulas
    assert formulas.terms.weight == pytest.approx(best[formulas.terms.feature], abs=0.02)
    error = np.average((y - model.predict(X)) ** 2, weights=weights)
    assert formulas.error[0] == pytest.approx(error)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_flag", [False, True])
def test_a_few_rows_that_a_sample_misses_still_get_their_term_or_their_split(seed, is_flag):
    X = np.random.default_rng(seed).uniform(0, 1, (60_000, 10))
    is_rare = X[:, 9] > 0.9996
    X[:, 9] = is_rare if is_flag else X[:, 9]
    y = X[:, 0] + 200 * is_rare
    size = {"min_samples_split": 60_001} if is_flag else {"max_leaf_nodes": 2}
    model = ft.DecisionTreeRegressor(leaf_columns=2, **size).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=0.01)


def test_formulas_keep_to_the_range_that_they_saw():
    X, y = houses()
    model = ft.DecisionTreeRegressor(leaf_columns=3, max_leaf_nodes=4).fit(X, y)
    for far, end in (1e9, X.area.max()), (np.inf, X.area.max()), (-1e9, X.area.min()):
        predicted = model.predict(X.assign(area=far))
        np.testing.assert_array_equal(predicted, model.predict(X.assign(area=end)))
        assert y.min() <= predicted.min() <= predicted.max() <= y.max()
    assert model.tree_.n_node_samples.min() >= 12


def test_a_missing_number_counts_as_the_training_median_and_a_new_level_as_none():
    X, y = houses(601)
    model = ft.DecisionTreeRegressor(leaf_columns=6, min_samples_split=700).fit(X, y)
    assert model.tree_.fills[0] == X.area.median()
    assert 5 not in model.tree_.formulas.terms.feature
    same = np.testing.assert_array_equal
    same(model.predict(X.assign(area=np.nan)), model.predict(X.assign(area=X.area.median())))
    same(model.predict(X.assign(town="new")), model.predict(X.assign(town=None)))


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        *KINDS,
        (ft.ObliqueForestClassifier, {"n_estimators": 4}),
        (ft.ObliqueForestRegressor, {"n_estimators": 4}),
    ],
)
def test_an_ordinal_column_is_split_between_neighbours_and_is_never_a_term(kind, arguments):
    X, y = houses()
    y = y + 200 * (X.state == "fair").to_numpy()  # which a 1-or-0 term would take in at once
    model = kind(**arguments).fit(X, y > 500 if kind.task == "classification" else y)
    thresholds = set()
    for tree in model.trees_ if kind.kind == "forest" else [model.tree_]:
        each = filter(None, [tree.sums, tree.formulas and tree.formulas.terms])
        terms = {column for own in each for column in own.feature}
        assert terms
        assert terms <= {0, 1, 2, 4}
        thresholds |= set(tree.threshold[tree.feature == 3] // 1)
    assert thresholds == {0, 1}


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
def test_the_reference_tunes_and_predicts_alike(kind, arguments):
    X, y = houses(130)
    y = y > 400 if kind.task == "classification" else y
    models = [each(prune="auto", **arguments) for each in (kind, getattr(reference, kind.__name__))]
    ours, theirs = (model.fit(X, y).predict(houses(seed=1)[0]) + 0.0 for model in models)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
def test_a_tuned_tree_is_smaller_and_better_than_a_plain_one(kind, arguments):
    model, plain = fitted(kind, arguments, prune="auto"), fitted(kind, {}, prune="auto")
    X, y = houses(3000, 1)
    y = y > 400 if kind.task == "classification" else y
    assert model.get_n_leaves() < plain.get_n_leaves()
    assert model.score(X, y) > plain.score(X, y)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_.argmax() == 0


def test_pruning_and_intervals_go_by_the_formulas():
    X, y = houses()
    path = ft.DecisionTreeRegressor(leaf_columns=3).cost_complexity_pruning_path(X, y)
    for alpha, impurity in list(zip(path.ccp_alphas, path.impurities, strict=True))[1::3]:
        model = ft.DecisionTreeRegressor(leaf_columns=3, ccp_alpha=alpha).fit(X, y)
        assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(impurity)
    model = ft.DecisionTreeRegressor(leaf_columns=4, prune="auto").fit(X, y)
    X, y = houses(3000, 1)
    low, high = model.predict_interval(X).T
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.96
    assert np.mean(high - low) < y.std()


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
@pytest.mark.parametrize("shape", [(200, 8), (30, 90), (2, 8), (1, 8)])
def test_awkward_columns_give_a_valid_model(kind, arguments, shape, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    y = X[:, :8].sum(axis=1)
    X[:, 0], X[:, 1], X[:, 2], X[:, 3] = 7, X[:, 7], X[:, 2] * 1e300, X[:, 3] * 1e-300
    X[::7, 4], X[::14, 5], X[::3, 6] = np.inf, -np.inf, np.nan
    model = kind(**arguments).fit(X, y > 0 if kind.task == "classification" else y)
    ft.save_model(model, tmp_path / "model.json")
    new = np.vstack([X, np.full((4, shape[1]), [[np.inf], [-np.inf], [np.nan], [1e308]])])
    assert np.isfinite(ft.load_model(tmp_path / "model.json").predict(new)).all()
    assert np.isfinite(model.feature_importances_).all()


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
def test_saving_and_pickling_keep_the_model(kind, arguments, tmp_path):
    model, X = fitted(kind, arguments, prune="auto"), houses(seed=1)[0]
    ft.save_model(model, tmp_path / "model.json")
    for copy in ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)


def test_a_packed_tree_of_many_classes_keeps_its_sums():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    y = X.sum(axis=1).argsort().argsort() // 10
    model = ft.DecisionTreeClassifier(split_columns=2).fit(X, y)
    assert "trees" in model.__getstate__()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sum_feature", 6),
        ("sum_feature", 5),
        ("sum_level", 9),
        ("formula_weight", 1e308),
        ("sum_weight", "nan"),
        ("sum_n_terms", 0),
        ("fills", "inf"),
        ("feature", 0),
        ("formula_feature", -1),
        ("formula_low", 1e300),
        ("formula_error", -1),
    ],
)
def test_impossible_terms_are_refused_at_load(name, value, tmp_path):
    path = tmp_path / "model.json"
    X = np.random.default_rng(0).normal(size=(600, 5))
    frame = pd.DataFrame(X).assign(town="a").rename(columns=str)
    y = X[:, 0] + X[:, 1] + 9 * (X[:, 0] + X[:, 1] > 0)
    ft.save_model(ft.DecisionTreeRegressor(split_columns=2, leaf_columns=2).fit(frame, y), path)
    document = json.loads(path.read_text())
    document["tree"][name][0] = value
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    with pytest.raises(ValueError, match="cannot load"):
        ft.load_model(path)


def test_a_term_on_an_ordinal_level_is_refused_at_load(tmp_path):
    ft.save_model(fitted(*KINDS[0]), path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["tree"]["sum_feature"][0], document["tree"]["sum_level"][0] = 3, 1
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    with pytest.raises(ValueError, match="a term does not suit its column"):
        ft.load_model(path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"split_columns": 0}, "split_columns must be a whole number from 1 to 32"),
        ({"leaf_columns": 33}, "leaf_columns must be a whole number from 0 to 32"),
        ({"split_columns": 2, "monotonic_cst": [1]}, "split_columns .* with monotonic_cst"),
        ({"leaf_columns": 2, "monotonic_cst": [1]}, "leaf_columns .* with monotonic_cst"),
        ({"split_columns": 2, "lookahead": 1, "max_depth": 2}, "with lookahead"),
        ({"split_columns": 2, "splitter": "random"}, "with splitter='random'"),
        ({"leaf_columns": 2, "criterion": "poisson"}, "with criterion='poisson'"),
        ({"leaf_columns": 2, "shrinkage": 5}, "with shrinkage"),
        ({"leaf_columns": 2, "merge_leaves": True}, "with merge_leaves"),
    ],
)
def test_what_does_not_apply_is_refused_before_the_table_is_read(arguments, words):
    with pytest.raises(ValueError, match=words):
        ft.DecisionTreeRegressor(**arguments).fit(None, None)


def test_extreme_targets_are_refused_only_for_formulas():
    X, y = houses()
    with pytest.raises(ValueError, match="leaf_columns needs a target under"):
        ft.DecisionTreeRegressor(leaf_columns=2).fit(X, y * 1e200)
    model = ft.DecisionTreeRegressor(split_columns=2, prune="auto").fit(X, y * 1e200)
    assert np.corrcoef(model.predict(X) / 1e200, y)[0, 1] > 0.9


@pytest.mark.parametrize(("kind", "arguments"), KINDS[:3])
def test_shap_values_and_partitions_are_refused_by_name(kind, arguments):
    (name,), (X, y) = arguments, houses()
    with pytest.raises(ValueError, match=f"SHAP values are not supported with {name}"):
        fitted(kind, arguments).shap_values(X)
    parts = pytest.importorskip("dask.dataframe").from_pandas(X, 2)
    with pytest.raises(ValueError, match=f"{name}=3 is not supported on a partitioned table"):
        kind(**arguments).fit(parts, y.round())
