"""What an evaluation holds beside its scores: probabilities, parts, importances and the model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import fasttree as ft
from fasttree.harness import fit_all_rows


@pytest.mark.parametrize("model", [ft.DecisionTreeClassifier(max_depth=3), LogisticRegression()])
def test_probabilities_are_held_out_and_line_up_with_the_predictions(model, table):
    result = ft.evaluate(model, *table, resampling=ft.KFold(3))
    expected = cross_val_predict(model, *table, cv=ft.KFold(3), method="predict_proba")
    np.testing.assert_allclose(result.probabilities, expected[result.predictions["row"]])
    assert result.baseline.probabilities.shape == (200, 2)


def test_an_algorithm_without_working_probabilities_has_none(table):
    class Undecided(LogisticRegression):
        def predict_proba(self, X):
            raise NotImplementedError

    algorithms = {"function": lambda X, y, X_test: y[:67], "undecided": Undecided()}
    run = ft.compare(algorithms, *table, resampling=ft.HoldOut())
    assert [run[name].probabilities for name in algorithms] == [None, None]
    assert ft.evaluate(ft.ZeroRuleRegressor(), table[0], table[0][:, 0]).probabilities is None


def test_probabilities_of_many_classes_are_kept_only_on_request(table, monkeypatch):
    monkeypatch.setattr("fasttree.harness.experiment.MAX_UNASKED_PROBABILITIES", 999)
    tree, y = ft.DecisionTreeClassifier(max_depth=1), np.arange(200) % 5
    assert ft.evaluate(tree, table[0], y).probabilities is None
    assert ft.evaluate(tree, table[0], y, probabilities=True).probabilities.shape == (200, 5)
    kept = ft.evaluate(tree, table[0], y, metrics="log_loss")
    monkeypatch.setattr("fasttree.harness.experiment.MAX_SCORED_PROBABILITIES", 999)
    dropped = ft.evaluate(tree, table[0], y, metrics="log_loss")
    assert (dropped.probabilities, dropped.verdict) == (None, kept.verdict)
    with pytest.raises(ValueError, match="probabilities=True"):
        dropped.pooled()


@pytest.mark.parametrize("resampling", [ft.KFold(4, repeats=2), ft.HoldOut()], ids=repr)
def test_each_value_gets_the_evaluation_of_its_rows(resampling, table):
    values = np.array(["north", "south", None], object)[np.arange(200) % 3]
    keywords = {"resampling": resampling, "metrics": ["accuracy", "roc_auc"]}
    whole = ft.evaluate(LogisticRegression(), *table, **keywords)
    parts = whole.by(values)
    assert list(parts) == ["north", "south", None]
    np.testing.assert_equal(sum(part.confusion for part in parts.values()), whole.confusion)
    for value, part in parts.items():
        own = values[whole.predictions["row"]] == value
        np.testing.assert_equal(part.predictions, {k: v[own] for k, v in whole.predictions.items()})
        area = roc_auc_score(part.predictions["actual"], whole.probabilities[own, 1])
        assert part.pooled("roc_auc") == pytest.approx(area)
        assert part.n_rows == (values == value).sum()
        assert part.interval()[0] < part.mean() <= part.interval()[1]
        assert len(part.baseline.predictions["row"]) == own.sum()


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "cost"])
def test_a_value_of_one_row_is_reported_without_an_interval(metric, table):
    whole = ft.evaluate(ft.DecisionTreeClassifier(max_depth=1), *table, metrics=metric)
    grades = pd.cut(np.arange(200), [0, 50, 100, 200, 300], labels=["poor", "fair", "good", "best"])
    sizes = [(grade, part.n_rows) for grade, part in whole.by(grades).items()]
    assert sizes == [("poor", 50), ("fair", 50), ("good", 99), (None, 1)]
    lone = whole.by(np.arange(200) == 7)[True]
    assert lone.predictions["row"].tolist() == [7]
    assert not lone.beats_baseline
    assert lone.to_dict()["rows"] == 1
    assert "1 row;" in repr(lone)
    with pytest.raises(ValueError, match="each of the 200 rows, not 2"):
        whole.by(["a", "b"])


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_importance_is_the_loss_on_held_out_rows(metric, table):
    X, y = pd.DataFrame(table[0], columns=list("abcd")).assign(same=1.0), table[1]
    before = X.copy()
    tree = ft.DecisionTreeClassifier(max_depth=3)
    result = ft.evaluate(tree, X, y, metrics=metric, importance=True)
    assert set(list(result.importances)[:2]) == {"a", "b"}
    assert result.importances["a"] > 0.1
    assert result.importances["same"] == 0
    assert set(result.baseline.importances.values()) == {0}
    plain = ft.evaluate(tree, X, y, metrics=metric)
    assert plain.importances is None
    np.testing.assert_equal(result.predictions, plain.predictions)
    assert X.equals(before)


@pytest.mark.parametrize(
    "kind",
    [
        lambda columns: pd.DataFrame(columns, index=range(200, 0, -1)),
        pl.DataFrame,
        pa.table,
        dict,
        lambda columns: pd.DataFrame(columns).to_dict("records"),
        lambda columns: pd.DataFrame(columns).to_numpy(),
        lambda columns: pd.DataFrame(columns).to_numpy().tolist(),
        lambda columns: sparse.csr_matrix(pd.DataFrame(columns)),
    ],
)
def test_importance_is_the_same_for_any_algorithm_and_table(kind, table):
    tree = ft.DecisionTreeClassifier(max_depth=2)
    X = kind({f"x{index}": table[0][:, index] for index in range(3)})

    def function(X_train, y_train, X_test):
        return ft.DecisionTreeClassifier(max_depth=2).fit(X_train, y_train).predict(X_test)

    keywords = {"resampling": ft.KFold(5), "importance": True}
    expected = ft.evaluate(tree, table[0][:, :3], table[1], **keywords).importances
    assert ft.evaluate(function, X, table[1], **keywords).importances == expected


@pytest.mark.parametrize("metric", ["rmse", "accuracy", "roc_auc"])
@pytest.mark.parametrize("by_site", [True, False])
def test_importance_finds_a_column_that_is_constant_in_each_split(metric, by_site):
    site = np.repeat(np.arange(10), 4)
    X = {"noise": np.random.default_rng(0).normal(size=40), "height": site % 2 + site / 100}
    y, is_regression = site % 2, metric == "rmse"
    tree = ft.DecisionTreeRegressor() if is_regression else ft.DecisionTreeClassifier()
    splits = {"groups": site} if by_site else {"resampling": ft.LeaveOneOut()}
    result = ft.evaluate(tree, X, y, metrics=metric, importance=True, **splits)
    assert result.importances["height"] > 0.3
    assert result.importances["noise"] == 0


def test_importance_is_refused_where_nothing_can_be_shuffled(table):
    with pytest.raises(ValueError, match="importance needs a table of columns"):
        ft.evaluate(LogisticRegression(), ["text"] * 200, table[1], importance=True)


@pytest.mark.parametrize(
    ("keywords", "metric"),
    [
        ({}, "accuracy"),
        ({"metrics": ["roc_auc", "accuracy"]}, "roc_auc"),
        ({"metrics": [roc_auc_score]}, "roc_auc"),
        ({"costs": {("yes", "no"): 5}}, "cost"),
    ],
)
def test_a_tree_tunes_itself_for_the_main_metric(keywords, metric, table):
    tree = ft.DecisionTreeClassifier(prune="auto")
    keywords = keywords | {"resampling": ft.TimeSplit(2)}
    result = ft.evaluate(tree, *table, refit=True, **keywords)
    assert [each["metric"] for each in result.chosen] == [metric] * 2
    assert f"tree tuned itself for {metric}" in repr(result)
    alone = fit_all_rows(tree, *table, **keywords)
    np.testing.assert_equal(result.model.predict_proba(table[0]), alone.predict_proba(table[0]))
    assert result.model.tree_.n_node_samples[0] == 200
    assert not hasattr(tree, "tree_")
