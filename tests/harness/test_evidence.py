"""The headline score, and wins and intervals where few rows, or rows in order, must carry them."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import root_mean_squared_error

import fasttree as ft


class ByColumn:
    """The first column is its probability."""

    classes_ = np.arange(2)

    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 0] > 0.5) * 1

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def scored(probabilities, y, metric):
    return ft.score(ByColumn(), probabilities[:, None], y, metrics=metric, positive=1)


def test_small_groups_get_the_score_of_their_own_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 1)), rng.normal(size=200)
    kinds = np.where(np.arange(200) % 40, "common", "rare")
    result = ft.evaluate(LinearRegression(), X, y)
    rows, actual, predicted = (result.predictions[k] for k in ("row", "actual", "predicted"))
    is_rare, part = kinds[rows] == "rare", result.by(kinds)["rare"]
    own = root_mean_squared_error(actual[is_rare], predicted[is_rare])
    assert part.score() == pytest.approx(own)
    assert part.mean() < 0.95 * own


def test_a_large_site_counts_for_all_its_rows():
    sites = np.concatenate([np.zeros(9000, int), np.arange(1000) // 10 + 1])
    rng = np.random.default_rng(0)
    X = rng.random((10_000, 1))
    y = np.where(sites, X[:, 0] > 0.5, rng.random(10_000) > 0.5) * 1
    result = ft.evaluate(ByColumn(), X, y, groups=sites)
    assert result.score() == pytest.approx(np.mean(ByColumn().predict(X) == y))
    assert result.score() < 0.6 < 0.9 < result.mean()


@pytest.mark.parametrize(("n_flagged", "is_win"), [(1, False), (2, False), (4, False), (30, True)])
@pytest.mark.parametrize("one_in", [2, 5])
def test_a_perfect_precision_wins_only_on_enough_flagged_rows(n_flagged, is_win, one_in):
    y = (np.random.default_rng(0).permutation(1000) % one_in == 0) * 1
    flags = np.isin(np.arange(1000), np.flatnonzero(y)[::5][:n_flagged]) * 1.0
    result = scored(flags, y, "precision")
    assert result.score() == 1
    assert result.beats_baseline == is_win


@pytest.mark.parametrize(("n_positives", "is_win"), [(1, False), (2, False), (20, True)])
def test_a_perfect_auc_wins_only_on_enough_positives(n_positives, is_win):
    ranks = np.random.default_rng(0).permutation(200)
    result = scored(1 - ranks / 200, (ranks < n_positives) * 1, "roc_auc")
    assert result.score() == 1
    assert result.beats_baseline == is_win


@pytest.mark.parametrize(("metric", "n_folds"), [("mcc", 10), ("accuracy", 50)])
def test_a_stump_on_noise_seldom_wins(metric, n_folds):
    stump, y = ft.DecisionTreeClassifier(max_depth=1), np.arange(200) % 2
    tables = np.random.default_rng(0).normal(size=(60, 200, 5))
    keywords = {"metrics": metric, "resampling": ft.KFold(n_folds), "independent": True}
    assert sum(ft.evaluate(stump, X, y, **keywords).beats_baseline for X in tables) <= 3


def test_the_interval_of_rmse_covers_on_a_lognormal_target():
    def the_true_mean(X, y, X_test):
        return np.full(len(X_test), np.exp(0.5))

    truth = np.sqrt(np.e * (np.e - 1))
    keywords = {"metrics": "rmse", "independent": True}
    ends = [
        ft.evaluate(the_true_mean, np.zeros((500, 1)), y, **keywords).interval()
        for y in np.random.default_rng(0).lognormal(size=(100, 500))
    ]
    assert sum(low <= truth <= high for low, high in ends) >= 90


def test_the_interval_of_auc_covers_with_nine_positives():
    rng, n_covered = np.random.default_rng(0), 0
    truth = 0.9214  # the normal distribution function at 2 / sqrt(2)
    for _ in range(60):
        y = (rng.permutation(300) < 9) * 1
        low, high = scored(0.5 + (rng.normal(size=300) + 2 * y) / 20, y, "roc_auc").interval()
        n_covered += low <= truth <= high
    assert n_covered >= 54


@pytest.mark.parametrize("metric", ["kappa", "mcc"])
def test_missing_a_few_positives_leaves_room_for_a_good_agreement(metric):
    rows = np.random.default_rng(0).permutation(300)
    result = scored((rows >= 297) * 1.0, (rows < 9) * 1, metric)
    assert result.score() < 0
    assert result.interval()[1] > 0.3


@pytest.mark.parametrize("resampling", [ft.TimeSplit(), ft.HoldOut()], ids=repr)
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "rmse"])
def test_time_splits_and_one_hold_out_can_give_a_win(resampling, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(0, 0.2, 300)
    model, y = (LinearRegression(), y) if metric == "rmse" else (LogisticRegression(), y > 0)
    result = ft.evaluate(model, X, y, resampling=resampling, metrics=metric)
    low, high = result.interval()
    assert result.beats_baseline
    assert low < result.score() <= high


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_unrelated_random_walks_seldom_win_on_time_splits(metric):
    kind = ft.DecisionTreeRegressor if metric == "rmse" else ft.DecisionTreeClassifier
    n_wins = 0
    for x, y in np.random.default_rng(0).normal(size=(60, 2, 400)).cumsum(axis=2):
        target = y if metric == "rmse" else y > np.median(y)
        result = ft.evaluate(kind(max_depth=2), x[:, None], target, resampling=ft.TimeSplit())
        n_wins += result.beats_baseline
    assert n_wins <= 3


def test_a_relative_brier_score_of_zero_is_not_taken_for_a_perfect_one():
    """The classes' shares score 0, and on other rows they can only do worse."""
    metrics = pytest.importorskip("sklearn.metrics")
    X, y = np.zeros((40, 1)), np.arange(40) % 2
    model = ft.DecisionTreeClassifier().fit(X, y)
    result = ft.score(model, X, y, metrics=metrics.d2_brier_score)
    assert result.score() == 0
    low, high = result.interval()
    assert low < 0 <= high
