"""The oblique forests: what they learn, and that they are ordinary models."""

import copy
import json
import os
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.models.protocol import FitContext
from fasttree.models.store.fields import pack_array, read_array
from fasttree.models.store.file import _checksum, _lines
from fasttree.tree import training
from tests.models.test_forests import outputs
from tests.models.test_sums import houses

KINDS = [ft.ObliqueForestClassifier, ft.ObliqueForestRegressor]
each_kind = pytest.mark.parametrize("kind", KINDS)


def problem(kind, n=600, seed=0):
    X, y = houses(n, seed)
    return X, np.digitize(y, [300, 500]) if kind.task == "classification" else y


def assert_valid(forest, X):
    """Loading checks every array; and each training row must reach the leaf that it grew."""
    assert np.isfinite(outputs(forest, X)).all()
    assert np.isfinite(forest.feature_importances_).all()
    assert_array_equal(outputs(pickle.loads(pickle.dumps(forest)), X), outputs(forest, X))
    each = zip(forest.trees_, forest.estimators_samples_, forest.apply(X).T, strict=True)
    for tree, rows, leaves in each:
        counts = np.bincount(leaves[rows], minlength=tree.node_count)
        assert_array_equal(counts, tree.n_node_samples * ~tree.is_split)


def test_a_diagonal_is_learned_better_than_by_a_random_forest():
    X = np.random.default_rng(0).normal(size=(3000, 8)) * 10.0 ** np.arange(-4, 4)
    signal = (X / X.std(axis=0))[:, :5] @ [1, -1, 1, -1, 1]
    for oblique, plain, y in (
        (ft.ObliqueForestClassifier, ft.RandomForestClassifier, signal > 0),
        (ft.ObliqueForestRegressor, ft.RandomForestRegressor, signal),
    ):
        forests = [kind(30).fit(X[:1000], y[:1000]) for kind in (oblique, plain)]
        own, other = (1 - forest.score(X[1000:], y[1000:]) for forest in forests)
        assert own < 0.6 * other
        assert forests[0].feature_importances_[:5].min() > forests[0].feature_importances_[5:].max()


def test_slopes_follow_a_line_between_its_rows_but_do_not_run_away():
    x = np.arange(200.0)[:, None]
    forest = ft.ObliqueForestRegressor(10, min_samples_split=40).fit(x, 3 * x[:, 0])
    assert_allclose(forest.predict(x[5:-5] + 0.3), 3 * x[5:-5, 0] + 0.9, atol=0.2)
    assert_allclose(forest.predict([[-1e300], [1e9]]), [0, 597], atol=3)


def test_an_infinite_value_is_predicted_as_a_very_large_one():
    X = np.random.default_rng(0).uniform(0, 10, (600, 3))
    forest = ft.ObliqueForestRegressor(10).fit(X, X @ [10, 3, 1])
    for way in -1, 1:
        infinite, large = (forest.predict([[way * far, 5, 5]]) for far in (np.inf, 1e100))
        assert infinite == large
        assert infinite == pytest.approx(70 + 50 * way, abs=20)


def test_training_rows_with_opposite_infinities_get_the_slopes_that_they_were_fitted_with():
    X = np.random.default_rng(0).uniform(0, 10, (600, 2))
    y = X.sum(axis=1)
    X[:20], y[:20] = [np.inf, -np.inf], 7
    forest = ft.ObliqueForestRegressor(10, min_samples_split=2).fit(X, y)
    assert forest.predict(X[:1]) == pytest.approx(7)


@pytest.mark.parametrize("effect", [0, 1.5])
def test_many_levels_help_if_they_matter_and_do_no_harm_if_not(effect):
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(2, 6000)), rng.integers(0, 300, (3, 6000))
    y = numbers.sum(axis=0) + effect * rng.normal(size=300)[codes[0]] + rng.normal(size=6000) > 0
    X, forest = np.vstack([numbers, codes]).T, KINDS[0](30, categorical_features=[2, 3, 4])
    with_levels = forest.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])
    without = KINDS[0](30).fit(X[:3000, :2], y[:3000]).score(X[3000:, :2], y[3000:])
    assert with_levels - without > (0.06 if effect else -0.015)


