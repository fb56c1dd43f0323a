"""The public calls on a Dask DataFrame, against the same calls on the rows in memory."""

import pickle
import threading
from contextlib import nullcontext

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LogisticRegression

import fasttree as ft
from fasttree._wording import naming_flags, option
from fasttree.harness import score_all
from fasttree.partitioned.tasks import Tasks
from fasttree.schema.features import to_features
from tests.partitioned.conftest import FEATURES, opened, partitioned
from tests.tree.problems import assert_same_tree

Classifier, Regressor = ft.DecisionTreeClassifier, ft.DecisionTreeRegressor
pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")


def fit(model, data, target, weight=None):
    model = type(model)(**model.get_params())
    return model.fit(data[FEATURES], data[target], weight and data[weight])


@pytest.mark.parametrize(
    ("model", "target", "weight"),
    [
        (Classifier(categorical_features=["rooms"], class_weight="balanced"), "band", None),
        (Classifier(costs={("high", "low"): 5}, min_level_rows=12, max_depth=4), "band", "weight"),
        (Classifier(prune="auto", max_depth=1), "band", None),
        (Regressor(max_leaf_nodes=7, min_samples_leaf=0.05), "price", "weight"),
        (Regressor(prune="auto", prune_metric="mae", max_depth=2), "price", "weight"),
        (ft.ZeroRuleRegressor(), "price", "weight"),
    ],
)
def test_fit_gives_the_same_model(client, frame, table, model, target, weight):
    ours, expected = fit(model, table, target, weight), fit(model, frame, target, weight)
    assert_same_tree(ours.tree_, expected.tree_)
    assert (ours.columns_, ours.target_name_) == (expected.columns_, target)
    if target == "band":
        np.testing.assert_array_equal(ours.predict(frame), expected.predict(frame))
    assert ours.score(table[FEATURES], table[target]) == pytest.approx(
        expected.score(frame[FEATURES], frame[target])
    )


def test_predictions_are_lazy_and_keep_the_index(client, frame):
    frame.index += 1000
    table, model = partitioned(frame, [0, 250]), fit(Classifier(max_depth=4), frame, "band")
    labels, shares = model.predict(table), model.predict_proba(table)
    assert isinstance(labels, dd.Series)
    assert labels.compute().to_dict() == dict(zip(frame.index, model.predict(frame), strict=True))
    assert list(shares.columns) == model.classes_.tolist()
    np.testing.assert_array_equal(shares.compute(), model.predict_proba(frame))
    with pytest.raises(ValueError, match="lacks 'town'"):
        model.predict(table[["size", "rooms", "sold"]])


@pytest.mark.parametrize(
    ("model", "target", "keywords"),
    [
        (Classifier(max_depth=3), "band", {"metrics": ["log_loss", "accuracy"]}),
        (Regressor(max_depth=2), "price", {"resampling": ft.Bootstrap(2)}),
    ],
)
def test_evaluate_gives_the_same_scores_on_the_same_folds(
    client, frame, table, model, target, keywords
):
    keywords = {"resampling": ft.KFold(3)} | keywords
    ours, expected = (
        ft.evaluate(model, data[FEATURES], data[target], sample_weight=data["weight"], **keywords)
        for data in (table, frame)
    )
    np.testing.assert_array_equal(ours.predictions["row"], expected.predictions["row"])
    for metric, scores in expected.scores.items():
        np.testing.assert_allclose(ours.scores[metric], scores, rtol=1e-9)
    assert ours.verdict == expected.verdict


