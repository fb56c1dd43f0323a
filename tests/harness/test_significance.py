import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import fasttree as ft
from fasttree.harness.statistics.distributions import sign_p_value, t_critical, t_p_value
from fasttree.harness.statistics.significance import Difference, holm


def by_column(column):
    return lambda X_train, y_train, X_test: np.where(X_test[:, column] > 0, "yes", "no")


@pytest.mark.parametrize(
    ("resampling", "groups", "n_draws", "ratio"),
    [
        (ft.KFold(), None, 10, 1 / 9),
        (ft.KFold(5, repeats=4), None, 5, 1 / 4),
        (ft.HoldOut(50, repeats=12), None, 12, 1 / 3),
        (ft.HoldOut(50, repeats=40), None, 15, 1 / 3),
        (ft.HoldOut(10, repeats=40), None, 20, 1 / 19),
        (ft.HoldOut(50, repeats=12), np.arange(200) % 4, 4, 1 / 3),
    ],
)
def test_the_corrected_t_test(resampling, groups, n_draws, ratio, table):
    result = ft.evaluate(by_column(0), *table, resampling=resampling, groups=groups)
    differences = result.scores["accuracy"] - result.baseline.scores["accuracy"]
    t = stats.t(
        n_draws - 1, differences.mean(), np.sqrt(differences.var(ddof=1) * (1 / n_draws + ratio))
    )
    found = result.versus_baseline
    assert (found.low, found.high) == pytest.approx(t.interval(0.95))
    assert found.p_value == pytest.approx(2 * t.cdf(0))


def test_one_hold_out_gets_wilsons_interval_and_mcnemars_test(table):
    result = ft.evaluate(by_column(0), *table, resampling=ft.HoldOut(80))
    ours, zero = (
        each.predictions["actual"] == each.predictions["predicted"]
        for each in (result, result.baseline)
    )
    wins, losses = int((ours & ~zero).sum()), int((zero & ~ours).sum())
    found = result.versus_baseline
    assert found.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert found.low < found.mean == pytest.approx((wins - losses) / 80)
    wilson = stats.binomtest(int(ours.sum()), 80).proportion_ci(method="wilson")
    assert result.interval() == pytest.approx(tuple(wilson))


@pytest.mark.parametrize(
    "keywords",
    [
        {"resampling": ft.LeaveOneOut()},
        {"resampling": ft.KFold(200)},
        {"resampling": ft.Bootstrap()},
    ],
    ids=repr,
)
def test_no_interval_is_given_where_none_is_sound(keywords, table):
    result = ft.evaluate(by_column(0), *table, **keywords)
    found = result.versus_baseline
    assert found.mean > 0
    assert np.isnan([found.low, found.high, found.p_value]).all()
    assert result.interval() is None
    assert "with no interval because" in result.verdict


def test_equal_algorithms_do_not_differ(table):
    run = ft.compare({"a": by_column(0), "b": by_column(0)}, *table)
    found = run.difference("a", "b")
    assert (found.mean, found.low, found.high, found.p_value) == (0, 0, 0, 1)
    assert "no clear difference between a and b" in repr(run)


@pytest.mark.parametrize(("n_rows", "n_folds", "is_clear"), [(100, 10, True), (4, 2, False)])
def test_a_constant_difference_is_judged_by_the_number_of_rows(n_rows, n_folds, is_clear):
    X = np.resize([-1, 1], (n_rows, 1))
    y = np.resize(["no", "yes"], n_rows)
    result = ft.evaluate(by_column(0), X, y, resampling=ft.KFold(n_folds))
    found = result.versus_baseline
    assert found.low < found.mean == 0.5 < found.high
    assert found.is_clear == is_clear
    assert result.interval()[0] < result.interval()[1] == 1


def test_a_perfect_model_wins_on_few_folds_by_any_metric():
    X, y = np.resize([-1, 1], (100, 1)), np.resize(["no", "yes"], 100)
    result = ft.evaluate(by_column(0), X, y, metrics="balanced_accuracy", resampling=ft.KFold(5))
    assert result.beats_baseline


def test_an_interval_ends_where_the_metric_does(table):
    found = ft.evaluate(by_column(0), *table, resampling=[([9], [0, 1, 2]), ([0], range(3, 30))])
    assert (found.versus_baseline.low, found.versus_baseline.high) == (-1, 1)


def test_an_infinite_loss_is_not_left_out_of_a_comparison(table):
    X, y = table[0], table[0][:, 0]

    def wild(X_train, y_train, X_test):
        return np.where(X_test[:, 0] == y[0], 1e200, 0.9 * X_test[:, 0])

    result = ft.evaluate(wild, X, y, metrics=["mse"])
    assert result.versus_baseline.mean == np.inf
    assert result.interval() is None
    assert "no interval because a score is infinite" in result.verdict


def test_holms_adjustment():
    family = [Difference(1, 0.5, 2, p, p, "") for p in (0.04, 0.01, np.nan, 0.03, 0.6)]
    adjusted = [each.adjusted_p_value for each in holm(family)]
    assert adjusted == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)


def test_several_algorithms_are_adjusted_together(table):
    run = ft.compare({str(column): by_column(column) for column in range(4)}, *table)
    best = min((run[name].versus_baseline for name in "0123"), key=lambda each: each.p_value)
    assert best.adjusted_p_value == pytest.approx(4 * best.p_value)
    assert "adjusted p" in repr(run)


def test_the_verdict_follows_the_interval(table):
    X, y = table
    assert "is better than Zero Rule" in ft.evaluate(LogisticRegression(), X, y).verdict
    assert "is worse than Zero Rule" in ft.evaluate(by_column(0), -X, y).verdict
    noise = ft.evaluate(LinearRegression(), X[:, 2:], X[:, 0])
    assert noise.versus_baseline.low < 0 < noise.versus_baseline.high
    assert "no clear difference" in repr(noise)


@pytest.mark.parametrize("degrees", [1, 1.5, 2, 9, 14.3, 99, 10_000])
def test_students_t_equals_scipys(degrees):
    for t in (0, 1e-3, 0.5, 2, -7, 40, np.inf):
        assert t_p_value(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=1e-8)
    assert t_critical(0.05, degrees) == pytest.approx(stats.t.isf(0.025, degrees), rel=1e-9)


@pytest.mark.parametrize(
    "counts", [(1, 0), (3, 2), (5, 5), (0, 30), (60, 41), (10**7, 10**7 - 9000)]
)
def test_the_sign_test_equals_scipys(counts):
    expected = min(1, 2 * stats.binom.cdf(min(counts), sum(counts), 0.5))
    assert sign_p_value(*counts) == pytest.approx(expected, rel=1e-6)
