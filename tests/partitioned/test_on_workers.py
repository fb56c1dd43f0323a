"""With the target and the predictions on the workers, fits and scores are those of memory."""

import warnings
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import fasttree as ft
from fasttree.harness import fit_all_rows
from fasttree.partitioned.array import PartitionedArray
from fasttree.schema.features import to_features
from fasttree.workflow.held_out import write_predictions
from tests.partitioned.conftest import FEATURES, make_frame
from tests.partitioned.in_process import assert_close, opened
from tests.tree.problems import assert_same_tree, seeds

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

CLASS_METRICS = ["accuracy", "balanced_accuracy", "f1", "precision", "mcc", "log_loss", "brier"]
CLASS_METRICS += ["roc_auc", "average_precision", "cost"]
NUMBER_METRICS = ["rmse", "mae", "r2", "mse", "mape"]


@pytest.fixture(autouse=True, scope="module")
def _few_blocks():
    """As many as a large table has: each takes several passes."""
    with patch.multiple(
        "fasttree.harness.statistics.tested_rows", _MAX_BLOCKS=5, _N_SERIAL_BLOCKS=5
    ):
        yield


@contextmanager
def on_workers(gather_rows=100):
    """Small tables are treated as large ones are."""
    low = {"DRIVER_ROWS": 20, "BUCKET_ROWS": 150, "FETCH_ROWS": 50}
    with (
        patch.multiple("fasttree.partitioned.settings", **low),
        dask.config.set({"fasttree.gather-rows": gather_rows}),
    ):
        yield


def make_case(seed, n_rows=400):
    """The table in memory and in partitions, each as X, y and the weights; and the generator."""
    rng = np.random.default_rng(seed)
    frame = make_frame(n_rows, seed)
    frame = frame.sample(frac=1, random_state=1) if rng.random() < 0.7 else frame
    targets = [frame["price"], frame["band"], frame["price"] > 1, (frame["price"] > 2) * 1]
    series = {"y": targets[rng.integers(4)].to_numpy()}
    series |= {"weights": frame["weight"].to_numpy()} if rng.random() < 0.4 else {}
    X, cuts = to_features(frame[FEATURES]), np.sort(rng.integers(0, n_rows, rng.integers(4)))
    with on_workers():
        parts = opened(X, cuts, **series)
    assert isinstance(parts[1], PartitionedArray)
    return [X, *series.values(), None][:3], [*parts, None][:3], rng


def choice(rng, *options):
    return options[rng.integers(len(options))]


def drawn_tree(rng, y):
    keywords = {"prune": choice(rng, None, "auto"), "max_depth": choice(rng, 3, 6)}
    if y.dtype.kind == "f":
        return ft.DecisionTreeRegressor(monotonic_cst=choice(rng, None, {"size": 1}), **keywords)
    return ft.DecisionTreeClassifier(class_weight=choice(rng, None, "balanced"), **keywords)


def drawn_forest(rng, y):
    keywords = {"n_estimators": 3, "max_depth": choice(rng, 4, None), "random_state": 5}
    keywords |= choice(rng, {}, {"max_samples": 0.5, "bootstrap": True}, {"min_level_rows": 5})
    keywords |= choice(rng, {}, {"oob_score": True, "bootstrap": True}, {"max_leaf_nodes": 9})
    if y.dtype.kind == "f":
        kind = choice(rng, ft.RandomForestRegressor, ft.ExtraTreesRegressor)
        return kind(monotonic_cst=choice(rng, None, {"size": 1}), **keywords)
    kind = choice(rng, ft.RandomForestClassifier, ft.ExtraTreesClassifier)
    return kind(class_weight=choice(rng, None, "balanced", "balanced_subsample"), **keywords)


def assert_same_result(ours, expected):
    assert_close(ours.to_dict(), expected.to_dict())
    for name, values in expected.predictions.items():
        assert_close(ours.predictions[name].tolist(), values.tolist(), name)