def test_columns_too_sparse_for_a_sample_are_judged_on_all_rows():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 600)) < 0.01
    y = X[:, :80] @ rng.normal(size=80)
    kinds = ft.ObliqueForestRegressor, ft.RandomForestRegressor
    own, other = (kind(6).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) for kind in kinds)
    assert own > other - 0.025


def test_being_missing_is_learned():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    X[y := np.arange(1000) % 3 == 0, 0] = np.nan
    assert KINDS[0](20).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.98


@each_kind
def test_it_predicts_the_mean_of_its_trees_as_the_reference_does(kind):
    (X, y), new = problem(kind), problem(kind, 80, 1)[0]
    new.loc[::7, "area"], new.loc[::5, "age"], new.loc[::9, "town"] = np.inf, -np.inf, "new"
    forest, plain = kind(4).fit(X, y), getattr(ft.reference, kind.__name__)(4).fit(X, y)
    assert all(len(tree.sums.weight) for tree in forest.trees_)
    assert any(tree.is_categorical.any() for tree in forest.trees_)
    assert_array_equal(outputs(forest, new), sum(outputs(tree, new) for tree in forest) / 4)
    assert_array_equal(outputs(forest, new), outputs(plain, new))
    assert_array_equal(forest.predict(new), plain.predict(new))
    assert_array_equal(forest.apply(new), plain.apply(new))
    assert_array_equal(forest.apply(new).T, [tree.apply(new) for tree in forest])
    paths, starts = forest.decision_path(new)
    assert paths[np.arange(80), starts[2] + forest.apply(new)[:, 2]].all()
    assert len(forest.predict(new[:0])) == 0
    assert_valid(forest, X)


@each_kind
def test_a_row_s_prediction_does_not_depend_on_the_rows_beside_it(kind):
    X = np.random.default_rng(0).normal(size=(20_000, 40))  # more than one block
    forest = kind(3).fit(X[:500], (X[:500, 0] + X[:500, 1]).round())
    assert_array_equal(outputs(forest, X)[::97], outputs(forest, X[::97]))
    assert_array_equal(forest.apply(X)[::97], forest.apply(X[::97]))


@each_kind
@pytest.mark.parametrize("is_weighted", [False, True])
def test_threads_and_simd_levels_do_not_change_the_forest(kind, is_weighted, monkeypatch):
    X, y = problem(kind, 6000)
    X = X.join(pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 60))).add_prefix("x"))
    weights = np.random.default_rng(1).exponential(size=6000) if is_weighted else None

    def grown(n_jobs):
        forest = kind(3, n_jobs=n_jobs).fit(X, y, weights)
        return outputs(forest, X[:300]).tobytes(), forest.feature_importances_.tobytes()

    expected = grown(1)
    assert grown(2) == grown(7) == expected
    for level in training.SIMD_LEVELS[:-1]:
        monkeypatch.setenv("FASTTREE_CPU", level)
        assert grown(1) == expected


@each_kind
def test_the_seed_decides_the_forest_and_other_rows_do_not(kind):
    X, y = problem(kind)
    rows, forest = np.flatnonzero(X.town != "a"), kind(4)
    expected = outputs(kind(4).fit(X.iloc[rows], y[rows]), X.iloc[rows])
    assert_array_equal(outputs(forest.fit_rows(forest.prepare(X, y), rows), X.iloc[rows]), expected)
    assert np.isin(forest.fit(X, y, X.town != "a").estimators_samples_[0], rows).all()
    other = kind(4, random_state=1).fit(X.iloc[rows], y[rows])
    assert (outputs(other, X.iloc[rows]) != expected).any()


@each_kind
def test_noise_gets_large_nodes_and_a_fine_pattern_small_ones(kind):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    noisy = kind(20).fit(X, X[:, 0] + rng.normal(size=4000) > 0.5)
    y = (X * 20).astype(int).sum(axis=1) % 2
    assert kind(20).fit(X, y).min_samples_split_ <= 10 < noisy.min_samples_split_
    assert noisy[0].min_samples_split == noisy.min_samples_split_


