import json
import pickle
import re
import weakref
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fasttree as ft
from fasttree.models.trees import DecisionTree
from fasttree.tree.tables import LocalTable


def by_sign(X_train, y_train, X_test):
    return np.where(X_test[:, 0] > 0, "yes", "no")


def fitted_afresh(model):
    return lambda X, y, X_test, **weights: model.fit(X, y, **weights).predict(X_test)


@pytest.mark.parametrize("resampling", [ft.KFold(3), ft.Bootstrap(2), ft.TimeSplit(2)], ids=repr)
@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
        ft.DecisionTreeClassifier(min_samples_leaf=5, class_weight={"yes": 3, "no": 1}),
        ft.DecisionTreeRegressor(max_depth=3),
        ft.ZeroRuleRegressor(),
    ],
    ids=repr,
)
def test_shared_preparation_predicts_as_separate_fits_do(model, resampling, table):
    X, y = table
    y = y if hasattr(model, "predict_proba") else X.sum(axis=1)
    frame = pd.DataFrame({"a": np.where(X[:, 3] > 1, np.nan, X[:, 0]), "b": X[:, 1].round()})
    frame["b"] = frame["b"].astype(str)
    keywords = {"resampling": resampling, "sample_weight": np.arange(200) % 3}
    run = ft.compare({"shared": model, "apart": fitted_afresh(model)}, frame, y, **keywords)
    shared, apart = (run[name].predictions["predicted"].tolist() for name in ("shared", "apart"))
    assert shared == pytest.approx(apart)


def test_folds_share_one_table_that_is_not_a_copy(table, monkeypatch):
    seen, grow = [], LocalTable.grow

    def watch(training_table, request, n_threads):
        if request.limits.max_depth != 0:  # not Zero Rule's
            seen.append(training_table)
        return grow(training_table, request, n_threads)

    monkeypatch.setattr(LocalTable, "grow", staticmethod(watch))
    tree = ft.DecisionTreeClassifier(max_depth=1)
    ft.evaluate(tree, *table, n_jobs=2)
    assert len(seen) == 10
    assert all(each is seen[0] for each in seen)
    assert np.shares_memory(seen[0].blocks[0], table[0])
    assert not hasattr(tree, "tree_")
    assert tree.n_jobs is None