@settings(max_examples=30)
@given(seeds)
def test_any_partitions_give_the_same_forest(seed):
    whole, parts, rng = make_case(seed)
    forest = drawn_forest(rng, whole[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # three trees leave rows without an out-of-bag score
        expected = type(forest)(**forest.get_params()).fit(*whole)
        with on_workers(choice(rng, 10, 100)):
            forest.fit(*parts)
    for pair in zip(forest.trees_, expected.trees_, strict=True):
        assert_same_tree(*pair)
    assert "_draws" not in vars(forest)  # they would keep the table on the workers
    assert_close(getattr(forest, "oob_score_", None), getattr(expected, "oob_score_", None))
    if getattr(expected, "_calibration", None):
        np.testing.assert_allclose(*(m.predict_interval(whole[0]) for m in (forest, expected)))


@settings(max_examples=30)
@given(seeds)
def test_any_partitions_give_the_same_scores(seed):
    whole, parts, rng = make_case(seed)
    model = choice(rng, drawn_tree, drawn_tree, drawn_forest)(rng, whole[1])
    model.set_params(**{"oob_score": False} if model.kind == "forest" else {})
    names = NUMBER_METRICS if model.task == "regression" else CLASS_METRICS
    methods = ft.KFold(3), ft.KFold(2, repeats=2, stratify=False), ft.HoldOut(), ft.TimeSplit(2)
    keywords = {
        "resampling": choice(rng, *methods, ft.HoldOut(repeats=2), ft.Bootstrap(2)),
        "metrics": rng.choice(names, 2, replace=False).tolist(),
        "importance": rng.random() < 0.3,
        "subtree": choice(rng, None, 3),
    }
    expected = ft.evaluate(model, *whole[:2], sample_weight=whole[2], **keywords)
    with on_workers():
        ours = ft.evaluate(model, *parts[:2], sample_weight=parts[2], **keywords)
        assert_same_result(ours, expected)


@settings(max_examples=15)
@given(seeds)
def test_any_fitted_model_is_scored_as_in_memory(seed):
    whole, parts, rng = make_case(seed)
    is_regression = whole[1].dtype.kind == "f"
    tree = ft.DecisionTreeRegressor if is_regression else ft.DecisionTreeClassifier
    oblique = ft.ObliqueForestRegressor if is_regression else ft.ObliqueForestClassifier
    models = tree(max_depth=3, lookahead=1), tree(split_columns=2, max_depth=3), oblique(3)
    model = choice(rng, *models).fit(whole[0][:200], whole[1][:200])
    names = NUMBER_METRICS if is_regression else CLASS_METRICS
    keywords = {"metrics": rng.choice(names, 2, replace=False).tolist(), "importance": True}
    expected = ft.score(model, *whole[:2], sample_weight=whole[2], **keywords)
    with on_workers():
        assert_same_result(
            ft.score(model, *parts[:2], sample_weight=parts[2], **keywords), expected
        )
        assert model.score(*parts) == pytest.approx(model.score(*whole))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("order", ["shuffled", "by date", "by target"])
def test_the_driver_gets_samples_and_sums_but_no_value_for_each_row(task, order):
    n_rows, rng = 330_000, np.random.default_rng(0)
    columns = {name: rng.normal(size=n_rows) for name in "abc"}
    columns["day"] = rng.integers(10**14, 10**15, n_rows).astype("M8[us]")
    y = columns["a"] + rng.normal(size=n_rows) > 0 if task[0] == "c" else rng.normal(columns["a"])
    key = {"shuffled": columns["b"] * 0, "by date": columns["day"], "by target": y}[order]
    rows, fetch, sizes = key.argsort(kind="stable"), PartitionedArray.fetch, []

    def noting(array, purpose=""):
        sizes.append(len(array))
        return fetch(array)

    is_tree = order != "shuffled"  # in time order, a tree tunes itself on a tenth of the rows
    kinds = {"c": (ft.RandomForestClassifier, ft.DecisionTreeClassifier)}
    kinds["r"] = ft.RandomForestRegressor, ft.DecisionTreeRegressor
    model = kinds[task[0]][is_tree](max_depth=2, **{"prune": "auto"} if is_tree else {})
    model.set_params(**{} if is_tree else {"n_estimators": 2})
    metrics = ["f1", "roc_auc"] if task[0] == "c" else ["r2", "mae"]
    with (
        patch.multiple("fasttree.partitioned.settings", DRIVER_ROWS=10_000),
        patch("fasttree.harness.statistics.dependence._MAX_ROWS", 10_000),
    ):
        weights = {"w": rng.random(n_rows)} if is_tree else {}
        X, y, *w = opened(to_features(columns)[rows], [100_000, 200_000], y=y[rows], **weights)
        with patch.object(PartitionedArray, "fetch", noting):
            keywords = {"metrics": metrics, "resampling": ft.KFold(2), "refit": True}
            ft.evaluate(model, X, y, sample_weight=w[0] if w else None, **keywords)
    assert max(sizes) <= 64_000  # the largest sample of a check


@pytest.mark.parametrize(
    "model", [ft.RandomForestRegressor(3, max_depth=3), ft.DecisionTreeRegressor(prune="cv")]
)
def test_a_huge_tables_inner_folds_are_those_of_memory(model):
    frame = make_frame(900)
    X, y = to_features(frame[FEATURES]), frame["price"].to_numpy()
    with (
        on_workers(),
        patch("fasttree.splits.inner_folds.MAX_SORTED_ROWS", 100),
        patch.multiple("fasttree.models.forest_calibration", MAX_SORTED_ROWS=0, _SHUFFLED_ROWS=300),
    ):
        method = ft.TimeSplit() if model.kind == "forest" else ft.KFold()
        expected, ours = (
            fit_all_rows(model, *rows, resampling=method, independent=True).predict_interval(X)
            for rows in ((X, y), opened(X, [100, 500], y=y))
        )
    np.testing.assert_allclose(ours, expected)
    assert np.mean((ours[:, 0] <= y) & (y <= ours[:, 1])) > 0.8


@pytest.mark.parametrize("n_rows", [600_000, 1_100_000])
def test_the_smallest_limit_leaves_room_for_the_checks_and_the_predictions(n_rows, tmp_path):
    rng = np.random.default_rng(0)
    X = to_features({"a": rng.random(n_rows), "user_id": rng.integers(0, 50_000, n_rows)})
    with dask.config.set({"fasttree.driver-memory": "390MB"}):
        X, y = opened(X, [], y=rng.integers(0, 2, n_rows))
        result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=1), X, y, resampling=ft.KFold(2))
        assert ft.score(ft.ZeroRuleClassifier().fit(X, y), X, y).n_rows == n_rows
        table = SimpleNamespace(rows=np.arange(n_rows))
        write_predictions(str(path := tmp_path / "rows.parquet"), [result], table)
    np.testing.assert_array_equal(pd.read_parquet(path)["row"], table.rows + 1)


def test_probabilities_that_the_driver_has_no_room_for_are_refused():
    rng = np.random.default_rng(0)
    rows = opened(to_features(rng.random((100_000, 1))), [], y=rng.integers(0, 100, 100_000))
    with (
        dask.config.set({"fasttree.driver-memory": "390MB"}),
        pytest.raises(ValueError, match="keeping 10,100,000 held-out predictions and prob"),
    ):
        ft.evaluate(ft.DecisionTreeClassifier(max_depth=1), *rows, metrics="log_loss")
