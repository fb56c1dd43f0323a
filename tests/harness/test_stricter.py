"""Rows in time, and rows that resemble their neighbours."""

import json

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from tests.harness.dependent_tables import dated, series, slow_noise, visits

CLASSIFIER, REGRESSOR = ft.DecisionTreeClassifier(), ft.DecisionTreeRegressor(max_depth=8)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def evaluate(X, y, **keywords):
    return ft.evaluate(REGRESSOR if np.asarray(y).dtype == float else CLASSIFIER, X, y, **keywords)


def rows_seen(X, y, **keywords):
    """Each split's training and test rows."""
    seen = []

    def spy(X_train, y_train, X_test):
        seen.append((X_train.index.to_numpy(), X_test.index.to_numpy()))
        return np.full(len(X_test), np.asarray(y_train)[0])

    ft.evaluate(spy, X, y, **keywords)
    return seen


@pytest.mark.parametrize("as_classes", [False, True])
@pytest.mark.parametrize("memory", [0.98, 1])
def test_unrelated_slow_series_are_no_win(memory, as_classes, rng):
    X, y = slow_noise(rng, 1000, memory, as_classes)
    result = evaluate(X, y)
    assert result.versus_baseline.is_clear
    assert not result.beats_baseline
    assert (result.tested_on, result.stricter.tested_on) == (
        "on rows like these",
        "on distant rows",
    )
    assert result.verdict.startswith("On rows like these, tree leads Zero Rule")
    assert result.verdict.endswith("That is no win: a win needs both tests.")
    assert result.stricter.baseline is result.baseline.stricter

    alone = evaluate(X, y, independent=True)
    assert (alone.stricter, alone.beats_baseline, alone.score()) == (None, True, result.score())


def test_a_real_effect_in_a_series_wins_both_tests(rng):
    X = series(rng, 2000, 0.9, 2)
    result = evaluate(X, X[:, 0] + rng.normal(0, 0.5, 2000))
    assert result.beats_baseline
    assert "On distant rows, tree is better than Zero Rule" in result.verdict
    assert f"{result.format(result.stricter.score())}" in result.report()
    details = json.loads(json.dumps(result.to_dict(), allow_nan=False))["details"]["tree"]
    assert details["stricter"]["results"]["tree"]["rmse"]["score"] == result.stricter.score()