@each_kind
def test_choosing_a_size_gives_the_forest_of_that_size(kind):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = X[:, 0] + rng.normal(size=3000) > 0.5
    chosen = kind(24).fit(X, y)
    given = kind(24, min_samples_split=chosen.min_samples_split_).fit(X, y)
    assert chosen.min_samples_split_ > 10
    assert_array_equal(chosen.apply(X), given.apply(X))
    assert_allclose(outputs(chosen, X), outputs(given, X), atol=1e-12)


@each_kind
def test_limits_hold(kind):
    X, y = problem(kind)
    forest = kind(4, max_depth=5, min_samples_leaf=9, min_samples_split=0.05).fit(X, y)
    for tree in forest.trees_:
        assert tree.max_depth == 5
        assert tree.n_node_samples.min() >= 9
        assert tree.n_node_samples[tree.is_split].min() >= forest.min_samples_split_ == 30
    for tree in kind(4, min_weight_fraction_leaf=0.05).fit(X, y, X.area**2).trees_:
        weights = tree.weighted_n_node_samples
        assert 0.1 > weights.min() / weights[0] >= 0.05


@each_kind
def test_each_row_is_scored_by_the_trees_that_left_it_out(kind):
    X, y = problem(kind, 200)
    forest = kind(20, oob_score=True).fit(X, y)
    is_out = np.array(
        [np.bincount(rows, minlength=200) == 0 for rows in forest.estimators_samples_]
    )
    assert (is_out.sum(axis=0) == 2).all()
    assert (is_out.sum(axis=1) == 20).all()
    means = sum(outputs(tree, X).T * own for tree, own in zip(forest, is_out, strict=True)).T / 2
    if kind.task == "regression":
        assert_allclose(forest.oob_prediction_, means)
        assert forest.oob_score_ == pytest.approx(1 - np.mean((means - y) ** 2) / y.var())
    else:
        assert_allclose(forest.oob_decision_function_, means)
        assert forest.oob_score_ == np.mean(means.round(9).argmax(axis=1) == y)
    with pytest.warns(UserWarning, match="100 of 200 rows .* use more trees"):
        kind(10, oob_score=True).fit(X, y)


def test_groups_are_left_out_whole_so_that_they_flatter_nothing():
    rng, groups = np.random.default_rng(0), np.arange(200).repeat(5)
    X, y = rng.normal(size=(200, 4))[groups], rng.normal(size=200)[groups]
    X += rng.normal(0, 0.01, X.shape)
    assert KINDS[1](20, oob_score=True).fit(X, y).oob_score_ > 0.8
    forest = KINDS[1](20, oob_score=True).fit(X, y, groups=groups)
    assert forest.oob_score_ < 0
    for rows in forest.estimators_samples_:
        assert set(np.bincount(groups[rows])) == {0, 5}


def test_a_row_that_repeats_is_left_out_with_its_copies():
    X, y = problem(KINDS[1], 100)
    forest = KINDS[1](4)
    forest.fit_rows(forest.prepare(X, y), np.arange(100).repeat(2), FitContext())
    assert all(set(np.bincount(rows)) == {0, 2} for rows in forest.estimators_samples_)


@pytest.mark.parametrize("n_groups", [0, 8, 400])
def test_intervals_cover_new_rows(n_groups):
    rng = np.random.default_rng(0)
    X = rng.random((6000, 4))
    y = 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=6000) * (0.2 + X[:, 2])
    groups = rng.integers(0, n_groups, 2000) if n_groups else None
    forest = KINDS[1](60).fit(X[:2000], y[:2000], groups=groups)
    low, high = forest.predict_interval(X[2000:]).T
    assert 0.88 < np.mean((low <= y[2000:]) & (y[2000:] <= high)) < 0.94


