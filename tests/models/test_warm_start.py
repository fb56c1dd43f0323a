import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fasttree as ft
from tests.models.test_forests import mixed_table, outputs, take
from tests.tree.problems import assert_same_tree

pytestmark = pytest.mark.filterwarnings("error:warm_start")

FORESTS = ft.RandomForestClassifier, ft.RandomForestRegressor
KINDS = *FORESTS, ft.ExtraTreesClassifier, ft.ExtraTreesRegressor
SAVED = Path(__file__).parent / "saved"
NEW = mixed_table(9)[0]


def grown(forest, n_trees, X, y, weights=None, **changes):
    return forest.set_params(n_estimators=n_trees, warm_start=True, **changes).fit(X, y, weights)


def reloaded(forest, folder):
    ft.save_model(forest, folder / "forest.json")
    return ft.load_model(folder / "forest.json")


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        *((kind, {}) for kind in KINDS),
        *((kind, {"oob_score": True, "max_samples": 0.7, "n_jobs": 2}) for kind in FORESTS),
        (ft.RandomForestClassifier, {"class_weight": "balanced_subsample", "costs": {(0, 1): 3}}),
        (ft.ExtraTreesClassifier, {"class_weight": "balanced", "ccp_alpha": 0.01}),
        (ft.RandomForestRegressor, {"monotonic_cst": {"a": 1}, "criterion": "absolute_error"}),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_two_fits_give_the_forest_of_one(kind, arguments, is_weighted, tmp_path):
    (X, y), weights = mixed_table(), np.arange(120) % 4 if is_weighted else None
    warm = grown(kind(**arguments), 30, X, y, weights)
    first = warm._members.ensemble.trees[0]
    grown(warm, 100, X, y, weights)
    whole = grown(kind(**arguments), 100, X, y, weights)
    assert warm._members.ensemble.trees[0] is first
    # A file holds the trees, their seeds, the out-of-bag score and the calibration.
    for name, forest in ("warm", warm), ("whole", whole):
        ft.save_model(forest, tmp_path / name)
    assert (tmp_path / "warm").read_bytes() == (tmp_path / "whole").read_bytes()
    assert_array_equal(np.hstack(warm.estimators_samples_), np.hstack(whole.estimators_samples_))
    for name in "oob_prediction_", "oob_decision_function_":
        assert_array_equal(getattr(warm, name, ()), getattr(whole, name, ()))


def test_intervals_are_those_of_one_fit_with_large_groups_too():
    (X, y), groups = mixed_table(n_rows=300), np.arange(300) // 5
    warm = ft.RandomForestRegressor(10, warm_start=True).fit(X, y, groups=groups)
    warm.set_params(n_estimators=60).fit(X, y, groups=groups)
    whole = ft.RandomForestRegressor(60).fit(X, y, groups=groups)
    assert_array_equal(warm.predict_interval(NEW, 0.8), whole.predict_interval(NEW, 0.8))


@pytest.mark.parametrize("twin", [copy.copy, lambda forest: pickle.loads(pickle.dumps(forest))])
def test_a_copy_goes_on_as_its_original_would_even_with_the_rows_shuffled(twin):
    (X, y), order = mixed_table(), np.random.default_rng(0).permutation(120)
    first = ft.RandomForestRegressor(10).fit(X, y)
    warm = grown(twin(first), 40, take(X, order), y[order], oob_score=True)
    whole = ft.RandomForestRegressor(40, oob_score=True).fit(X, y)
    assert len(first) == 10
    assert_allclose(warm.oob_prediction_, whole.oob_prediction_[order])
    assert_allclose(warm.predict_interval(NEW), whole.predict_interval(NEW))
    assert_array_equal(np.sort(order[warm.estimators_samples_[0]]), whole.estimators_samples_[0])


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0), 5])
def test_earlier_trees_keep_their_samples_whatever_the_later_seed(seed):
    X, y = mixed_table()
    forest = ft.RandomForestRegressor(20).fit(X, y)
    before = forest.estimators_samples_
    after = grown(forest, 40, X, y, random_state=seed, oob_score=True).estimators_samples_
    assert_array_equal(after[:20], before)
    is_out = np.array([np.bincount(drawn, minlength=120) == 0 for drawn in after])
    each = np.array([tree.predict(X) for tree in forest])
    assert_allclose(forest.oob_prediction_, np.average(each, 0, is_out))


@pytest.mark.parametrize("kind", KINDS)
def test_fewer_trees_are_refused_and_as_many_change_nothing(kind):
    X, y = mixed_table()
    forest = kind(5).fit(X, y)
    before = outputs(forest, NEW)
    with pytest.raises(ValueError, match="n_estimators is 4 and the forest has 5"):
        grown(forest, 4, X, y)
    with pytest.warns(UserWarning, match="grows no tree") as caught:
        grown(forest, 5, *mixed_table(1), random_state=1)
    assert caught[0].filename == __file__
    assert_array_equal(outputs(forest, NEW), before)
    assert len(forest.set_params(warm_start=False, n_estimators=2).fit(X, y)) == 2
    with pytest.raises(ValueError, match="warm_start must be True or False"):
        kind(warm_start="yes").fit(X, y)


