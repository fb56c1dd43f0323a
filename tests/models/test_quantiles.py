"""`predict_quantiles` and `predict_interval` of the regression trees and forests."""

import copy
import json
import pickle
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fasttree as ft
from fasttree._core.fitted.spreads import means_and_spreads
from fasttree.models.protocol import FitContext
from fasttree.models.store.file import _checksum
from fasttree.splits.rules import FoldRules

pytestmark = pytest.mark.filterwarnings("error")

tree = partial(ft.DecisionTreeRegressor, prune="auto")
forest = partial(ft.RandomForestRegressor, n_estimators=60)
both = pytest.mark.parametrize("make", [tree, forest], ids=["tree", "forest"])


def table(n_rows, seed=0):
    """The first column sets the mean, and the noise is five times as large in its upper half."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 2))
    return X, 20 + 10 * X[:, 0] + np.where(X[:, 0] > 0.5, 2.5, 0.5) * rng.normal(size=n_rows)


def is_covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize(
    "model",
    [
        tree(),
        tree(prune="cv"),
        tree(prune="1se", merge_leaves=True),
        tree(prune=None, shrinkage="cv"),
        tree(prune=None, shrinkage="cv", ccp_alpha=0.01),
        tree(criterion="poisson"),
        tree(monotonic_cst=[1, 0]),
        forest(),
        forest(max_depth=4),
        forest(max_samples=0.2, ccp_alpha=0.01),
        forest(splitter="random", n_estimators=130),
    ],
    ids=repr,
)
def test_intervals_cover_and_follow_the_scatter(model):
    model.fit(*table(8000))
    X, y = table(6000, 1)
    is_noisy, widths = X[:, 0] > 0.5, np.ptp(model.predict_interval(X), axis=1)
    for rows in is_noisy, ~is_noisy:
        assert is_covered(model, X[rows], y[rows]).mean() == pytest.approx(0.9, abs=0.045)
    assert is_covered(model, X, y, 0.5).mean() == pytest.approx(0.5, abs=0.04)
    assert widths[is_noisy].mean() > 2 * widths[~is_noisy].mean()


def test_a_large_table_calibrates_on_a_sample():
    X, y = table(120_000)
    for model in tree(max_depth=6), tree(max_depth=6, prune="cv"), forest(max_samples=500):
        covered = is_covered(model.fit(X, y), *table(20_000, 1))
        assert covered.mean() == pytest.approx(0.9, abs=0.015)


@both
def test_quantiles_are_skewed_as_the_target_is_and_never_cross(make):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 4, (3000, 1))
    model = make().fit(X, X[:, 0] * rng.exponential(size=3000))
    levels = np.array([0.9, 0.1, 0.5, 0.5])
    assert_allclose(model.predict_quantiles([[3]], levels)[0], -3 * np.log(1 - levels), 0.1, 0.1)
    found = model.predict_quantiles(X[:50], np.linspace(0.001, 0.999, 200))
    assert (np.diff(found) >= 0).all()
    assert found.min() >= 0
    assert_array_equal(model.predict_interval(X), model.predict_quantiles(X, [0.05, 0.95]))


@both
@pytest.mark.parametrize("n_rows", [1000, 8000])
def test_weights_say_which_rows_must_be_covered(make, n_rows):
    rng = np.random.default_rng(0)
    is_heavy = rng.random(n_rows) < 0.3
    y = rng.normal(size=n_rows) * np.where(is_heavy, 1, 10)
    model = make().fit(np.zeros((n_rows, 1)), y, np.where(is_heavy, 500.0, 1))
    assert_allclose(model.predict_interval([[0]]), [[-1.645, 1.645]], atol=0.3)


@both
def test_rows_of_no_weight_are_absent(make):
    X, y = table(400)
    kept = np.arange(400) % 4 > 0
    weighted = make().fit(X, np.where(kept, y, -1e6), kept * 1.0)
    assert_allclose(weighted.predict_interval(X), make().fit(X[kept], y[kept]).predict_interval(X))


@both
@pytest.mark.parametrize("group_rows", [2, 10])
def test_with_groups_they_cover_new_groups(make, group_rows):
    def grouped(seed):
        X, y = table(600, seed)
        return X.repeat(group_rows, axis=0), y.repeat(group_rows)

    model = make(n_estimators=100) if make is forest else make()
    model.fit(*grouped(0), groups=np.arange(600).repeat(group_rows))
    assert is_covered(model, *table(3000, 1)).mean() == pytest.approx(0.9, abs=0.04)
    assert is_covered(model.fit(*grouped(0)), *table(3000, 1)).mean() < 0.84


@both
def test_in_time_order_they_allow_for_drift(make):
    times = np.arange(2200.0)
    X, y = times[:, None], times / 10 + np.random.default_rng(0).normal(size=2200)
    model, forward = make(), FitContext(FoldRules(is_forward=True))
    model.fit_rows(model.prepare(X[:2000], y[:2000]), None, forward)
    assert is_covered(model, X[2000:], y[2000:]).mean() > 0.7
    assert is_covered(make().fit(X[:2000], y[:2000]), X[2000:], y[2000:]).mean() < 0.2


@both
@pytest.mark.parametrize("value", [0.0, 0.1, -1e300, 1e-300])
def test_a_constant_target_is_its_own_interval(make, value):
    X = table(60)[0]
    assert_array_equal(make().fit(X, np.full(60, value)).predict_interval(X), value)


def tied_table(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (n_rows, 1))
    amounts, chance = rng.lognormal(3, 1, n_rows), rng.random(n_rows)
    targets = {
        "rare claims": amounts * (chance < 0.03),
        "refunds": -amounts * (chance < 0.06 * X[:, 0]),
        "ratings": (3 + 0.6 * X[:, 0] + 0.7 * rng.normal(size=n_rows)).round().clip(1, 5),
        "tariffs": np.where(chance < 0.8, np.where(X[:, 0] < 2, 9.99, 19.99), amounts),
    }
    return X, targets[kind]


@pytest.mark.parametrize("kind", ["rare claims", "refunds", "ratings", "tariffs"])
@pytest.mark.parametrize(
    "model",
    [
        tree(),
        tree(prune="cv"),
        tree(prune_metric="mae", merge_leaves=True),
        forest(),
        forest(max_depth=2),
    ],
    ids=repr,
)
def test_a_value_that_many_rows_of_a_leaf_share_is_not_just_missed(model, kind):
    for seed in range(4):
        model.fit(*tied_table(kind, 2000, seed))
        X, y = tied_table(kind, 5000, 9)
        assert is_covered(model, X, y).mean() > 0.875
        assert is_covered(model, X, y, 0.5).mean() > 0.45


@both
def test_ctrl_c_while_ties_are_covered_leaves_the_model_as_it_was(make, monkeypatch):
    X, y = table(100)
    expected = (model := make().fit(X, y)).predict_interval(X)
    monkeypatch.setattr(
        "fasttree.models.quantiles.covering_ties", Mock(side_effect=KeyboardInterrupt)
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, -y)
    assert_array_equal(model.predict_interval(X), expected)


@pytest.mark.parametrize(("n_trees", "groups"), [(10, None), (100, np.arange(2500) // 20)])
def test_trees_that_agree_and_err_do_not_blow_the_intervals_up(n_trees, groups):
    rng = np.random.default_rng(0)
    X = rng.random((2500, 4))
    model = forest(n_estimators=n_trees).fit(X, 1.0 * (rng.random(2500) < X[:, 0]), groups=groups)
    assert np.ptp(model.predict_interval(rng.random((500, 4))), axis=1).mean() < 1.5


@pytest.mark.parametrize("n_rows", [150, 1500])
def test_trees_that_differ_only_by_rounding_have_no_spread(n_rows):
    for seed in range(6):
        X, y = tied_table("ratings", n_rows, seed)
        model = ft.ObliqueForestRegressor(n_estimators=20).fit(X, y)
        assert np.ptp(model.predict_interval(X), axis=1).max() < 4


def test_the_sample_does_not_follow_a_period_of_the_table():
    steps = np.arange(100_000)
    y = np.random.default_rng(0).normal(size=len(steps)) * np.where(steps % 10 == 4, 0.1, 1)
    X = np.zeros((len(y), 1))
    model = forest(n_estimators=2).fit(X, y, groups=steps // 10)
    assert is_covered(model, X, y).mean() == pytest.approx(0.9, abs=0.015)


@both
@pytest.mark.parametrize("factor", [1e-305, 1e-160, 1e100, 1e200, 1e307])
def test_extreme_targets_are_covered(make, factor):
    (X, y), (X_new, y_new) = table(1500), table(2000, 1)
    model = make().fit(X, (y - 25) * factor)
    assert np.isfinite(model.predict_interval(X_new, 0.99)).all()
    assert is_covered(model, X_new, (y_new - 25) * factor).mean() == pytest.approx(0.9, abs=0.035)


@both
def test_threads_batches_files_and_pickles_change_nothing(make, tmp_path):
    X, y = table(4000)
    model, levels = make(n_jobs=1).fit(X, y), [0.01, 0.3, 0.95]
    expected = model.predict_quantiles(X, levels)
    ft.save_model(model, path := tmp_path / "model.json")
    others = make(n_jobs=3).fit(X, y), ft.load_model(path), pickle.loads(pickle.dumps(model))
    for other in *others, copy.copy(model):
        assert_array_equal(other.predict_quantiles(X, levels), expected)
    assert_array_equal(model.predict_quantiles(X[7:8], levels), expected[7:8])
    assert_array_equal(model.predict_quantiles(sparse.csr_matrix(X), levels), expected)
    assert model.predict_interval(X[:0]).shape == (0, 2)
    assert len(json.dumps(json.loads(path.read_text())["calibration"])) < 6000


@pytest.mark.parametrize("n_trees", [1, 2, 5])
def test_a_forest_of_few_trees_covers_too(n_trees):
    model = forest(n_estimators=n_trees).fit(*table(4000))
    assert 0.87 < is_covered(model, *table(4000, 1)).mean() < 0.96


def test_the_scatter_among_the_trees_that_count():
    values = np.array([[1.0, 1, 1], [2, 5, 2], [6, 3, 3]])
    counts = np.array([[1, 0, 0], [1, 1, 1], [1, 1, 0]], bool)
    expected = [[3, 4, np.nan], [6 / np.sqrt(6), 2 / np.sqrt(2), np.nan]]
    assert_allclose(means_and_spreads(values, counts), expected)


@pytest.mark.parametrize(
    ("make", "change", "setting"),
    [(tree, {"prune": None}, "prune='auto'"), (forest, {"bootstrap": False}, "bootstrap=True")],
)
def test_a_model_without_held_out_rows_says_what_to_set(make, change, setting):
    X, y = table(50)
    with pytest.raises(ValueError, match="not fitted"):
        make().predict_interval(X)
    model = make().fit(X, y).set_params(**change).fit(X, y)
    with pytest.raises(ValueError, match=f"holds out none; fit it with {setting}"):
        model.predict_interval(X)


@both
def test_too_few_rows_are_refused(make):
    X, y = table(10)
    with pytest.raises(ValueError, match="too few rows"):
        make().fit(X[:1], y[:1]).predict_quantiles(X, [0.5])
    with pytest.raises(ValueError, match="too few rows or groups"):
        make().fit(X, y, groups=[1] * 10).predict_quantiles(X, [0.5])
    with pytest.raises(ValueError, match=r"10 rows.* a coverage of up to 0\.818"):
        make().fit(X, y).predict_interval(X)
    assert make().fit(X, y).predict_interval(X, 0.8).shape == (10, 2)


def test_a_model_of_an_earlier_release_must_be_fitted_again():
    model = ft.load_model(Path(__file__).parent / "saved" / "format-2" / "forest-of-numbers.json")
    with pytest.raises(ValueError, match="an earlier release saved it; fit it again"):
        model.predict_interval(np.zeros((1, model.n_features_in_)))


@pytest.mark.parametrize("wrong", [0, 1, 90, -0.1, np.nan, True, "0.9", None, [], [[0.5]]])
def test_impossible_levels_are_refused(wrong):
    model = tree().fit(*table(30))
    with pytest.raises(ValueError, match="coverage must be above 0 and below 1"):
        model.predict_interval([[0, 0]], wrong)
    with pytest.raises(ValueError, match="quantiles must be numbers above 0 and below 1"):
        model.predict_quantiles([[0, 0]], wrong)


@pytest.mark.parametrize(
    "change",
    [
        {"levels": []},
        {"levels": [0.5, 0.1]},
        {"edges": ["nan"]},
        {"ratios": [0.0]},
        {"levels": [0.25, 0.75], "ratios": [1.0, 0.0]},
        {"error_unit": -1.0},
        {"spread_unit": 0.0},
        {"spread_share": 2.0},
        {"is_never_negative": 1},
    ],
)
def test_a_damaged_calibration_is_refused(change, tmp_path):
    ft.save_model(tree().fit(*table(30)), path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["calibration"] |= change
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    with pytest.raises(ValueError, match=list(change)[-1] + "|units"):
        ft.load_model(path)
