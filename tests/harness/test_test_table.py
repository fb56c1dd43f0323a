"""`test=`: any algorithm, fitted on one table and scored on another."""

import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft
from fasttree import harness
from fasttree.harness.arguments import Arguments

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")


def towns(names, n_rows, seed):
    """The label is yes in the towns b and d, whatever the other columns hold."""
    rng = np.random.default_rng(seed)
    town = rng.choice(list(names), n_rows)
    X = pd.DataFrame({"noise": rng.random(n_rows), "town": town, "size": rng.random(n_rows)})
    return X, np.where(np.isin(town, ["b", "d"]), "yes", "no")


def as_kind(kind, X, y, path):
    if kind == "file":
        X.assign(y=y).to_csv(path, index=False)
        return ft.read_table(path).X
    makers = {"pandas": X.copy, "array": X.to_numpy, "dict": lambda: X.to_dict("list")}
    return makers[kind]()


@pytest.mark.parametrize("test_kind", ["pandas", "array", "dict", "file"])
@pytest.mark.parametrize("training_kind", ["pandas", "file"])
def test_a_level_is_matched_by_its_name_in_any_kind_of_table(training_kind, test_kind, tmp_path):
    (X, y), (X_test, y_test) = towns("abcd", 200, 0), towns("bcd", 60, 1)
    if test_kind != "array":
        X_test = X_test[["town", "size", "noise"]]
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town"]))
    algorithms = {
        "tree": ft.DecisionTreeClassifier(prune="auto"),
        "forest": ft.RandomForestClassifier(5, max_features=None),
        "logistic": LogisticRegression(),
        "pipeline": make_pipeline(encoder, LogisticRegression()),
    }
    if (training_kind, test_kind) != ("pandas", "pandas"):  # then it would get the frames
        algorithms["function"] = lambda X, y, new: DecisionTreeClassifier().fit(X, y).predict(new)
    X = as_kind(training_kind, X, y, tmp_path / "a.csv")
    X_test = as_kind(test_kind, X_test, y_test, tmp_path / "b.csv")
    result = ft.compare(algorithms, X, y, test=(X_test, y_test))
    for name in algorithms:
        assert (result[name].score(), result[name].n_rows) == (1, 60), name
        assert result[name].fit_seconds.sum() > 0


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_function_gets_the_users_tables_with_the_same_columns(kind):
    def function(X_train, y_train, X_test):
        assert type(X_train) is type(X_test) is type(test)
        assert list(getattr(X_test, "column_names", getattr(X_test, "columns", X_test))) == [
            "a",
            "b",
        ]
        return np.asarray(X_test["a"])

    test = kind({"id": [7, 8], "b": [0.5, 0.5], "a": [3.5, 4.5]})
    training = kind({"a": [1.5, 2.5], "b": [0.5, 0.5]})
    result = ft.evaluate(function, training, [1.5, 2.5], test=(test, [3.5, 4.5]))
    assert (result.score("rmse"), result.model) == (0, None)


def test_it_is_a_fit_on_all_rows_and_then_score():
    rng = np.random.default_rng(0)
    X, weights, groups = rng.random((300, 3)), rng.integers(1, 4, 300), np.arange(300) // 5
    y = np.where(X[:, 0] + rng.normal(0, 0.3, 300) > 0.8, "bad", "good")
    first, rest = slice(200), slice(200, None)
    tree, aim = ft.DecisionTreeClassifier(prune="auto"), {"metrics": ["f1", "roc_auc"]}
    rows = {"sample_weight": weights[first], "groups": groups[first]}
    test = X[rest], y[rest], weights[rest], groups[rest]
    result = ft.evaluate(tree, X[first], y[first], test=test, importance=True, **rows, **aim)
    model = harness.fit_all_rows(tree, X[first], y[first], **rows, **aim)
    rows = {"sample_weight": weights[rest], "groups": groups[rest]}
    expected = ft.score(model, X[rest], y[rest], importance=True, **rows, **aim)
    assert result.to_dict()["results"] == expected.to_dict()["results"]
    assert (result.method, result.importances) == ("a test set of 20 groups", expected.importances)
    assert ft.export.rules(result.model) == ft.export.rules(model)
    assert not hasattr(tree, "tree_")


def test_times_tune_the_tree_forward():
    rng = np.random.default_rng(0)
    X, times = rng.random((300, 2)), rng.permutation(300)
    y = X[:, 0] + rng.normal(0, 0.3, 300)
    tree, rows = ft.DecisionTreeRegressor(prune="auto"), {"times": times}
    rows["resampling"] = ft.TimeSplit(gap=20)
    tuned = ft.evaluate(tree, X, y, test=(X[:9], y[:9]), **rows).model.pruning_curve_.errors
    assert tuned.tolist() == harness.fit_all_rows(tree, X, y, **rows).pruning_curve_.errors.tolist()
    assert tuned.tolist() != harness.fit_all_rows(tree, X, y).pruning_curve_.errors.tolist()