def test_a_score_can_be_added_without_trees_and_is_never_stale():
    X, y = mixed_table()
    with pytest.warns(UserWarning, match="grows no tree"):
        forest = grown(ft.RandomForestClassifier(30).fit(X, y), 30, X, y, oob_score=True)
    assert forest.oob_score_ == ft.RandomForestClassifier(30, oob_score=True).fit(X, y).oob_score_
    assert not hasattr(grown(forest, 31, X, y, oob_score=False), "oob_score_")


def test_progress_counts_the_earlier_trees(capsys):
    grown(ft.RandomForestClassifier(3).fit(*mixed_table()), 5, *mixed_table(), verbose=2)
    assert capsys.readouterr().err == "Grew 4 of 5 trees\nGrew 5 of 5 trees\n"


@pytest.mark.parametrize("kind", KINDS)
def test_later_trees_may_have_other_rows_and_limits(kind, tmp_path):
    X, y = mixed_table()
    forest = kind(2).fit(X, y)
    grown(forest, 4, *mixed_table(1, 50), max_depth=2)
    grown(forest, 6, *mixed_table(2, 80), max_depth=3)
    parts = [
        kind(6, max_depth=depth).fit(*table)
        for depth, table in [(None, (X, y)), (2, mixed_table(1, 50)), (3, mixed_table(2, 80))]
    ]
    for index, tree in enumerate(forest.trees_):
        part = parts[index // 2]
        assert_same_tree(tree, part.trees_[index])
        assert_array_equal(forest.estimators_samples_[index], part.estimators_samples_[index])
    expected = np.mean([outputs(parts[index // 2][index], NEW) for index in range(6)], axis=0)
    assert_allclose(outputs(reloaded(forest, tmp_path), NEW), expected)


@pytest.mark.parametrize("kind", [ft.RandomForestClassifier, ft.ExtraTreesClassifier])
def test_later_rows_may_lack_levels_and_classes(kind):
    X, y = {"wood": np.array(["ash", "elm", "oak"] * 20)}, np.array(["a", "e", "o"] * 20)
    forest = grown(kind(2).fit(X, y), 4, take(X, y != "a"), y[y != "a"], class_weight="balanced")
    assert forest.classes_.tolist() == ["a", "e", "o"]
    assert forest.predict_proba({"wood": ["elm", "oak"]}).tolist() == [[0, 1, 0], [0, 0, 1]]
    grown(forest, 5, {"wood": [None, None]}, ["o", "o"])
    assert forest[4].predict(X).tolist() == ["o"] * 60


def test_the_positive_class_stays_and_each_tree_keeps_its_class_weights(tmp_path):
    X = {"x": np.zeros(4)}
    forest = ft.ExtraTreesClassifier(1).fit(X, list("abbb"))
    grown(forest, 2, X, list("aaab"), class_weight="balanced")
    for each in forest, reloaded(forest, tmp_path):
        assert each.positive_ == "a"
        shares = [tree.node_values_.true_shares(0) for tree in each]
        assert_allclose(shares, [[0.25, 0.75], [0.75, 0.25]])
        assert_allclose(each.predict_proba(X)[0], [0.375, 0.625])


def ordered(*levels):
    return pd.Categorical(["low", "high"], levels, ordered=True)


TABLE = {"x": [1, 2], "wood": ["ash", "elm"], "grade": ordered("low", "high")}


@pytest.mark.parametrize(
    ("X", "y", "changes", "message"),
    [
        (TABLE | {"z": [1, 2]}, "ab", {}, "needs the forest's columns"),
        (dict(reversed(TABLE.items())), "ab", {}, "in their order"),
        (TABLE | {"x": ["1", "2"]}, "ab", {}, "'x' is categorical, but was numeric"),
        (TABLE | {"wood": ["ash", "yew"]}, "ab", {}, "'wood' has new levels, 'yew'"),
        (TABLE | {"grade": ordered("high", "low")}, "ab", {}, "'grade' has the order"),
        (TABLE, "bc", {}, "new classes, 'c'"),
        (TABLE, "ab", {"criterion": "gini"}, "change criterion"),
        (TABLE, "ab", {"max_features": 2, "min_level_rows": 2}, "max_features and min_level_rows"),
        (TABLE, "ab", {"monotonic_cst": {"x": 1}}, "change monotonic_cst"),
        (TABLE, "ab", {"costs": {("a", "b"): 2}}, "change costs"),
        (TABLE, "ab", {"positive": "a"}, "change positive"),
    ],
)
def test_what_the_trees_must_share_is_refused_by_name(X, y, changes, message):
    forest = ft.RandomForestClassifier(2, positive="b").fit(pd.DataFrame(TABLE), list("ab"))
    with pytest.raises(ValueError, match=f"warm_start .*{message}"):
        grown(forest, 4, pd.DataFrame(X), list(y), **changes)
    assert len(forest) == 2


@pytest.mark.parametrize("criteria", [("mae", "mse"), ("mse", "mae"), ("mse", "poisson")])
def test_a_regression_forest_keeps_its_criterion(criteria):
    forest = ft.RandomForestRegressor(2, criterion=criteria[0]).fit(*mixed_table())
    with pytest.raises(ValueError, match="cannot change criterion"):
        grown(forest, 4, *mixed_table(), criterion=criteria[1])


@pytest.mark.parametrize("change", ["cell", "targets", "weights", "max_samples", "bootstrap"])
def test_trees_of_other_samples_have_no_out_of_bag_errors(change):
    X, y = mixed_table()
    forest = ft.RandomForestRegressor(20, bootstrap=change != "bootstrap").fit(X, y)
    later = (
        X | {"b": np.append(X["b"][:-1], 9)} if change == "cell" else X,
        y[::-1] if change == "targets" else y,
        np.arange(1, 121) if change == "weights" else None,
    )
    forest.set_params(bootstrap=True, max_samples=50 if change == "max_samples" else None)
    for n_trees in 30, 40:  # the second time, only the first fit was different
        with pytest.raises(ValueError, match=r"oob_score .* other rows, weights"):
            grown(forest, n_trees, *later, oob_score=True)
        grown(forest, n_trees, *later, oob_score=False)
        with pytest.raises(ValueError, match="warm_start added trees"):
            forest.predict_interval(NEW)


def test_trees_of_other_limits_have_a_score_but_no_intervals():
    X, y = mixed_table()
    forest = ft.RandomForestRegressor(20, max_depth=1).fit(X, y)
    for n_trees in 30, 40:
        assert 0 < grown(forest, n_trees, X, y, max_depth=None, oob_score=True).oob_score_ < 1
        with pytest.raises(ValueError, match="warm_start added trees"):
            forest.predict_interval(NEW)
    assert forest.set_params(warm_start=False).fit(X, y).predict_interval(NEW).shape == (120, 2)


def test_a_forest_from_a_file_gains_trees_but_no_out_of_bag_errors(tmp_path):
    X, y = mixed_table()
    forest = reloaded(ft.RandomForestRegressor(30, oob_score=True).fit(X, y), tmp_path)
    with pytest.raises(ValueError, match=r"oob_score .* loaded from a file"):
        grown(forest, 40, X, y)
    grown(forest, 40, X, y, oob_score=False)
    whole = ft.RandomForestRegressor(40).fit(X, y)
    assert_array_equal(forest.predict(NEW), whole.predict(NEW))
    assert not hasattr(forest, "oob_score_")
    assert not hasattr(forest, "estimators_samples_")
    with pytest.raises(ValueError, match="warm_start added trees to a loaded forest"):
        forest.predict_interval(NEW)


@pytest.mark.parametrize("name", ["forest", "forest-of-numbers"])
def test_a_forest_of_an_earlier_release_gains_trees(name, tmp_path):
    forest = ft.load_model(SAVED / "format-2" / f"{name}.json")
    rng, n_kept = np.random.default_rng(0), len(forest)
    X = {
        column.name: rng.choice(column.levels, 50) if column.levels else rng.normal(size=50)
        for column in forest.columns_
    }
    X |= {
        c.name: rng.integers(0, 9, 50).astype("M8[D]") for c in forest.columns_ if c.kind == "date"
    }
    y, before = rng.choice(getattr(forest, "classes_", [1.0, 2.0]), 50), outputs(forest, X)
    back = reloaded(grown(forest, n_kept + 2, X, y, oob_score=False), tmp_path)
    assert_allclose(np.mean([outputs(tree, X) for tree in back[:n_kept]], axis=0), before)
    for tree, expected in zip(back.trees_, forest.trees_, strict=True):
        assert_same_tree(tree, expected)
    assert back.trees_[-1].impurity[0] > 0


class OwnFit(ft.RandomForestClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
@pytest.mark.parametrize("n_trees", [5, 10, 12])
@pytest.mark.parametrize(
    ("kind", "wrap"),
    [
        (ft.RandomForestClassifier, lambda forest: forest),
        (ft.ExtraTreesClassifier, clone),
        (ft.RandomForestClassifier, make_pipeline),
        (OwnFit, lambda forest: forest),
    ],
)
def test_no_earlier_tree_reaches_a_split(kind, wrap, n_trees):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.integers(0, 2, 60)
    fitted = kind(10, warm_start=True).fit(X, y).set_params(n_estimators=n_trees)
    result = ft.compare(
        {"fitted": wrap(fitted), "new": wrap(kind(n_trees))}, X, y, resampling=ft.KFold(3)
    )
    assert result["fitted"].score() == result["new"].score() < 0.75
    assert len(fitted) == 10