def test_all_outer_and_inner_folds_are_grown_in_the_same_passes(client, frame, table):
    X, y = opened(table[FEATURES], table["band"])
    batches = []
    X.progress = lambda: batches.append([]) or nullcontext(batches[-1].append)
    trees = {
        "cv": Classifier(prune="cv", max_depth=2, min_level_rows=12),
        "plain": Classifier(max_depth=3, class_weight="balanced"),
    }
    keywords = {"resampling": ft.KFold(2), "refit": True, "independent": True}
    ours = ft.compare(trees, X, y, **keywords)
    expected = ft.compare(trees, frame[FEATURES], frame["band"], **keywords)
    (messages,) = batches
    n_trees = 3 * 11 + 3 + 2  # two splits and the refit, with ten inner folds or none; Zero Rule
    assert {each.partition(":")[0] for each in messages} == {f"Growing {n_trees} trees"}
    for name in trees:
        np.testing.assert_equal(ours[name].scores, expected[name].scores)
        assert_same_tree(ours[name].model.tree_, expected[name].model.tree_)


def test_workers_word_their_messages_as_the_driver_does(client):
    tasks = Tasks(client)
    with naming_flags():
        assert tasks.fetch(tasks.submit(option, [["max_depth", 3]])) == ["--max-depth 3"]
    assert tasks.fetch(tasks.submit(option, [["max_depth", 3]] * 4)) == ["max_depth=3"] * 4


def test_score_tests_a_fitted_model(client, frame, table):
    model = fit(Classifier(max_depth=3), frame.iloc[:300], "band")  # later towns are new to it
    ours, expected = (ft.score(model, data[FEATURES], data["band"]) for data in (table, frame))
    np.testing.assert_array_equal(ours.confusion, expected.confusion)
    assert ours.verdict == expected.verdict


def test_a_partition_of_missing_values_has_no_say_in_a_kind(client):
    parts = [
        pd.DataFrame({"a": [None, None], "y": [0, 1]}),
        pd.DataFrame({"a": ["u", "v"], "y": [30, 40]}),
    ]
    data = dd.from_map(pd.DataFrame.copy, parts, meta=parts[1].iloc[:0], enforce_metadata=False)
    X, y = opened(data[["a"]], data["y"])
    assert X.columns[0].levels == ("u", "v")
    np.testing.assert_array_equal(X.take(np.array([3, 0, 2])).column(0), [1, np.nan, 0])
    assert y.tolist() == [0, 1, 30, 40]


def test_whole_columns_and_functions_of_rows_are_those_in_memory(client, frame, table):
    X, expected = opened(table[FEATURES], None)[0], to_features(frame[FEATURES])
    for index in range(len(FEATURES)):
        np.testing.assert_array_equal(X.column(index), expected.column(index))
    rows = np.array([400, 3, 250, 3])
    towns = X.map(lambda part, own, more: part.features.column(2)[own] + more, rows, rows / 2)
    np.testing.assert_array_equal(towns, expected.column(2)[rows] + rows / 2)


@pytest.mark.parametrize("model", [Classifier(), ft.RandomForestClassifier(3, max_depth=4)])
def test_a_killed_worker_gives_the_same_model(client, frame, table, model, large):
    X, y = opened(table[FEATURES], table["band"])
    killed = threading.Event()

    def kill_once(doing):
        if doing.endswith("depth 1") and not killed.is_set():
            victim = X.store.tasks.homes()[0]
            process = client.run(lambda dask_worker: dask_worker.pid, workers=[victim], nanny=True)
            killed.set()
            psutil.Process(*process.values()).kill()

    X.progress = lambda: nullcontext(kill_once)
    expected = fit(model, frame, "band").trees_
    for pair in zip(model.fit(X, y).trees_, expected, strict=True):
        assert_same_tree(*pair)
    assert killed.is_set()


