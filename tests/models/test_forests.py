import copy
import io
import os
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.tree import ensemble
from tests.tree.problems import assert_same_tree

KINDS = ["RandomForestClassifier", "RandomForestRegressor"]


def mixed_table(seed=0, n_rows=120, n_classes=3):
    """Numbers with missing values beside text, and classes that depend on them."""
    rng = np.random.default_rng(seed)
    numbers, codes = rng.normal(size=(3, n_rows)), rng.integers(0, 4, n_rows)
    signal = numbers[0] + codes % 2 + rng.normal(size=n_rows) / 2
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    X = dict(zip("abc", numbers, strict=True)) | {"text": np.array(list("pqrs"))[codes]}
    return X, signal.argsort().argsort() * n_classes // n_rows


def take(X, rows):
    return {name: column[rows] for name, column in X.items()}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("arguments", [{}, {"splitter": "random", "bootstrap": False}])
def test_the_reference_grows_the_same_forest(kind, arguments):
    X, y = mixed_table(n_rows=60)
    fast = getattr(ft, kind)(3, max_features=2, **arguments).fit(X, y)
    plain = getattr(ft.reference, kind)(3, max_features=2, **arguments).fit(X, y)
    for tree, expected in zip(fast.trees_, plain.trees_, strict=True):
        assert_same_tree(tree, expected)
    assert len({tree.threshold.tobytes() for tree in fast.trees_}) == 3
    assert_allclose(outputs(fast, X), outputs(plain, X), atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("min_samples_leaf", [1, 7])
def test_a_forest_predicts_the_mean_of_its_trees(kind, min_samples_leaf, monkeypatch):
    monkeypatch.setattr(ensemble, "_STEP_ROWS", 50)
    X, y = mixed_table()
    forest = getattr(ft, kind)(5, min_samples_leaf=min_samples_leaf).fit(X, y)
    X = mixed_table(1)[0]
    mean = sum(outputs(tree, X) for tree in forest.estimators_) / 5
    assert_array_equal(outputs(forest, X), mean)
    assert_array_equal(forest.predict(X), mean if mean.ndim == 1 else mean.round(9).argmax(axis=1))
    assert_array_equal(forest.apply(X).T, [tree.apply(X) for tree in forest.estimators_])
    paths, starts = forest.decision_path(X)
    assert_array_equal(np.diff(starts), [tree.node_count for tree in forest.trees_])
    assert paths[np.arange(120), starts[2] + forest.apply(X)[:, 2]].all()
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert len(forest.predict(take(X, slice(0)))) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_seed_changes_the_forest(kind):
    X, y = mixed_table(n_rows=2500)

    def predicted(rows=slice(None), **arguments):
        forest = getattr(ft, kind)(4, max_depth=6, **arguments)
        return outputs(forest.fit(take(X, rows), y[rows]), X)

    expected = predicted(n_jobs=1)
    assert_array_equal(predicted(n_jobs=3), expected)
    assert_array_equal(predicted(n_jobs=8), expected)
    assert_allclose(predicted(np.random.default_rng(0).permutation(2500)), expected, atol=1e-12)
    assert not np.allclose(predicted(random_state=1), expected)
    assert not np.allclose(predicted(random_state=None), predicted(random_state=None))


@pytest.mark.parametrize(("max_samples", "n_draws"), [(None, 120), (30, 30), (0.5, 60), (1e-9, 1)])
def test_max_samples(max_samples, n_draws):
    forest = ft.RandomForestRegressor(1, max_samples=max_samples).fit(*mixed_table())
    assert forest.trees_[0].weighted_n_node_samples[0] == n_draws


def test_every_row_is_as_likely_to_be_drawn():
    prepared = ft.RandomForestClassifier().prepare(*mixed_table())
    samples = BootstrapSamples(prepared, np.arange(100), None, None, 1)
    counts = np.array([samples.counts(seed, seed) for seed in range(2000)])
    assert not counts[:, 100:].any()
    assert abs(counts[:, :100].mean(axis=0) - 1).max() < 0.1
    assert (counts[:, :100] == 0).mean() == pytest.approx(0.99**100, abs=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_out_of_bag_rows_are_predicted_by_the_trees_that_lack_them(kind):
    X, y = mixed_table()
    forest = getattr(ft, kind)(30, oob_score=True).fit(X, y)
    is_out = np.array([~np.isin(np.arange(len(y)), rows) for rows in forest.estimators_samples_])
    assert_array_equal((~is_out).sum(axis=1), [tree.n_node_samples[0] for tree in forest.trees_])
    each = np.array([outputs(tree, X).reshape(len(y), -1) for tree in forest.estimators_])
    means = (each * is_out[:, :, None]).sum(axis=0) / is_out.sum(axis=0)[:, None]
    if forest.task == "classification":
        assert_allclose(forest.oob_decision_function_, means)
        assert forest.oob_score_ == np.mean(means.argmax(axis=1) == y)
    else:
        assert_allclose(forest.oob_prediction_, means[:, 0])
        assert forest.oob_score_ == pytest.approx(1 - np.mean((means[:, 0] - y) ** 2) / y.var())
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_too_few_trees_for_out_of_bag_scores_warn():
    forest = ft.RandomForestClassifier(2, oob_score=lambda actual, predicted: len(actual))
    with pytest.warns(UserWarning, match="in every tree's sample"):
        forest.fit(*mixed_table())
    assert forest.oob_score_ == np.isfinite(forest.oob_decision_function_[:, 0]).sum() < 120


def test_costs_move_the_decisions_and_not_the_shares():
    X, y = mixed_table(n_rows=400, n_classes=2)
    forest = ft.RandomForestClassifier(10, max_depth=2, costs={(1, 0): 9}).fit(X, y)
    shares = forest.predict_proba(X)[:, 1]
    assert shares.mean() == pytest.approx(0.5, abs=0.04)
    assert_array_equal(forest.predict(X), shares > 0.1)


@pytest.mark.parametrize(("mode", "is_exact"), [("balanced", False), ("balanced_subsample", True)])
def test_classes_are_balanced_on_all_rows_or_on_each_sample(mode, is_exact):
    X, y = mixed_table(n_rows=300, n_classes=5)
    forest = ft.RandomForestClassifier(8, class_weight=mode, max_depth=1).fit(X, y == 0)
    roots = np.array([tree.value[0, 0, 0] for tree in forest.trees_])
    assert roots.mean() == pytest.approx(0.5, abs=0.05)
    assert np.allclose(roots, 0.5) == is_exact


def test_rare_levels_are_set_aside_for_all_trees():
    X, y = {"id": ["a"] * 20 + ["b"] * 20 + list("cdef")}, [0] * 20 + [1] * 20 + [0, 1, 0, 1]
    forest = ft.RandomForestClassifier(5, min_level_rows=3).fit(X, y)
    assert {code for tree in forest.trees_ for code in tree.level_codes} == {0, 1}


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from(KINDS), st.sampled_from([1, -1]))
def test_monotonic_predictions_never_turn(seed, kind, direction):
    X, y = mixed_table(seed, n_classes=2)
    forest = getattr(ft, kind)(4, max_features=2, monotonic_cst={"a": direction}).fit(X, y)
    grid = np.linspace(-3, 3, 40)
    rows = take(X, np.arange(30).repeat(len(grid))) | {"a": np.tile(grid, 30)}
    last = outputs(forest, rows).reshape(30, len(grid), -1)[:, :, -1]
    assert (np.diff(last, axis=1) * direction >= 0).all()


@pytest.mark.parametrize(("positive", "rising"), [("bad", 0), ("good", 1), (None, 1)])
def test_the_forest_and_its_trees_share_the_positive_class(positive, rising):
    X, y = mixed_table(n_classes=3)
    forest = ft.RandomForestClassifier(4, monotonic_cst={"b": 1}, positive=positive)
    forest = pickle.loads(pickle.dumps(forest.fit(X, np.where(y == 0, "bad", "good"))))
    assert {model.positive_ for model in (forest, *forest)} == {positive or "bad"}
    rows = take(X, np.arange(30).repeat(20)) | {"b": np.tile(np.linspace(-3, 3, 20), 30)}
    steps = np.diff(forest.predict_proba(rows)[:, rising].reshape(30, 20))
    assert steps.min() >= -1e-12
    assert steps.max() > 0


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_tie_in_cost_is_not_positive(positive):
    costs = {("bad", "good"): 2, ("good", "bad"): 2}
    forest = ft.RandomForestClassifier(2, bootstrap=False, costs=costs, positive=positive)
    assert forest.fit([[0], [0]], ["bad", "good"]).predict([[0]])[0] != positive


def test_the_mean_of_huge_targets_does_not_overflow():
    X, y = np.arange(40.0)[:, None], np.repeat([1.7e308, -1.7e308], 20)
    assert_allclose(ft.RandomForestRegressor(8).fit(X, y).predict(X[[0, -1]]), y[[0, -1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_estimators": 0}, "n_estimators must be"),
        ({"n_estimators": 2.0}, "n_estimators must be"),
        ({"max_samples": 0}, "max_samples must be"),
        ({"max_samples": "all"}, "max_samples must be"),
        ({"max_samples": 1e9}, "max_samples asks for more"),
        ({"bootstrap": "no"}, "bootstrap must be"),
        ({"bootstrap": False, "oob_score": True}, "oob_score needs bootstrap"),
        ({"bootstrap": False, "max_samples": 5}, "max_samples needs bootstrap"),
        ({"max_features": 0}, "max_features must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": dict.fromkeys(range(3), 0)}, "zero for every training row"),
        ({"costs": {(0, 9): 1}}, "not one of the classes"),
        ({"monotonic_cst": {"a": 1}}, "multiclass"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ft.RandomForestClassifier(**arguments).fit(*mixed_table())


def test_progress_is_reported(capsys):
    ft.RandomForestClassifier(25, max_depth=1, verbose=1).fit(*mixed_table())
    lines = capsys.readouterr().err.splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("Grew 3 of 25 trees", "Grew 25 of 25 trees", 9)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_fit_and_leaves_the_forest_unfitted(n_jobs, monkeypatch):
    class Interrupting(io.StringIO):
        def write(self, text):
            if not self.tell():
                os.kill(os.getpid(), signal.SIGINT)
            return super().write(text)

    monkeypatch.setattr("sys.stderr", screen := Interrupting())
    forest = ft.RandomForestClassifier(5000, n_jobs=n_jobs, verbose=2)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(*mixed_table())
    for thread in threading.enumerate():  # one that was just starting ends on its own
        if thread.name == "fasttree":
            thread.join(30)
    assert screen.getvalue().count("Grew") < 1000
    assert not hasattr(forest, "estimators_")
    assert "fasttree" not in [thread.name for thread in threading.enumerate()]


def test_the_harness_bins_once_for_all_trees_and_folds(monkeypatch):
    from fasttree.tree.training import TrainingTable

    binnings, bins = [], TrainingTable.bins

    def counting(table, *arguments):
        binnings.append(bins(table, *arguments))
        return binnings[-1]

    monkeypatch.setattr(TrainingTable, "bins", counting)
    X, y = mixed_table(n_rows=6000)
    result = ft.evaluate(ft.RandomForestClassifier(3, max_depth=4), X, y, resampling=ft.KFold(2))
    assert result.beats_baseline
    assert len(binnings) >= 6
    assert len(set(map(id, binnings))) == 1


@pytest.mark.parametrize(
    ("n_classes", "n_levels", "min_samples_leaf"),
    [(2, 0, 1), (26, 0, 1), (2, 0, 5), (8, 20, 1), (0, 0, 1), (0, 20, 1)],
)
def test_a_node_takes_at_most_20_bytes(n_classes, n_levels, min_samples_leaf, tmp_path):
    path = tmp_path / "forest.json"
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_levels, (5000, 5)).astype(str) if n_levels else rng.normal(size=(5000, 3))
    y = rng.integers(0, n_classes, len(X)) if n_classes else rng.normal(size=len(X))
    forest = getattr(ft, KINDS[not n_classes])(100, min_samples_leaf=min_samples_leaf).fit(X, y)
    most = 20 * sum(tree.node_count for tree in forest.trees_)
    ft.save_model(forest, path)
    assert max(path.stat().st_size, len(pickle.dumps(forest))) <= most
    forest.predict(X), forest.feature_importances_, forest.shap_values(X[:1])  # these load modules
    tracemalloc.start()
    try:
        forest = ft.load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 2 * most
        forest.predict(X), forest.feature_importances_, forest.shap_values(X[:1])
        assert tracemalloc.get_traced_memory()[0] <= most
    finally:
        tracemalloc.stop()


def test_a_forest_that_is_fitted_again_has_new_trees():
    X, y = mixed_table()
    forest = ft.RandomForestClassifier(2, max_depth=1).fit(X, y)
    old, twin = forest[0], copy.copy(forest)
    assert forest.set_params(max_depth=3).fit(X, y)[0].get_depth() == 3
    assert old.get_depth() == twin[0].get_depth() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learn_s_checks_pass(kind):
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(getattr(ft, kind)(5), on_fail=None, on_skip=None)
    assert len(results) > 40
    # As in scikit-learn's forests, weights do not add to the draws, where repeated rows would.
    failed = {each["check_name"] for each in results if each["status"] == "failed"}
    assert failed <= {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")}


def test_a_forest_is_a_sequence_of_its_trees():
    forest = ft.RandomForestClassifier(3, max_depth=2)
    assert forest
    assert not hasattr(forest, "estimator_")
    with pytest.raises(ValueError, match="not fitted"):
        len(forest)
    forest.fit(*mixed_table())
    assert len(forest) == 3
    assert list(forest) == forest[:] == forest.estimators_
    assert forest[-1] is forest.estimators_[2]
    assert repr(forest.estimator_) == repr(
        ft.DecisionTreeClassifier(max_depth=2, max_features="sqrt")
    )


@pytest.mark.parametrize("arguments", [{}, {"max_samples": 0.5}, {"bootstrap": False}])
def test_estimators_samples_are_the_rows_that_each_tree_grew_on(arguments):
    X, y = mixed_table()
    weights = np.arange(len(y)) % 3
    forest = ft.RandomForestClassifier(2, **arguments).fit(X, y, weights)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        counts = np.bincount(rows, minlength=len(y)) * (1 if forest.bootstrap else weights)
        assert weights[rows].all()
        again = forest.estimator_.set_params(random_state=tree.random_state).fit(X, y, counts)
        assert_same_tree(again.tree_, tree.tree_)
    with pytest.raises(AttributeError, match="does not keep"):
        _ = pickle.loads(pickle.dumps(forest)).estimators_samples_


@pytest.mark.parametrize("name", ["balanced_subsample_subsample", "_subsamplebalanced", "even"])
def test_an_unknown_class_weight_is_refused_with_the_known_ones(name):
    with pytest.raises(ValueError, match=f"'balanced_subsample' or a dict, not '{name}'"):
        ft.RandomForestClassifier(2, class_weight=name).fit(*mixed_table())


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["DecisionTreeClassifier", "RandomForestClassifier"])
def test_each_method_answers_on_a_dask_frame_or_is_refused_by_name(kind):
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    X, y = mixed_table()
    X, is_forest = pd.DataFrame(X), "Forest" in kind
    model = getattr(ft, kind)(**{"n_estimators": 3} if is_forest else {}).fit(X, y)
    frame = dd.from_pandas(X, npartitions=2)
    for name in ("predict", "predict_proba", "predict_log_proba", *["apply"] * (not is_forest)):
        method = getattr(model, name)
        assert_array_equal(method(frame).compute(scheduler="sync"), method(X))
    for name in ("shap_values", "decision_path", *["apply"] * is_forest):
        with pytest.raises(ValueError, match=f"{name}.* not supported on a partitioned table"):
            getattr(model, name)(frame)


def test_a_forest_of_all_columns_shares_its_ties_among_them():
    x = np.random.default_rng(0).normal(size=(100, 1))
    forest = ft.RandomForestRegressor(200, max_features=None).fit(x.repeat(2, axis=1), x[:, 0])
    assert_allclose(forest.feature_importances_, 0.5, atol=0.1)