def test_the_blocks_are_contiguous_and_away_from_the_training_rows(rng):
    X, y = slow_noise(rng, 1200)
    blocks = rows_seen(pd.DataFrame(X), y)[10:]
    assert [(test // 200).tolist() for _, test in blocks] == [
        [k] * 200 + [k + 3] * 200 for k in range(3)
    ]
    assert [np.abs(train[:, None] - test).min() for train, test in blocks] == [11] * 3


def test_visits_in_order_need_no_id(rng):
    X, y = visits(rng, 60, 8)
    order = np.argsort(X.pop("patient_id"))
    result = evaluate(X.iloc[order] + rng.normal(0, 0.25, X.shape), y[order])
    assert result.score() > 0.7 > 0.62 > result.stricter.score()
    assert not result.beats_baseline


@pytest.mark.parametrize("n_rows", [150, 5000])
@pytest.mark.parametrize("key", ["class", "number", "column", "nothing"])
def test_a_table_that_is_merely_sorted_gets_no_stricter_test(key, n_rows, rng):
    X = rng.normal(size=(n_rows, 4)) + rng.normal(size=(n_rows, 1))
    y = X[:, 0] + rng.normal(0, 0.5, n_rows)
    y = np.digitize(y, [-1, 1]) if key == "class" else y
    order = np.argsort({"column": X[:, 0], "nothing": np.arange(n_rows)}.get(key, y), kind="stable")
    result = evaluate(X[order], y[order])
    assert (result.stricter, result.beats_baseline) == (None, True)
    assert result.to_dict()["details"]["tree"]["stricter"] is None


def test_a_recording_for_each_class_is_cut_within_the_class(rng):
    y = np.repeat([0, 1, 2], 400)
    X = np.concatenate([series(rng, 400, 0.9, 3) + 12 * label for label in range(3)])
    result = evaluate(X, y)
    assert "each class's rows" in result.stricter.method
    assert result.beats_baseline


def test_a_series_that_changes_class_once_is_not_sorted(rng):
    result = evaluate(series(rng, 600, 1, 3), np.arange(600) >= 280)
    assert "each class's" not in result.stricter.method


def test_a_row_number_locates_a_slow_target(rng):
    y = series(rng, 800)[:, 0] + rng.normal(0, 3, 800)
    result = evaluate(np.column_stack([np.arange(800), rng.normal(size=800)]), y)
    assert result.versus_baseline.is_clear
    assert not result.beats_baseline


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_dates_get_a_test_on_later_days(order, rng):
    X, y = dated(rng.normal(size=(700, 2)), rows_a_day=7), series(rng, 700)[:, 0]
    rows = {"oldest first": np.arange(700), "newest first": np.arange(700)[::-1]}
    rows = rows.get(order, rng.permutation(700))
    result = evaluate(X.iloc[rows], y[rows])
    assert result.stricter.tested_on == "on later rows"
    assert result.stricter.method == "3 forward time splits by 'day'"
    assert result.stricter.periods[-1]["last"] == "2020-04-09"
    assert result.notes == []
    for train, test in rows_seen(X.iloc[rows], y[rows])[10:]:
        assert X["day"][train].max() < X["day"][test].min()


def test_a_date_that_is_only_a_fact_about_the_row_is_no_time(rng):
    X = dated(rng.normal(size=(400, 2))).sample(frac=1, random_state=0)
    assert evaluate(X, X["x0"].to_numpy() > 0).stricter is None
    is_young = X["day"].to_numpy() > np.datetime64("2020-07-01")
    assert evaluate(X.rename(columns={"day": "birth_date"}), is_young).stricter is None


def test_what_the_caller_says_of_the_rows_is_all_that_counts(rng):
    X, y = slow_noise(rng, 300)
    for keywords in ({"groups": np.arange(300) % 20}, {"resampling": list(ft.KFold().split(X))}):
        assert evaluate(X, y, **keywords).stricter is None


@pytest.mark.parametrize("resampling", [{}, {"resampling": ft.TimeSplit()}])
def test_times_give_forward_splits_of_whole_days(resampling, rng):
    day = rng.integers(23, size=500)
    splits = rows_seen(
        pd.DataFrame({"a": rng.random(500)}), rng.random(500), times=day, **resampling
    )
    assert len(splits) == 5
    for train, test in splits:
        assert day[train].max() < day[test].min()
        assert len(train) + len(test) == np.count_nonzero(day <= day[test].max())


def test_times_refuse_what_cannot_run_forward(table):
    assert evaluate(*table, times=np.arange(200), resampling=ft.KFold(3)).n_splits == 3
    with pytest.raises(ValueError, match="tested forward in time, which HoldOut"):
        evaluate(*table, times=np.arange(200), resampling=ft.HoldOut())
    with pytest.raises(ValueError, match="all rows have the same time"):
        evaluate(*table, times=np.zeros(200))


def test_a_comparison_says_what_each_test_found(rng):
    X, y = slow_noise(rng, 1000)
    run = ft.compare({"deep": REGRESSOR, "stump": ft.DecisionTreeRegressor(max_depth=1)}, X, y)
    assert run.verdict("deep", "stump").startswith("On rows like these, deep leads stump")
    assert not any(each.beats_baseline for each in run.values())
    assert not any(part.beats_baseline for part in run["deep"].by(np.arange(1000) % 2).values())


def test_the_stricter_test_trains_on_a_sample_where_the_main_one_is_cheap(rng):
    X, y = slow_noise(rng, 30_000)
    main, *blocks = rows_seen(pd.DataFrame(X), y, resampling=ft.HoldOut())
    assert [len(train) for train, _ in blocks] == [5000] * 3
    assert len(main[0]) == 20_000


def test_a_timestamp_is_a_time_even_as_a_number(rng):
    X, y = slow_noise(rng, 600)
    order = rng.permutation(600)
    result = evaluate(pd.DataFrame(X[order]).assign(timestamp=1.7e9 + 60 * order), y[order])
    assert (result.stricter.tested_on, result.beats_baseline) == ("on later rows", False)


@pytest.mark.parametrize("n_first", [2, 398])
def test_a_date_that_nearly_all_rows_share_is_no_time(n_first, rng):
    X = pd.DataFrame({"x": rng.normal(size=400)})
    X["day"] = np.datetime64("2020-01-01") + (np.arange(400) >= n_first).astype("m8[D]")
    assert evaluate(X, X["x"].to_numpy() > 0).beats_baseline


def test_a_lead_on_one_test_alone_is_not_clear(rng):
    X, y = slow_noise(rng, 600)
    trees = {"deep": ft.DecisionTreeRegressor(), "stump": ft.DecisionTreeRegressor(max_depth=1)}
    run = ft.compare(trees, X, y)
    assert run.difference("deep", "stump").is_clear
    assert run.leader("deep", "stump") is None
    assert " yes" not in run.report()