def unreadable():
    def fail(_):
        raise AssertionError("a row was read")

    return dd.from_map(fail, [0], meta=pd.DataFrame({"a": [0.0], "y": [0]}).iloc[:0])


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        (lambda: ft.ObliqueForestClassifier(), "ObliqueForestClassifier"),
        (lambda: Classifier(lookahead=1, max_depth=2), "lookahead"),
        (lambda: Classifier(split_columns=2), "split_columns"),
        (LogisticRegression, "LogisticRegression"),
    ],
)
def test_what_is_not_supported_is_refused_before_any_reading(client, algorithm, name):
    data = unreadable()
    with pytest.raises(ValueError, match=f"{name}.* not supported on a partitioned table"):
        ft.evaluate(algorithm(), data[["a"]], data["y"])
    if algorithm is not LogisticRegression:
        with pytest.raises(ValueError, match=name):
            algorithm().fit(data[["a"]], data["y"])


def test_bad_tables_are_refused_with_their_cause(client, frame, table):
    with pytest.raises(ValueError, match="X has no rows"):
        fit(Classifier(), partitioned(frame.iloc[:0], [0]), "band")
    with pytest.raises(ValueError, match="X has 600 rows, but y has 599"):
        Classifier().fit(table[FEATURES], frame["band"][1:])
    with pytest.raises(ValueError, match="y has a missing label"):
        Classifier().fit(table[FEATURES], table["town"])


def test_without_a_client_the_error_says_how_to_start_one(table):
    with pytest.raises(ValueError, match=r"No (global )?client"):
        distributed.get_client()
    with pytest.raises(ValueError, match=r"dask\.distributed\.Client\(\)"):
        fit(Classifier(), table, "band")


def test_either_table_of_a_separate_test_may_be_partitioned(client, frame, table):
    def scores(training, test):
        rows = test[FEATURES], test["band"], test["weight"]
        tree = Classifier(max_depth=2)
        result = ft.evaluate(tree, training[FEATURES], training["band"], test=rows)
        return result.to_dict()["results"]

    expected = scores(frame, frame)
    assert scores(table, table) == scores(table, frame) == scores(frame, table) == expected


def test_drift_is_the_same_as_in_memory(client, frame, table):
    ours, expected = (fit(Classifier(max_depth=2), data, "band", None) for data in (table, frame))
    moved = [data[FEATURES].assign(rooms=data["rooms"] * 10) for data in (table, frame)]
    assert ft.drift(ours, moved[0]).drifted == ["rooms"]
    assert ft.drift(ours, moved[1]) == ft.drift(expected, moved[1])


def test_a_result_outlives_its_cluster_but_for_its_rows(cluster, frame, table, large):
    def evaluate(data):
        keywords = {"resampling": ft.KFold(2), "metrics": ["f1", "log_loss"], "subtree": 2}
        return ft.evaluate(Classifier(max_depth=2), data[FEATURES], data["band"], **keywords)

    with distributed.Client(cluster):
        ours = evaluate(table)
        copied = pickle.loads(pickle.dumps(ours))
    expected = evaluate(frame)
    assert str(ours) == str(expected)
    assert ours.interval("log_loss") == pytest.approx(expected.interval("log_loss"))
    assert ours.to_dict()["details"].keys() == expected.to_dict()["details"].keys()
    np.testing.assert_equal(copied.predictions, expected.predictions)
    with pytest.raises(RuntimeError, match="before the client closes"):
        ours.pooled("f1")


def test_models_that_know_different_levels_are_not_scored_together(client, frame, table):
    models = {
        "some": fit(Classifier(), frame[:300], "band"),
        "all": fit(Classifier(), frame, "band"),
    }
    with pytest.raises(ValueError, match="some and all differ in their columns or levels"):
        score_all(models, table[FEATURES], table["band"])


@pytest.mark.parametrize("kind", [lambda days: days.dt.to_period("M"), lambda days: days.dt.date])
def test_times_may_be_periods_or_objects(client, frame, kind):
    frame["when"] = kind(frame["sold"])
    with dask.config.set({"dataframe.convert-string": False}):
        ours, expected = (
            ft.evaluate(Classifier(max_depth=1), data[["size"]], data["band"], times=data["when"])
            for data in (partitioned(frame, [200]), frame)
        )
    assert (ours.periods, ours.score()) == (expected.periods, expected.score())
