"""`score`: a fitted model on a test set."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import fasttree as ft
from fasttree.harness import score_all


@pytest.fixture
def halves(table):
    X, y = pd.DataFrame(table[0], columns=list("abcd")), table[1]
    return (X[:100], y[:100]), (X[100:], y[100:])


@pytest.mark.parametrize("model", [ft.DecisionTreeClassifier(max_depth=3), LogisticRegression()])
def test_a_model_is_scored_as_it_is(model, halves, monkeypatch):
    train, (X, y) = halves
    model.fit(*train)
    monkeypatch.setattr(type(model), "fit", None)
    result = ft.score(model, X, y, metrics=["accuracy", "roc_auc"])
    assert result.predictions["predicted"].tolist() == model.predict(X).tolist()
    np.testing.assert_equal(result.probabilities, model.predict_proba(X))
    assert result.mean("roc_auc") == pytest.approx(sk.roc_auc_score(y, result.probabilities[:, 1]))
    wilson = stats.binomtest(round(100 * result.mean()), 100).proportion_ci(method="wilson")
    assert result.interval() == pytest.approx(tuple(wilson))
    assert result.interval("roc_auc")[0] < result.mean("roc_auc") < result.interval("roc_auc")[1]
    assert result.baseline.mean() == (y == "no").mean()
    assert result.beats_baseline
    assert result.notes == []
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == 100


def test_the_interval_of_a_mean_loss_holds_students(table):
    X, y = table[0][:, :2], table[0].sum(axis=1)
    model = LinearRegression().fit(X[:100], y[:100])
    result = ft.score(model, X[100:], y[100:], metrics="mae")
    errors = np.abs(model.predict(X[100:]) - y[100:])
    (low, high), students = result.interval(), stats.ttest_1samp(errors, 0).confidence_interval()
    assert low <= students.low < students.high <= high
    assert high - low < 1.5 * (students.high - students.low)
    assert result.beats_baseline


def test_copies_of_a_row_bring_no_evidence_as_a_group(halves):
    train, (X, y) = halves
    model, rows = LogisticRegression().fit(*train), np.repeat(np.arange(100), 9)
    once = ft.score(model, X, y, metrics="log_loss").interval()
    copied = ft.score(model, X.iloc[rows], y[rows], metrics="log_loss", groups=rows).interval()
    assert copied == pytest.approx(once)


def test_weights_and_costs_reach_the_score(halves):
    train, (X, y) = halves
    model, weights = LogisticRegression().fit(*train), np.arange(100) % 3
    result = ft.score(model, X, y, sample_weight=weights, costs={("yes", "no"): 5})
    paid = (model.predict(X) != y) * np.where(y == "yes", 5, 1)
    assert result.mean() == pytest.approx(np.average(paid, weights=weights))
    assert result.weights.tolist() == weights.tolist()


def test_the_test_rows_may_lack_a_class(halves):
    train, (X, y) = halves
    model = ft.DecisionTreeClassifier(max_depth=2).fit(*train)
    one_class = ft.score(model, X[y == "no"], y[y == "no"])
    assert (one_class.classes.tolist(), one_class.beats_baseline) == (["no", "yes"], False)
    assert "1 row; a test set" in repr(ft.score(model, X[:1], y[:1], metrics=["f1", "accuracy"]))


@pytest.mark.parametrize("label", ["No", "maybe"])
def test_a_third_label_is_refused_for_a_model_of_two_classes(label, halves):
    train, (X, y) = halves
    model = ft.DecisionTreeClassifier(max_depth=2).fit(*train)
    with pytest.raises(ValueError, match=f"'{label}' of test row 8 .* classes, 'no', 'yes'"):
        ft.score(model, X, np.where(np.arange(100) == 7, label, y))


def test_among_many_classes_a_new_one_is_a_mistake_but_never_part_of_a_mean():
    X, y = np.arange(30)[:, None], np.repeat(["ash", "elm", "oak"], 10)
    model, is_new = ft.DecisionTreeClassifier().fit(X, y), np.arange(30) < 3
    new = ft.score(model, X, np.where(is_new, "fir", y))
    assert new.score() == 0.9
    assert "does not know the class 'fir' (3 test rows)" in new.notes[0]
    assert not [note for note in new.notes if "never finds" in note]
    np.testing.assert_equal(new.probabilities[:, [0, 1, 3]], model.predict_proba(X))
    with pytest.raises(ValueError, match=r"'fir' of test row 1 and 2 more.*not f1"):
        ft.score(model, X, np.where(is_new, "fir", y), metrics=["accuracy", "f1"])
    with pytest.raises(ValueError, match="'Ash ' of test row 1"):
        ft.score(model, X, np.where(is_new, "Ash ", y))


def test_the_positive_class_is_the_models_own(halves):
    train, (X, y) = halves
    trees = {
        label: ft.DecisionTreeClassifier(max_depth=2, positive=label) for label in ("no", "yes")
    }
    result = ft.evaluate(trees["no"], X, y, metrics="recall")
    assert result.positive == "no"
    assert result.pooled() == result.class_recall["no"]
    with pytest.raises(ValueError, match="'no' for no and 'yes' for yes; say which positive="):
        ft.compare(trees, X, y)
    models = {name: each.fit(*train) for name, each in trees.items()}
    assert ft.score(models["no"], X, y).positive == "no"
    assert score_all(models, X, y, positive="yes")["no"].positive == "yes"
    with pytest.raises(ValueError, match="say which positive="):
        score_all(models, X, y)


def test_the_positive_class_does_not_follow_the_test_rows():
    X, y = np.arange(30)[:, None], np.repeat(["fraud", "ok"], [10, 20])
    model = ft.DecisionTreeClassifier().fit(X, y)
    assert ft.score(model, X[:12], y[:12]).positive == "fraud"


def test_several_models_are_compared_on_the_same_rows(halves):
    train, test = halves
    models = {"stump": ft.DecisionTreeClassifier(max_depth=1), "linear": LogisticRegression()}
    run = score_all(
        {name: each.fit(*train) for name, each in models.items()}, *test, importance=True
    )
    assert run.ranking() == ["linear", "stump", "zero_rule"]
    assert sorted(run["stump"].importances.values())[:3] == [0, 0, 0]


def test_bad_input_names_its_cause(halves):
    train, (X, y) = halves
    model = ft.DecisionTreeClassifier()
    with pytest.raises(ValueError, match=r"not fitted yet.*ft\.evaluate"):
        ft.score(model, X, y)
    model.fit(*train)
    with pytest.raises(ValueError, match=r"tree failed on the test rows.*'b'"):
        ft.score(model, X.drop(columns="b"), y)
    with pytest.raises(ValueError, match="y has none of the model's classes: it holds 0, 1"):
        ft.score(model, X, (y == "yes") * 1)
    with pytest.raises(ValueError, match="X has 100 rows, y has 5"):
        ft.score(model, X, y[:5])
    with pytest.raises(TypeError, match="fitted model with a predict method"):
        ft.score("model.json", X, y)
