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
    ids=["continuous", "bits", "missing"],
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


def visits(n_patients, n_visits, name="patient_id", label=int):
    """Random labels, and measurements that hardly change between one patient's visits."""
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(n_patients), n_visits))
    cells = rng.normal(size=(n_patients, 3))[patient] + rng.normal(0, 0.05, (len(patient), 3))
    X = pd.DataFrame(cells, columns=list("abc")).assign(**{name: list(map(label, patient))})
    return X, (rng.random(n_patients) < 0.4)[patient]


@pytest.mark.parametrize("size", [(40, 8), (150, 2), (15, 30), (10_000, 4)])
@pytest.mark.parametrize(("name", "label"), [("patient_id", int), ("who", int), ("who", str)])
def test_an_entity_on_both_sides_of_the_splits_is_named(name, label, size):
    X, y = visits(*size, name, label)
    assert f"--group {name}," in notes_on(X, y)
    assert "--group" not in notes_on(X, y, groups=X[name])


def test_an_id_is_named_for_a_number_too():
    X, _ = visits(40, 8, "subjectId")
    assert "--group subjectId" in notes_on(X, np.sin(X["subjectId"] * 99) + X["a"] / 9)


def test_a_column_that_is_no_entity_is_not_named():
    X, y = visits(40, 8, "city")
    shuffled = np.random.default_rng(1).permutation(320)
    assert "--group" not in notes_on(X.assign(a=shuffled, b=shuffled, c=shuffled), y)
    assert "--group" not in notes_on(X, X["city"] > 20)
    assert "--group" not in notes_on(X.rename(columns={"city": "user_id"}), y[shuffled])


def test_dates_under_shuffled_splits_are_named(table):
    X = pd.DataFrame(table[0]).assign(**{"sold on": pd.date_range("2024-01-01", periods=200)})
    assert "--time 'sold on'" in notes_on(X, table[1])
    assert "--time 'sold on'" in notes_on(X, table[1], resampling=ft.HoldOut())
    assert notes_on(X, table[1], resampling=[(range(150), range(150, 200))]) == ""
    assert notes_on(X, table[1], resampling=ft.TimeSplit()) == ""
    assert "not that of the column 'sold on'" in notes_on(
        X[::-1], table[1], resampling=ft.TimeSplit()
    )


@pytest.mark.parametrize(
    "model", [ft.DecisionTreeClassifier(max_depth=2), GaussianNB(), make_pipeline(GaussianNB())]
)
def test_a_fitted_model_is_said_to_be_refitted(model, table):
    assert ft.evaluate(model, *table).notes == []
    with pytest.warns(ft.EvaluationWarning, match=r"refitted.*ft\.score"):
        ft.evaluate(model.fit(*table), *table)


def test_an_index_in_another_order_is_named(table):
    X, y = pd.DataFrame(table[0]), pd.Series(table[1])
    assert (
        notes_on(X, y) == notes_on(X[::-1], y[::-1]) == notes_on(X, y.set_axis(y.index + 9)) == ""
    )
    assert "X and y have the same pandas index in another order" in notes_on(X, y.sort_values())
    assert "X and sample_weight" in notes_on(X, y, sample_weight=X[0].abs().sort_values())


def test_a_majority_that_is_positive_by_default_is_named(table):
    X, y = table[0], np.where(table[1] == "yes", "bad", "good")
    assert "--positive bad" in notes_on(X, y, metrics="recall")
    assert notes_on(X, y) == notes_on(X, y, metrics="recall", positive="good") == ""
    assert notes_on(*table, metrics="recall") == ""
