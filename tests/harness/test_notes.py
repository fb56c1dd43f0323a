import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import fasttree as ft
from fasttree.harness import evaluation


def notes_on(X, y, **keywords):
    model = ft.ZeroRuleRegressor() if np.asarray(y).dtype == float else ft.ZeroRuleClassifier()
    return " ".join(ft.evaluate(model, X, y, **keywords).notes)


@pytest.mark.parametrize(
    "resampling", [ft.TimeSplit(), [(range(0, 100, 3), range(52, 100, 3))]], ids=["time", "given"]
)
def test_copies_across_the_callers_own_splits_are_named(resampling, table):
    X, y = (np.concatenate([part[:49]] * 3)[:100] for part in table)
    with pytest.warns(ft.EvaluationWarning, match="duplicate") as caught:
        result = ft.evaluate(ft.ZeroRuleClassifier(), X, y, resampling=resampling)
    assert result.notes == [str(each.message) for each in caught]
    assert caught[0].filename == __file__
    assert "duplicate" not in notes_on(table[0][:100], table[1][:100], resampling=resampling)


def test_copies_kept_together_as_groups_do_no_harm(table):
    X, y = (np.concatenate([part] * 2) for part in table)
    assert notes_on(X, y, groups=np.arange(400) % 200) == ""
    assert "duplicate" in notes_on(X, y, groups=np.arange(400) // 2)


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y,
        lambda y: (y == "yes") * 3 + np.arange(200) / 200,
        lambda y: np.where(y == "no", np.nan, 1),
    ],
    ids=["text", "number", "gap"],
)
def test_a_column_that_gives_the_class_away_is_named(leak, table):
    X, y = table
    frame = pd.DataFrame(X, columns=list("abcd")).assign(id=[f"row {i}" for i in range(200)])
    assert notes_on(frame, y) == ""
    assert "column 'refund' predicts the target" in notes_on(frame.assign(refund=leak(y)), y)


def test_a_column_that_gives_a_number_away_is_named(table):
    X = table[0]
    assert notes_on(X, X.sum(axis=1)) == ""
    assert "column 'x2' predicts the target" in notes_on(X, np.exp(3 * X[:, 2]))


def test_a_rare_class_neither_hides_a_leak_nor_feigns_one():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 3)), rng.random(50_000) < 0.003
    assert notes_on(X, y) == ""
    assert "column 'x3'" in notes_on(np.column_stack([X, y]), y)


def test_a_class_that_is_never_found_is_named(table):
    X, y = table
    y = np.where(np.arange(200) < 10, "odd", y)
    result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=1), X, y)
    assert result.class_recall["odd"] == 0
    assert [note for note in result.notes if "tree never finds the class 'odd'" in note]
    assert result.baseline.notes == []


def test_leave_one_out_needs_no_note(table):
    X, y = table[0][:20], list("ab" * 10)
    result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, resampling=ft.LeaveOneOut())
    assert (result.baseline.score(), result.best_constant.score, result.notes) == (0, 0.5, [])
    assert "the best constant" in result.verdict

    X, y = table[0][:4], np.array([0.0, 0, 0, 3])
    result = ft.evaluate(ft.ZeroRuleRegressor(), X, y, resampling=ft.LeaveOneOut())
    assert (result.mean("rmse"), result.score("rmse")) == (1.5, pytest.approx(3**0.5))
    assert "1.732" in result.report()


def test_a_score_that_no_rows_define_is_named(table):
    def always_no(X_train, y_train, X_test):
        return ["no"] * len(X_test)

    notes = ft.evaluate(always_no, *table, metrics="precision").notes
    assert "precision is undefined (NaN) for always_no, as no row is predicted positive." in notes


def test_the_data_is_checked_once_however_the_splits_run(table, monkeypatch):
    calls = []
    monkeypatch.setattr(evaluation, "leak_notes", lambda *_: calls.append(1) or ["A doubt."])
    tree = ft.DecisionTreeClassifier(max_depth=1)
    for n_jobs in (1, 2):
        assert ft.compare({"a": tree, "b": tree}, *table, n_jobs=n_jobs).notes == ["A doubt."]
    assert len(calls) == 2


def test_an_entity_across_the_callers_own_splits_is_named(table):
    patient = np.arange(200) % 40
    X, y = pd.DataFrame(table[0]).assign(patient_id=patient), table[1][patient]
    assert "same 'patient_id'" in notes_on(X, y, resampling=[(range(150), range(150, 200))])
    assert notes_on(X, y, resampling=[(patient < 30, patient >= 30)]) == ""


def test_time_splits_name_a_date_column_that_they_do_not_follow(table):
    X = pd.DataFrame(table[0]).assign(**{"sold on": pd.date_range("2024-01-01", periods=200)})
    assert notes_on(X, table[1], resampling=ft.TimeSplit()) == ""
    shuffled = X.sample(frac=1, random_state=0)
    assert "column 'sold on'" in notes_on(shuffled, table[1], resampling=ft.TimeSplit())
    with pytest.raises(ValueError, match="'sold on' runs backwards"):
        notes_on(X[::-1], table[1], resampling=ft.TimeSplit())


@pytest.mark.parametrize(
    "model", [ft.DecisionTreeClassifier(max_depth=2), GaussianNB(), make_pipeline(GaussianNB())]
)
def test_a_fitted_model_is_said_to_be_refitted(model, table):
    assert ft.evaluate(model, *table).notes == []
    with pytest.warns(ft.EvaluationWarning, match=r"refitted.*ft\.score"):
        ft.evaluate(model.fit(*table), *table)