def test_weights_and_costs_move_the_predictions():
    rng = np.random.default_rng(0)
    X, kind = rng.normal(size=(1500, 3)), KINDS[0]
    y = X[:, 0] + X[:, 1] + 2 * rng.normal(size=1500) > 2.5
    new = rng.normal(size=(1000, 3))
    usual = kind(20).fit(X, y).predict(new).mean()
    weighted = kind(20, class_weight={True: 6}).fit(X, y)
    assert weighted.predict(new).mean() > 2 * usual
    assert_array_equal(weighted.predict(new), kind(20).fit(X, y, 1 + 5 * y).predict(new))
    costly = kind(20, costs={(True, False): 6}, positive=False).fit(X, y)
    assert costly.predict(new).mean() > 2 * usual
    assert costly.predict_proba(new)[:, 1].mean() == pytest.approx(y.mean(), abs=0.04)
    assert costly.positive_ is False
    assert_valid(costly, X)
    numbers = KINDS[1](10).fit(np.vstack([X, X]), [0] * 1500 + [1] * 1500, [1] * 1500 + [9] * 1500)
    assert numbers.predict(new).mean() == pytest.approx(0.9, abs=0.03)


def hostile_column(rng, n, earlier):
    values = rng.normal(size=n)
    column = [
        np.full(n, rng.choice([0, 7, np.nan, np.inf])),
        earlier,
        values * 10.0 ** rng.choice([-320, -200, -90, 0, 90, 200, 307]),
        values + 10.0 ** rng.choice([9, 15]),
        np.sign(values) * np.finfo(float).max,
        np.where(rng.random(n) < 0.05, 1e30, values),
        values.round(),
        np.where(values > 0, 0.0, -0.0),
    ][rng.integers(8)].copy()
    for odd in np.nan, np.inf, -np.inf:
        column[rng.random(n) < rng.choice([0, 0, 0.1, 0.6])] = odd
    return column


@each_kind
@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 5, 20, 130, 400]), st.sampled_from([1, 5, 50]))
@pytest.mark.filterwarnings("ignore:.*weight")
def test_hostile_tables_give_valid_forests(kind, seed, n, n_columns):
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=n)]
    for _ in range(n_columns):
        columns.append(hostile_column(rng, n, columns[-1]))
    if rng.random() < 0.5:
        columns[-1] = np.where(rng.random(n) < 0.2, None, rng.integers(0, n, n).astype(str))
    X, y = {f"x{j}": each for j, each in enumerate(columns[rng.integers(2) :])}, columns[0]
    if kind.task == "classification":
        y = y.argsort().argsort() * rng.choice([2, 7, 300]) // n
    else:
        y = y.clip(-1.7, 1.7) * 10.0 ** rng.choice([-320, -150, 0, 0, 150, 275, 308])
    weights = [None, rng.random(n) + 0.1, 10.0 ** rng.uniform(-40, 40, n)][rng.integers(3)]
    forest = kind(3, max_features=rng.choice([0.3, 1.0])).fit(X, y, weights)
    assert_valid(forest, X)
    if kind.task == "regression":
        new = {name: rng.permutation(column) for name, column in X.items()}
        slack = abs(y).max() * 1e-12 + 1e-322
        assert y.min() - slack <= forest.predict(new).min() <= forest.predict(new).max()
        assert forest.predict(new).max() <= y.max() + slack


@each_kind
def test_two_rows_are_told_apart(kind):
    assert kind().fit([[0], [1]], [0, 1]).predict([[0], [1]]).round().tolist() == [0, 1]