def test_the_positive_class_and_the_costs_are_those_of_training():
    X, y = [[0]] * 12, ["good"] * 8 + ["bad"] * 4
    test, costs = ([[0]] * 4, ["bad"] * 3 + ["good"]), {("bad", "good"): 5}
    result = ft.evaluate(LogisticRegression(), X, y, test=test, costs=costs)
    assert (result.positive, result.score("cost")) == ("bad", 0.25)


def test_copies_leaks_and_shared_groups_are_named():
    X, y = towns("abcd", 200, 0)
    groups = [f"g{row // 10}" for row in range(200)]
    with pytest.warns(ft.EvaluationWarning) as caught:
        result = ft.evaluate(
            LogisticRegression(), X, y, groups=groups, test=(X[:50], y[:50], None, groups[:50])
        )
    assert [str(each.message) for each in caught] == result.notes == result.baseline.notes
    assert {each.filename for each in caught} == {__file__}
    copies, leak, shared = result.notes
    assert "100% of the test rows have an exact duplicate" in copies
    assert "'town' predicts the target" in leak
    assert "rows of 5 of the test table's 5 groups" in shared


def test_documents_and_zero_rule():
    def by_length(X_train, y_train, X_test):
        return [len(text) > 2 for text in X_test]

    data = {
        "X": ["a", "bcd"],
        "y": [False, True],
        "test": (["efg", "h", "i"], [True, False, False]),
    }
    assert ft.evaluate(by_length, **data).score() == 1
    assert ft.evaluate(ft.ZeroRuleClassifier(), **data).score() == pytest.approx(2 / 3)


X, Y = pd.DataFrame({"a": [1.0, 2, 3], "b": [1.0, 0, 1]}), [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("keywords", "error", "cause"),
    [
        ({"test": X}, TypeError, r"test is \(X, y\)"),
        ({"test": (X,)}, TypeError, r"test is \(X, y\)"),
        ({"test": (X, Y[:2])}, ValueError, "differ in length"),
        ({"test": (X[["a"]], Y)}, ValueError, "lacks 'b'"),
        ({"test": (X, pd.Series(Y)[::-1])}, ValueError, "another order"),
        ({"test": (X, Y), "resampling": ft.KFold(3)}, ValueError, "exclude each other"),
    ],
)
def test_a_refusal_names_its_cause(keywords, error, cause):
    with pytest.raises(error, match=cause):
        ft.evaluate(LinearRegression(), X, Y, **keywords)


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        (({"a": [1, 2]}, [0]), "X and y differ in length"),
        (({"b": [1, 2]}, [0, 1]), "X lacks 'a'"),
        (({"a": [1, 2]}, [0, 7]), "the label 7"),
        (({"a": [1, 2]}, [0, 1], [1]), "sample_weight has 1"),
        (({"a": [1, 2]}, [0, 1], None, [1]), "groups has 1"),
    ],
)
def test_a_fault_of_the_test_table_is_laid_at_its_door(test, fault):
    with pytest.raises(ValueError, match=f"^test: {fault}"):
        ft.evaluate(ft.DecisionTreeClassifier(), {"a": [1, 2, 3, 4]}, [0, 0, 1, 1], test=test)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_a_number_that_only_the_test_table_lacks_becomes_the_training_median(kind):
    X, y = kind([[0.0], [1.0], [8.0], [9.0], [10.0]]), list("aabbb")
    test = kind([[0.0], [np.nan]]), ["a", "b"]
    result = ft.evaluate(LogisticRegression(), X, y, test=test)
    assert result.probabilities[1] == pytest.approx(result.model.predict_proba(kind([[8.0]]))[0])


def test_a_failed_fit_names_the_algorithm():
    with pytest.raises(ft.AlgorithmError, match="LogisticRegression failed on all rows"):
        ft.evaluate(LogisticRegression(), X, ["a"] * 3, test=(X, ["a"] * 3))


@pytest.mark.parametrize("name", ["evaluate", "compare", "score", "score_all", "fit_all_rows"])
def test_each_keyword_reaches_the_harness_with_the_same_default(name):
    defaults = {each.name: each.default for each in fields(Arguments)}
    _, _, _, *keywords = inspect.signature(getattr(harness, name)).parameters.values()
    assert {each.name: each.default for each in keywords}.items() <= defaults.items()


def test_evaluate_and_compare_take_the_same_keywords():
    evaluate, compare = (inspect.signature(each).parameters for each in (ft.evaluate, ft.compare))
    assert list(evaluate.values())[1:] == list(compare.values())[1:]
