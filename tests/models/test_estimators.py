import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn import tree as peer

import fasttree as ft

KINDS = [
    ft.DecisionTreeClassifier,
    ft.DecisionTreeRegressor,
    ft.ZeroRuleClassifier,
    ft.ZeroRuleRegressor,
]
each_kind = pytest.mark.parametrize("kind", KINDS)


def noisy(is_classifier, n=300):
    """Weights make ties, which each library breaks in its own way, unlikely."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)).astype(np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n)
    return X, np.digitize(y, [-1, 1]) if is_classifier else y, rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": np.int64(3)},
        {"min_samples_leaf": 0.07},
        {"min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.03},
        {"ccp_alpha": 0.04},
    ],
    ids=str,
)
def test_arguments_mean_what_they_do_in_scikit_learn(name, settings):
    X, y, weights = noisy("Classifier" in name)
    settings = {"min_samples_leaf": 4} | settings  # two columns can cut off one row alike
    ours = getattr(ft, name)(**settings).fit(X, y, weights)
    theirs = getattr(peer, name)(criterion=ours.criterion, **settings).fit(X, y, weights)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)])
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert ours.score(X, y, weights) == pytest.approx(theirs.score(X, y, weights))


def test_class_weights_multiply_the_rows_weights():
    X, y, weights = noisy(True)
    by_class = ft.DecisionTreeClassifier(class_weight={0: 5, 2: 0}, max_depth=3).fit(X, y, weights)
    by_row = ft.DecisionTreeClassifier(max_depth=3).fit(X, y, weights * np.array([5, 1, 0])[y])
    assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))


def test_a_class_weight_for_no_class_is_refused_where_it_must_be_a_typo():
    X, y = [[0], [1]], ["no", "yes"]
    with pytest.raises(ValueError, match="'Yes', which is not one of the classes, 'no', 'yes'"):
        ft.DecisionTreeClassifier(class_weight={"Yes": 2}).fit(X, y)
    ft.DecisionTreeClassifier(class_weight={"no": 1, "yes": 2, "maybe": 3}).fit(X, y)


def test_a_fit_on_some_rows_knows_nothing_of_the_others():
    X, y, weights = noisy(True)
    rows = np.flatnonzero((y > 0) & (np.arange(len(y)) < 200))
    model = ft.DecisionTreeClassifier(class_weight="balanced", min_samples_leaf=0.1)
    alone = model.fit(X[rows], y[rows], weights[rows]).predict_proba(X)
    prepared, every_row = model.prepare(X, y, weights), np.arange(len(y))
    shares = model.fit_rows(prepared, rows).predict_proba_rows(prepared, every_row)
    assert_allclose(shares, np.c_[np.zeros(len(y)), alone])
    assert_array_equal(model.predict_rows(prepared, every_row), model.predict(X))


def test_the_pruning_path_leads_to_the_root_and_leaves_the_model_alone():
    X, y, _ = noisy(False, 40)
    model = ft.DecisionTreeRegressor(prune="cv")
    path = model.cost_complexity_pruning_path(X, y)
    assert not hasattr(model, "tree_")
    sizes = [
        ft.DecisionTreeRegressor(ccp_alpha=a).fit(X, y).get_n_leaves() for a in path.ccp_alphas
    ]
    assert (sizes[0], sizes[-1], max(np.diff(sizes))) == (40, 1, -1)
    assert path["impurities"][-1] == pytest.approx(y.var())


@pytest.mark.parametrize("kind", KINDS[:2])
def test_merging_leaves_changes_no_prediction(kind):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1], [5, 5], [5, 5]], [0, 1, 1, 0, 7, 7]
    plain, merged = (kind(max_depth=2, merge_leaves=merge).fit(X, y) for merge in (False, True))
    assert (plain.get_n_leaves(), merged.get_n_leaves()) == (3, 2)
    assert_array_equal(merged.predict(X), plain.predict(X))


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0), np.random.default_rng(0), 2**70])
def test_any_kind_of_seed_prunes(seed):
    X, y, _ = noisy(True, 60)
    model = ft.DecisionTreeClassifier(prune="1se", random_state=seed).fit(X, y)
    assert model.pruning_curve_.n_leaves[model.pruning_curve_.chosen] == model.get_n_leaves()


@pytest.mark.parametrize("prune", ["cv", "auto"])
@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e130, 1e300])
def test_the_targets_scale_changes_neither_pruning_nor_importances(scale, prune):
    X, y, _ = noisy(False)
    usual, extreme = (ft.DecisionTreeRegressor(prune=prune).fit(X, y * s) for s in (1, scale))
    assert usual.get_n_leaves() > 2
    assert_allclose(extreme.predict(X) / scale, usual.predict(X))
    assert_allclose(extreme.feature_importances_, usual.feature_importances_)


def test_alphas_and_minimum_gains_keep_their_units_at_an_extreme_scale():
    X, y, _ = noisy(False)
    usual, extreme = (
        ft.DecisionTreeRegressor(ccp_alpha=0.04 * s**2, min_impurity_decrease=0.03 * s**2).fit(
            X, y * s
        )
        for s in (1, 1e130)
    )
    assert_allclose(extreme.tree_.impurity / 1e260, usual.tree_.impurity)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_path_whose_alphas_no_float_can_hold_is_refused(scale):
    X, y, _ = noisy(False)
    with pytest.raises(ValueError, match="rescale y"):
        ft.DecisionTreeRegressor().cost_complexity_pruning_path(X, y * scale)


@pytest.mark.filterwarnings("error")
def test_an_error_beyond_all_range_scores_minus_infinity():
    assert ft.ZeroRuleRegressor().fit([[0]], [1e300]).score([[0], [0]], [0, 1e-300]) == -np.inf


@pytest.mark.parametrize("share", [{"min_samples_leaf": 0.5}, {"min_samples_split": 1.0}], ids=str)
def test_a_share_counts_among_the_rows_of_each_inner_fold(share):
    X = np.arange(40).reshape(-1, 1)
    model = ft.DecisionTreeClassifier(prune="cv", **share).fit(X, X[:, 0] < 20)
    assert model.get_n_leaves() == 2


@pytest.mark.parametrize("prune", [None, "auto"])
def test_thousands_of_classes_are_fitted_and_pruned_without_dense_shares(prune):
    y = np.r_[np.arange(12_000) % 3000, np.arange(0, 3000, 15).repeat(4)]  # a majority in each leaf
    model = ft.DecisionTreeClassifier(prune=prune, max_leaf_nodes=200).fit(y[:, None] // 15, y)
    assert model.predict([[0], [199]]).tolist() == [0, 2985]
    assert model.feature_importances_.tolist() == [1]
    assert "value" not in vars(model.tree_)


def test_too_long_a_dict_of_columns_is_refused():
    cells = np.broadcast_to(0.0, 2**31)
    with pytest.raises(ValueError, match="rows, and the limit is"):
        ft.DecisionTreeRegressor().fit({"a": cells}, [0])


def test_importances_where_only_the_impurity_overflows():
    model = ft.DecisionTreeRegressor().fit([[0], [1], [1]], [1, 1e308, -1e308])
    assert model.feature_importances_.tolist() == [1]


def test_limits_beyond_any_table_are_no_limits():
    X, y, _ = noisy(True, 40)
    assert (
        ft.DecisionTreeClassifier(max_depth=10**30, max_leaf_nodes=10**30).fit(X, y).score(X, y)
        == 1
    )
    assert ft.DecisionTreeClassifier(min_samples_leaf=10**30).fit(X, y).get_n_leaves() == 1


def test_a_frame_is_predicted_by_name_from_any_library(penguins):
    X, y = penguins
    untouched = X.copy()
    model = ft.DecisionTreeClassifier().fit(X, y)
    assert (model.feature_names_in_.tolist(), model.target_name_) == (list(X), "species")
    for later in X[X.columns[::-1]].assign(id=0), pl.from_pandas(X), X.to_numpy():
        assert model.predict(later).tolist() == y.tolist()
    with pytest.raises(ValueError, match="X lacks 'sex'"):
        model.predict(X.drop(columns="sex"))
    pd.testing.assert_frame_equal(X, untouched)


@pytest.mark.parametrize("names", [["a", "b"], [1, 0], ["a", pd.NA]], ids=str)
@pytest.mark.parametrize("dtype", ["int8", "float32", "Int64", "category", object])
def test_a_few_rows_of_numbers_are_predicted_by_name_too(names, dtype):
    X = pd.DataFrame([[0, 1], [1, 0]], columns=pd.Index(names, object))
    model, later = ft.DecisionTreeClassifier().fit(X, [3, 4]), X.astype(dtype)
    for rows in later, later.iloc[:, ::-1], [row[::-1] for _, row in later.iterrows()]:
        assert model.predict(rows).tolist() == [3, 4]


def test_a_new_fit_forgets_the_last(penguins):
    model = ft.DecisionTreeClassifier(prune="cv", max_depth=2).fit(*penguins)
    model.set_params(prune=None).fit([[0], [1]], [0, 1])
    assert (model.n_features_in_, model.pruning_curve_, model.target_name_) == (1, None, None)
    assert not hasattr(model, "feature_names_in_")


def test_no_rows_give_no_predictions(penguins):
    X, y = penguins
    model = ft.DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert (model.predict(X[:0]).shape, model.predict_proba(X[:0]).shape) == ((0,), (0, 3))


def test_zero_rule():
    X = [[0], [1], [2], [3]]
    model = ft.ZeroRuleClassifier().fit(X, ["c", "b", "c", "b"])
    assert (model.predict(X).tolist(), model.predict_proba(X)[0].tolist()) == (["b"] * 4, [0.5] * 2)
    assert model.fit(X, [*"abbb"], [0.3, 0.1, 0.1, 0.1]).predict(X)[0] == "a"
    assert (
        ft.ZeroRuleRegressor().fit(X, [1, 2, 6, 99], [2, 1, 1, 0]).predict(X).tolist() == [2.5] * 4
    )


@pytest.mark.parametrize("actual", [[1, 2, 4], [2, 2, 2], [3, 3, 3]])
def test_r2_is_scikit_learns(actual):
    model = ft.ZeroRuleRegressor().fit([[0]], [2])
    assert model.score([[0]] * 3, actual) == pytest.approx(metrics.r2_score(actual, [2] * 3))


def test_a_new_label_scores_as_wrong_but_another_type_is_refused():
    model = ft.ZeroRuleClassifier().fit([[0]], [1])
    assert model.score([[0], [0]], [1.0, 5.0]) == 0.5
    with pytest.raises(ValueError, match="such as '1', but the model's classes are such as 1"):
        model.score([[0]], ["1"])


def test_the_repr_shows_what_was_changed():
    assert repr(ft.DecisionTreeRegressor(prune="cv")) == "DecisionTreeRegressor(prune='cv')"
    assert repr(ft.ZeroRuleClassifier()) == "ZeroRuleClassifier()"


def test_a_notebook_shows_the_fitted_tree(penguins):
    assert (
        "flipper_length_mm" in ft.DecisionTreeClassifier(max_depth=1).fit(*penguins)._repr_html_()
    )


@each_kind
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((0, 2)), [], "no rows"),
        ([[1], [2]], [1], "X has 2 rows, but y has 1"),
        ([[1], [2]], [], "X has 2 rows, but y has 0"),
        ([1, 2], [1, 2], "X must be 2-D"),
        ([[1], [2]], [[1, 2], [3, 4]], "y must be 1-D"),
        ([[1], [2]], [1, None], "missing .* at row 1"),
    ],
)
def test_bad_training_data_is_refused_and_the_last_fit_stands(kind, X, y, message):
    model = kind().fit([[0, 0, 0]], [4])
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert model.predict([[0, 0, 0]]).tolist() == [4]


@each_kind
@pytest.mark.parametrize(
    ("X", "message"),
    [(np.zeros((1, 3)), "has 3 features, but .* expecting 2"), (np.zeros(2), "must be 2-D")],
)
def test_bad_rows_to_predict(kind, X, message):
    with pytest.raises(ValueError, match=message):
        kind().fit([[0, 0]], [1]).predict(X)


@each_kind
def test_use_before_fit(kind):
    with pytest.raises(ValueError, match="not fitted yet"):
        kind().predict(np.zeros((1, 1)))
    assert not hasattr(kind(), "n_features_in_")


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "criterion": ["squared_error", None, ["gini"]],
        "max_depth": [0, -1, 2.5, "3", True],
        "min_samples_split": [1, 0.0, 2.0, None],
        "min_samples_leaf": [0, 1.0, np.nan],
        "min_weight_fraction_leaf": [-0.1, 0.6],
        "min_impurity_decrease": [-1, np.nan, np.inf, None],
        "max_leaf_nodes": [1, 2.0],
        "class_weight": ["auto", [1, 2], {0: -1}, {0: "2"}, {0: 0, 1: 0}, {0: 1, 1: 1, np.nan: 1}],
        "categorical_features": ["x0", 0, [0.0], [None], iter([0]), np.array(0)],
        "ccp_alpha": [-0.1, np.nan, 10**400],
        "prune": [True, "CV"],
        "merge_leaves": ["no", None],
        "n_jobs": [0, 1.5],
        "random_state": [-1, "seed"],
        "prune_metric": ["mse", "AUC", len],
        "shrinkage": [-1, "auto", np.nan, np.inf, True],
        "min_level_rows": [0, 2.5, "5"],
        "lookahead": [-1, 0.5, None, 1],
        "max_features": [0, 0.0, 1.5, "auto"],
        "splitter": ["Best", None],
        "monotonic_cst": [[2], [0.5], 1, "up", [1, 0], {"x9": 1}, {"x0": "up"}],
        "costs": [5, {0: 5}, {(0, 1, 1): 5}, {(0, 2): 1}, {("0", "1"): 1}, np.ones((2, 2))],
    }.items(),
)
def test_an_argument_out_of_range_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            ft.DecisionTreeClassifier(**{name: value}).fit([[0], [1]], [0, 1])


def test_prune_and_ccp_alpha_exclude_each_other():
    with pytest.raises(ValueError, match="exclude each other"):
        ft.DecisionTreeRegressor(prune="cv", ccp_alpha=0.1).fit([[0]], [0])


def test_an_unknown_parameter_changes_nothing():
    model = ft.DecisionTreeRegressor()
    with pytest.raises(ValueError, match="no parameter 'class_weight'"):
        model.set_params(max_depth=3, class_weight=None)
    assert model.max_depth is None


def test_threads_do_not_change_the_weighted_shares_of_a_best_first_tree():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(12_000, 4)), rng.integers(0, 3, 12_000), rng.random(12_000)
    one, *others = (
        ft.DecisionTreeClassifier(max_leaf_nodes=900, n_jobs=n_jobs).fit(X, y, weights).tree_
        for n_jobs in (1, 2, 4)
    )
    for other in others:
        np.testing.assert_array_equal(other.value, one.value)
