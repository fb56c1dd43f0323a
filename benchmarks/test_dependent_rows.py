"""Wins under the default settings where the rows are not independent, and what the checks cost."""

import numpy as np
import pytest

import fasttree as ft
from tests.harness.dependent_tables import copies, dated, series, slow_noise, visits

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

LEVEL = 0.05


def visits_in_order(rng):
    X, y = visits(rng, 40, 8)
    order = np.argsort(X.pop("patient_id"))
    return X.iloc[order], y[order]


def noisy_visits(rng):
    X, _ = visits(rng, 40, 8, "who")
    return X, rng.normal(size=40)[X["who"]] + rng.normal(size=320)


def visits_without_id(rng):
    X, y = visits(rng, 40, 8)
    return X.drop(columns="patient_id"), y


def noisy_series(rng):
    X, y = slow_noise(rng, 1000)
    return X + rng.normal(0, 5, X.shape), y + rng.normal(0, 10, 1000) > np.median(y)


def trend(rng):
    """The row number is a column, and tells the level of a target that it does not cause."""
    X, y = slow_noise(rng, 1000)
    return np.column_stack([np.arange(1000), X]), y


def panel(rng):
    walks = rng.normal(size=(4, 30, 25)).cumsum(axis=2).reshape(4, -1)
    order = rng.permutation(750)
    return np.column_stack([*walks[1:], np.arange(750) // 25])[order], walks[0, order]


def by_day(rng):
    X, y = slow_noise(rng, 1000)
    return dated(X, rows_a_day=5), y


def with_times(rng):
    day = np.arange(1000) // 20
    X, y = slow_noise(rng, 50, 0.8)
    return X[day] + rng.normal(0, 0.1, (1000, 3)), y[day] + rng.normal(size=1000), {"times": day}


def effect(rng, memory, n_rows=1000):
    X = series(rng, n_rows, memory, 3)
    return X, X[:, 0] + series(rng, n_rows, memory)[:, 0] / 2


NOISE = {
    "40 patients of 8 rows": lambda rng: visits(rng, 40, 8),
    "300 patients of 2 rows, id not named so": lambda rng: visits(rng, 300, 2, "who", str),
    "patients with a noisy number": noisy_visits,
    "patients in order, no id": visits_in_order,
    "patients shuffled, no id": visits_without_id,
    "half the rows are copies": lambda rng: copies(rng, 200, 400),
    "a twentieth are copies": lambda rng: copies(rng, 1900, 2000),
    "random walks, 300 numbers": lambda rng: slow_noise(rng, 300),
    "random walks, 300 labels": lambda rng: slow_noise(rng, 300, as_classes=True),
    "random walks, 2,000 labels": lambda rng: slow_noise(rng, 2000, as_classes=True),
    "memory 0.95, 1,000 numbers": lambda rng: slow_noise(rng, 1000, 0.95),
    "memory 0.99, 1,000 labels": lambda rng: slow_noise(rng, 1000, 0.99, as_classes=True),
    "random walks under noise": noisy_series,
    "random walks beside the row number": trend,
    "a shuffled panel of 30 random walks": panel,
    "random walks with dates": by_day,
    "times, 20 rows a day": with_times,
}
EFFECTS = {
    "memory 0.9": lambda rng: effect(rng, 0.9),
    "memory 0.98": lambda rng: effect(rng, 0.98, 3000),
    "memory 0.9, with dates": lambda rng: (dated((t := effect(rng, 0.9))[0]), t[1]),
    "independent rows, with dates": lambda rng: (dated((t := effect(rng, 0, 200))[0]), t[1]),
    "patients": lambda rng: ((X := visits(rng, 40, 8)[0]), X["a"].to_numpy() > 0),
}


def share_of_wins(make, n_runs):
    def wins(seed):
        X, y, *more = make(np.random.default_rng(seed))
        kind = ft.DecisionTreeRegressor if y.dtype == float else ft.DecisionTreeClassifier
        tree = kind(min_samples_leaf=2 if y.dtype == bool else 10)
        return ft.evaluate(tree, X, y, n_jobs=1, **dict(*more)).beats_baseline

    return np.mean(list(map(wins, range(n_runs))))


@pytest.mark.parametrize("case", NOISE)
def test_noise_is_seldom_a_win(case, figure, quick):
    n_runs = 2 if quick else 200
    share = share_of_wins(NOISE[case], n_runs)
    figure("False wins on dependent rows", case, f"{share:.1%} of {n_runs} runs")
    assert quick or share <= LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / n_runs)


@pytest.mark.parametrize("case", EFFECTS)
def test_a_strong_effect_is_found(case, figure, quick):
    n_runs = 2 if quick else 100
    share = share_of_wins(EFFECTS[case], n_runs)
    figure("Strong effects found on dependent rows", case, f"{share:.0%} of {n_runs} runs")
    assert quick or share >= 0.85
