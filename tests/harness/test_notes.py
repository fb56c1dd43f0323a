import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree.harness import evaluation


def notes_on(X, y, **keywords):
    model = ft.ZeroRuleRegressor() if np.asarray(y).dtype == float else ft.ZeroRuleClassifier()
    return " ".join(ft.evaluate(model, X, y, **keywords).notes)


def test_doubling_pima_is_caught(pima):
    X, y = pima
    tree = ft.DecisionTreeClassifier()
    honest = ft.evaluate(tree, X, y)
    with pytest.warns(ft.EvaluationWarning, match="duplicate") as caught:
        doubled = ft.evaluate(tree, np.tile(X, (2, 1)), np.tile(y, 2))
    assert honest.notes == []
    assert honest.mean() < 0.75 < 0.9 < doubled.mean()
    assert doubled.notes == [str(each.message) for each in caught]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "resampling", [ft.KFold(), ft.LeaveOneOut(), ft.TimeSplit(), ft.Bootstrap()]
)
def test_duplicates_count_only_across_a_split(resampling, table):
    X, y = (np.concatenate([part[:50]] * 2) for part in table)
    assert "duplicate" in notes_on(X, y, resampling=resampling)
    assert "duplicate" not in notes_on(X[:50], y[:50], resampling=resampling)


def test_duplicates_kept_together_as_groups_do_no_harm(table):
    X, y = (np.concatenate([part] * 2) for part in table)
    assert notes_on(X, y, groups=np.arange(400) % 200) == ""


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(40_000, 5)).astype(np.float32),
        lambda rng: rng.integers(2, size=(40_000, 40), dtype=np.uint8),
        lambda rng: np.where(
            rng.random((40_000, 12)) < 0.3, np.nan, rng.integers(9, size=(40_000, 12))
        ),
    ],
    ids=["continuous", "bits", "gaps"],
)
def test_the_share_of_duplicates_is_estimated_in_a_large_table(draw):
    rng = np.random.default_rng(0)
    X, y = draw(rng), rng.integers(2, size=40_000)
    assert notes_on(X, y) == ""
    X[:10_000], y[:10_000] = X[-10_000:], y[-10_000:]
    share = int(notes_on(X, y).removeprefix("About ").partition("%")[0])
    assert share == pytest.approx(45, abs=6)


@pytest.mark.parametrize(
    ("n_values", "shape"), [(3, (500, 3)), (30, (500, 2)), (5000, (50_000, 1)), (2, (9000, 14))]
)
def test_rows_that_repeat_by_chance_are_no_duplicates(n_values, shape):
    rng = np.random.default_rng(0)
    assert notes_on(rng.integers(n_values, size=shape), rng.random(shape[0]) < 0.1) == ""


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


def test_zero_rules_artefact_under_leave_one_out(table):
    X, y = table[0][:20], list("ab" * 10)
    result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, resampling=ft.LeaveOneOut())
    assert result.baseline.mean() == 0
    assert "0.00% is an artefact of leave-one-out" in result.notes[0]
    assert "The fair baseline is 50.00%" in result.notes[0]
    assert notes_on(X, list("aaab" * 5), resampling=ft.LeaveOneOut()) == ""


def test_leave_one_out_gives_the_scores_that_single_rows_cannot(table):
    X, y = table[0][:4], np.array([0.0, 0, 0, 3])
    result = ft.evaluate(ft.ZeroRuleRegressor(), X, y, resampling=ft.LeaveOneOut())
    assert result.mean("rmse") == result.mean("mae") == 1.5
    assert result.notes[0].endswith("Zero Rule together give rmse 1.732, r2 -0.7778.")

    keywords = {"resampling": ft.LeaveOneOut(), "sample_weight": [3, 3, 3, 1]}
    assert "together give accuracy 90.00%" in notes_on(X, list("aaab"), **keywords)
    del keywords["sample_weight"]
    assert "balanced_accuracy 50.00%" in notes_on(
        X, list("aaab"), metrics="balanced_accuracy", **keywords
    )


def test_pooling_is_suggested_only_where_it_gives_a_score(table):
    by_class = {"resampling": ft.LeaveOneOut(), "groups": table[1]}
    assert "pooled()" in notes_on(*table, metrics="roc_auc", **by_class)
    assert "pooled()" not in notes_on(*table, metrics="mcc")


def test_the_data_is_checked_once_however_the_splits_run(table, monkeypatch):
    calls = []
    monkeypatch.setattr(evaluation, "data_notes", lambda *_: calls.append(1) or ["A doubt."])
    tree = ft.DecisionTreeClassifier(max_depth=1)
    for n_jobs in (1, 2):
        assert ft.compare({"a": tree, "b": tree}, *table, n_jobs=n_jobs).notes == ["A doubt."]
    assert len(calls) == 2