@each_kind
def test_it_is_saved_pickled_and_copied_to_the_bit(kind, tmp_path):
    X, y = problem(kind)
    X = X.drop(columns=["state", "sold"])
    forest = kind(20, oob_score=True).fit(X, y)
    ft.save_model(forest, tmp_path / "forest.json")
    ft.save_model(forest[3], tmp_path / "tree.json")
    assert_array_equal(outputs(ft.load_model(tmp_path / "tree.json"), X), outputs(forest[3], X))
    loaded = ft.load_model(tmp_path / "forest.json")
    for twin in loaded, pickle.loads(pickle.dumps(forest)), copy.copy(forest):
        assert repr(twin) == repr(forest)
        assert (twin.oob_score_, twin.min_samples_split_) == (
            forest.oob_score_,
            forest.min_samples_split_,
        )
        assert_array_equal(outputs(twin, X), outputs(forest, X))
        assert_array_equal(twin.feature_importances_, forest.feature_importances_)
        if kind.task == "regression":
            assert_array_equal(twin.predict_interval(X), forest.predict_interval(X))
    X.to_csv(tmp_path / "rows.csv", index=False)
    ft.predict_file(loaded, tmp_path / "rows.csv", tmp_path / "out.parquet")
    assert_array_equal(pd.read_parquet(tmp_path / "out.parquet").iloc[:, 0], forest.predict(X))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("slope_weight", 1e300, "impossible range"),
        ("slope_weight", np.nan, "not finite"),
        ("slope_centre", -1e99, "impossible range"),
        ("slope_range", 1e99, "impossible range"),
        ("has_slope", None, "has no slopes"),
        ("fills", None, "names a column that does not exist"),
        ("fills", 12345.0, "differ in their fills"),
        ("estimator", "RandomForestRegressor", "no sums of columns"),
        ("min_samples_split", 1, "below 2"),
    ],
)
def test_a_file_with_a_wrong_field_is_refused(name, value, words, tmp_path):
    ft.save_model(KINDS[1](2).fit(*problem(KINDS[1])), path := tmp_path / "forest.json")
    document = json.loads(path.read_text())
    (group,) = document["trees"]
    if name == "estimator":
        document |= {name: value, "parameters": {}}
    elif name in document["forest"]:
        document["forest"][name] = value
    elif value is None:
        del group[name]
    else:
        array = read_array(group, name, float)
        array[0] = value
        group[name] = pack_array(array)
    document["checksum"] = _checksum(document)
    with path.open("w") as stream:
        stream.writelines(_lines(document))
    with pytest.raises(ValueError, match=words):
        ft.load_model(path)


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        (KINDS[0], {"monotonic_cst": [1]}, "monotonic_cst is not supported by an oblique forest"),
        (KINDS[1], {"criterion": "poisson"}, "'poisson' is not supported by an oblique forest"),
        (KINDS[1], {"criterion": "absolute_error"}, "not supported by an oblique forest"),
        (KINDS[0], {"min_samples_split": "best"}, "min_samples_split must be 'auto'"),
        (KINDS[0], {"class_weight": "balanced_subsample"}, "class_weight must be"),
        (KINDS[1], {"n_estimators": 0}, "n_estimators must be"),
    ],
)
def test_what_does_not_apply_is_refused_before_the_table_is_read(kind, arguments, words):
    with pytest.raises(ValueError, match=words):
        kind(**arguments).fit(None, None)


@each_kind
def test_shap_values_and_partitions_are_refused(kind):
    X, y = problem(kind, 50)
    forest = kind(2).fit(X, y)
    for model in forest, forest[0]:
        with pytest.raises(ValueError, match=r"SHAP values are not supported .* oblique forest"):
            model.shap_values(X)
    frame = pytest.importorskip("dask.dataframe").from_pandas(X, npartitions=2)
    with pytest.raises(ValueError, match=f"{kind.__name__} is not supported on a partitioned"):
        kind().fit(frame, y)


def test_progress_counts_every_tree_and_ctrl_c_leaves_the_forest_as_it_was():
    X, y = problem(KINDS[1])
    forest, seen = KINDS[1](25), []
    prepared = forest.prepare(X, y)
    forest.fit_rows(prepared, None, FitContext(progress=lambda *counts: seen.append(counts)))
    assert seen == [(done, 25) for done in range(1, 26)]
    expected, forest.n_estimators = forest.predict(X), 5000
    context = FitContext(progress=lambda *_: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        forest.fit_rows(prepared, None, context)
    assert_array_equal(forest.predict(X), expected)


@each_kind
@pytest.mark.filterwarnings("ignore:.*does not inherit")
def test_scikit_learn_s_checks_pass(kind):
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(kind(5), on_fail=None, on_skip=None)
    assert len(results) > 40
    # Repeated rows can fall in different tenths, where a row of twice the weight is in one.
    failed = {each["check_name"] for each in results if each["status"] == "failed"}
    assert failed <= {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")}


def test_a_few_rows_that_hold_nearly_all_the_variance_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 6))
    X[:, 5] = rng.random(len(X)) < 0.001
    y = X[:, 0] + 1000 * X[:, 5]
    forest = ft.ObliqueForestRegressor(10).fit(X[:20_000], y[:20_000])
    assert forest.score(X[20_000:], y[20_000:]) > 0.9