@pytest.mark.parametrize("groups", [None, np.arange(200) // 5])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_test_rows_cannot_influence_training(task, groups, table, monkeypatch):
    fits, fit_rows = [], DecisionTree.fit_rows
    monkeypatch.setattr(DecisionTree, "fit_rows", lambda *a: fits.append(fit_rows(*a)) or fits[-1])
    rng = np.random.default_rng(5)
    X, y = table
    X = np.column_stack([X[:, :2], rng.integers(4, size=200)])
    settings = {"prune": "cv", "categorical_features": [2]}
    if task == "classification":
        model = ft.DecisionTreeClassifier(class_weight="balanced", **settings)
    else:
        model, y = ft.DecisionTreeRegressor(min_samples_leaf=4, **settings), table[0].sum(axis=1)
    train, test = next(ft.KFold(3).split(X, y, groups))
    X_changed, y_changed, weights = X.copy(), y.copy(), np.ones(200)
    X_changed[test] = rng.integers(4, 9, size=(len(test), 3)) * 1e6
    X_changed[test[::2], 0] = np.nan
    y_changed[test] = "yes" if task == "classification" else 1e9
    keywords = {"resampling": [(train, test)], "groups": groups, "sample_weight": weights}
    ft.evaluate(model, X, y, **keywords)
    weights[test] = 1e6
    ft.evaluate(model, X_changed, y_changed, **keywords)

    (tree, curve), (other_tree, other_curve) = ((f.tree_, f.pruning_curve_) for f in fits)
    assert 1 < tree.n_leaves < curve.n_leaves[0]
    for name in ("feature", "threshold", "value", "weighted_n_node_samples", "impurity"):
        np.testing.assert_equal(getattr(other_tree, name), getattr(tree, name))
    np.testing.assert_equal(vars(other_curve), vars(curve))


def test_a_function_sees_the_training_labels_only_and_cannot_change_the_inputs():
    X, y, calls = [[i] for i in range(6)], list("ababab"), []

    def vandal(X_train, y_train, X_test):
        calls.append(([row[0] for row in X_train], list(y_train), [row[0] for row in X_test]))
        X_train[0][0] = X_test[0][0] = y_train[0] = None
        return ["a"] * len(X_test)

    ft.evaluate(vandal, X, y, resampling=ft.KFold(3))
    assert (X, y) == ([[i] for i in range(6)], list("ababab"))
    assert len(calls) == 3
    for train, labels, test in calls:
        assert sorted(train + test) == list(range(6))
        assert labels == [y[row] for row in train]


def test_a_result_outlives_changes_to_its_inputs(table):
    y, weights = table[0].sum(axis=1), np.ones(200)
    results = [
        ft.evaluate(LinearRegression(), table[0][:, :2], y, sample_weight=weights) for _ in "ab"
    ]
    before = results[0].pooled()
    y[:], weights[:100] = 0, 0
    assert results[1].pooled() == before


def test_each_split_gets_a_fresh_copy(table):
    class Once:
        def __init__(self):
            self.fits = []

        def fit(self, X, y):
            self.fits.append(len(X))

        def predict(self, X):
            return ["yes" if len(self.fits) == 1 else "no"] * len(X)

    assert set(ft.evaluate(Once(), *table).predictions["predicted"]) == {"yes"}


def test_an_earlier_fit_is_forgotten(table):
    forest = RandomForestClassifier(3, warm_start=True, random_state=0)
    before = ft.evaluate(forest, *table, resampling=ft.HoldOut()).mean()
    assert ft.evaluate(forest.fit(*table), *table, resampling=ft.HoldOut()).mean() == before


def test_a_subclasss_own_methods_are_called(table):
    class Optimist(ft.DecisionTreeClassifier):
        def predict(self, X):
            return ["yes"] * len(X)

    assert ft.evaluate(Optimist(max_depth=1), *table).class_recall == {"no": 0, "yes": 1}


def test_any_mix_of_algorithms_runs_on_identical_splits(table):
    algorithms = {
        "tree": ft.DecisionTreeClassifier(max_depth=3),
        "linear": LogisticRegression(),
        "boosted": lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
        "sign": by_sign,
    }
    run = ft.compare(algorithms, *table, resampling=ft.KFold(5))
    assert list(run) == [*algorithms, "zero_rule"]
    for name, each in run.items():
        rows, splits, actual, predicted = each.predictions.values()
        assert rows.tolist() == run["tree"].predictions["row"].tolist()
        assert actual.tolist() == table[1][rows].tolist()
        hits = [(actual == predicted)[splits == split].mean() for split in range(5)]
        assert each.scores["accuracy"].tolist() == hits
        assert each.std() == pytest.approx(np.std(hits, ddof=1))
        assert each.confusion.sum() == 200
        assert (each.fit_seconds > 0).all()
        assert each.baseline is run["zero_rule"]
        assert name in repr(run)
    forward, backward = run.difference("linear", "sign"), run.difference("sign", "linear")
    assert forward.mean == pytest.approx(run["linear"].mean() - run["sign"].mean())
    assert (backward.low, backward.p_value) == (-forward.high, forward.p_value)


@pytest.mark.parametrize(
    ("kind", "series"),
    [
        (lambda columns: pd.DataFrame(columns, index=range(200, 0, -1)), pd.Series),
        (pl.DataFrame, pl.Series),
        (pa.table, pa.array),
        (dict, list),
    ],
)
def test_algorithms_get_the_kind_of_table_that_was_given(kind, series, table):
    X, y = kind({"a": table[0][:, 0], "b": table[0][:, 1]}), series(table[1].tolist())

    def function(X_train, y_train, X_test):
        assert (type(X_train), type(y_train), type(X_test)) == (type(X), type(y), type(X))
        return tree.fit(X_train, y_train).predict(X_test)

    tree = ft.DecisionTreeClassifier(max_depth=2)
    expected = ft.evaluate(tree, table[0][:, :2], table[1]).scores
    for each in list(ft.compare({"tree": tree, "function": function}, X, y).values())[:2]:
        np.testing.assert_equal(each.scores, expected)


def test_x_need_not_be_a_table_that_a_tree_could_read(table):
    X, y = table
    assert ft.evaluate(LogisticRegression(), sparse.coo_matrix(X), y).mean() > 0.8
    reader = make_pipeline(CountVectorizer(), LogisticRegression())
    assert ft.evaluate(reader, [f"he said {label}" for label in y], y).mean() == 1


def test_a_file_sorted_by_class_is_shuffled_and_serves_other_libraries(tmp_path):
    rows = [f"{i * 1.5},{'pq'[i % 2]},{'abc'[i // 20]}\n" for i in range(60)]
    (tmp_path / "sorted.csv").write_text("size,kind,label\n" + "".join(rows))
    data = ft.read_table(tmp_path / "sorted.csv")
    algorithms = {"tree": ft.DecisionTreeClassifier(), "near": KNeighborsClassifier()}
    run = ft.compare(algorithms, data.X, data.y)
    assert min(run["tree"].mean(), run["near"].mean()) > 0.9
    assert "shuffled with seed 0" in repr(run["tree"])


def test_the_task_is_the_estimators_or_judged_from_the_target(table):
    X, y = table[0], np.arange(200) % 3

    def ones(X_train, y_train, X_test):
        return np.ones(len(X_test))

    assert ft.evaluate(LinearRegression(), X, y).task == "regression"
    assert ft.evaluate(ft.ZeroRuleRegressor(), X, y).metric == "rmse"
    assert ft.evaluate(ones, X, y).task == "classification"
    assert ft.evaluate(ones, X, y + 0.5).task == "regression"
    assert ft.evaluate(ft.ZeroRuleClassifier(), X, y).name == "zero_rule"
    assert ft.evaluate(LogisticRegression(), X, y, task="regression").confusion is None
    with pytest.raises(ValueError, match="a is a classifier and b a regressor"):
        ft.compare({"a": LogisticRegression(), "b": LinearRegression()}, X, y)


@pytest.mark.parametrize("resampling", [ft.KFold(), ft.HoldOut(), ft.Bootstrap(3)], ids=repr)
def test_results_are_strict_json_and_survive_pickling(resampling, table):
    algorithms = {"sign": by_sign, "linear": LogisticRegression().fit(*table)}
    run = ft.compare(algorithms, *table, resampling=resampling, metrics=["accuracy", "precision"])
    for result in (run, run["sign"]):
        loaded = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert loaded["results"]["sign"]["accuracy"]["mean"] == run["sign"].mean()
        assert loaded["results"]["zero_rule"]["precision"]["mean"] is None
        assert pickle.loads(pickle.dumps(result)).to_dict() == loaded
        assert "Note:" in repr(result)
        assert "Note:" not in result.report(notes=False)


def test_an_exception_names_the_algorithm_and_the_split(table):
    calls = iter([1, 1, 0])

    def fragile(X_train, y_train, X_test):
        return ["no"] * (len(X_test) // next(calls))

    with pytest.raises(ft.AlgorithmError, match="mine failed on split 3 of 10: Zero") as caught:
        ft.compare({"sign": by_sign, "mine": fragile}, *table)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"X": [], "y": []}, ValueError, "no rows"),
        ({"X": None}, TypeError, "X must be a sequence of rows"),
        ({"y": ["a"] * 3}, ValueError, "X has 200 rows, y has 3"),
        ({"y": ["a"] * 199 + [None]}, ValueError, "missing label"),
        ({"y": np.zeros((200, 2))}, ValueError, "1-D"),
        ({"X": np.zeros(200), "algorithm": ft.DecisionTreeClassifier()}, ValueError, "2-?D"),
        ({"algorithm": ft.DecisionTreeClassifier(max_depth=-1)}, ValueError, "max_depth"),
        ({"algorithm": LogisticRegression}, TypeError, r"such as LogisticRegression\(\)"),
        ({"algorithm": "tree"}, TypeError, "not an algorithm"),
        ({"algorithm": lambda *_: None}, ValueError, "gave None"),
        ({"algorithm": lambda *_: ["no"]}, ValueError, "1 predictions for 20 test rows"),
        ({"algorithm": lambda *_: ["nay"] * 20}, ValueError, "'nay' is not one of the classes"),
        ({"algorithm": lambda *_: [None] * 20}, ValueError, "one is missing"),
        ({"algorithm": lambda *_: [0.5] * 20}, ValueError, "0.5 is not one of the classes"),
        ({"algorithm": lambda *_: np.eye(20, 2)}, ValueError, "20 x 2 predictions for 20"),
        ({"algorithm": lambda *_: [np.nan] * 20, "y": range(200)}, ValueError, "one is missing"),
        ({"algorithm": lambda *_: [np.inf] * 20, "y": range(200)}, ValueError, "one is infinite"),
        ({"algorithm": lambda *_: ["no"] * 20, "y": range(200)}, ValueError, "regression.*'no'"),
        ({"metrics": {"f1", "accuracy"}}, TypeError, "not a set"),
        ({"metrics": ["rmse"]}, ValueError, "or set task='regression'"),
        ({"metrics": ["roc_auc"]}, ValueError, "by_sign has no predict_proba"),
        ({"sample_weight": np.ones(200)}, ValueError, "by_sign takes no sample_weight"),
        (
            {"sample_weight": np.ones(200), "algorithm": KNeighborsClassifier()},
            ValueError,
            "KNeighborsClassifier takes no sample_weight",
        ),
        ({"sample_weight": -np.ones(200)}, ValueError, "negative"),
        ({"task": "ranking"}, ValueError, "task must be"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_input_names_its_cause(change, error, message, table):
    with pytest.raises(error, match=message):
        ft.evaluate(**{"algorithm": by_sign, "X": table[0], "y": table[1]} | change)


@pytest.mark.parametrize("kind", [list, pd.Categorical, pl.Series, pa.array, np.vstack])
def test_predictions_come_in_any_container(kind, table):
    run = ft.compare({"plain": by_sign, "other": lambda *a: kind(by_sign(*a).tolist())}, *table)
    np.testing.assert_equal(run["other"].predictions, run["plain"].predictions)


def test_a_bad_setting_is_named_before_anything_is_fitted(table):
    algorithms = {"first": lambda *_: 1 / 0, "deep": ft.DecisionTreeClassifier(max_depth=-1)}
    with pytest.raises(ValueError, match=r"(?s)max_depth.*settings of deep"):
        ft.compare(algorithms, *table)


def test_a_comparison_holds_the_bins_of_one_tree_at_a_time(table, monkeypatch):
    tables, n_alive, grow = weakref.WeakSet(), [], LocalTable.grow

    def watch(training_table, *args, **keywords):
        tables.add(training_table)
        n_alive.append(len(tables))
        return grow(training_table, *args, **keywords)

    monkeypatch.setattr(LocalTable, "grow", staticmethod(watch))
    ft.compare({str(n): ft.DecisionTreeClassifier(max_depth=n) for n in (1, 2, 3)}, *table)
    assert set(n_alive) == {1}


def test_the_manual_lists_every_public_name_of_a_result(table):
    manual = "".join(map(Path.read_text, (Path(__file__).parents[2] / "docs").glob("*.md")))
    run = ft.compare({"sign": by_sign}, *table)
    for result in (run, run["sign"], run["sign"].versus_baseline):
        names = {name for name in dir(result) if name[0] != "_"} - set(dir(dict))
        assert not {name for name in names if not re.search(rf"`{name}\b", manual)}


def test_bad_comparisons_are_refused(table):
    with pytest.raises(TypeError, match="dict of names"):
        ft.compare([by_sign], *table)
    with pytest.raises(ValueError, match="no algorithms"):
        ft.compare({}, *table)
    with pytest.raises(ValueError, match="'zero_rule' is kept"):
        ft.compare({"zero_rule": by_sign}, *table)
    with pytest.raises(ValueError, match="no algorithm is called 'b'"):
        ft.compare({"a": by_sign}, *table).difference("a", "b")


def test_hazelnuts_score_as_published(data_dir):
    nuts = ft.read_table(data_dir / "classic" / "hazelnuts_rows.csv")
    tree, hold_outs = ft.DecisionTreeClassifier(max_depth=10), ft.HoldOut(66, repeats=200)
    result = ft.evaluate(tree, nuts.X, nuts.y, resampling=hold_outs)
    assert result.mean() == pytest.approx(0.872, abs=0.015)
