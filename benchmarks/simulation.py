"""Seeded tables whose truth is known, for the benchmarks of verdicts and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

import fasttree as ft
from fasttree.harness import score_all
from fasttree.harness.metrics.named import NAMED

N_COLUMNS = 5
STUMP, SHALLOW = {"max_depth": 1}, {"max_depth": 3}


@dataclass(frozen=True)
class Classes:
    """The classes are even unless one has a `share`. Each is `shift` from the next in a column."""

    n_rows: int
    n_classes: int = 2
    shift: float = 0
    share: float | None = None

    task = "classification"

    def __str__(self):
        classes = f"{self.share:.1%} positive" if self.share else f"{self.n_classes} classes"
        return f"{self.n_rows:,} rows, {classes}, shift {self.shift}"

    def draw(self, rng, n_rows):
        places = rng.permutation(n_rows)
        y = (places < self.share * n_rows) * 1 if self.share else places % self.n_classes
        X = rng.normal(size=(n_rows, N_COLUMNS))
        X[:, 0] += self.shift * y
        return X, y


@dataclass(frozen=True)
class Numbers:
    """A normal target, or with a `skew` a lognormal one of that sigma."""

    n_rows: int
    shift: float = 0
    skew: float = 0

    task = "regression"

    def __str__(self):
        kind = f"lognormal({self.skew})" if self.skew else "normal"
        return f"{self.n_rows:,} {kind} numbers, shift {self.shift}"

    def draw(self, rng, n_rows):
        X, y = rng.normal(size=(n_rows, N_COLUMNS)), rng.normal(size=n_rows)
        X[:, 0] += self.shift * y
        return X, np.exp(self.skew * y) if self.skew else y + 10


@dataclass(frozen=True)
class Series:
    """A column and a target that are each AR(1), with `effect` times the first in the second."""

    n_rows: int
    task: str
    memory: float  # 1 makes random walks
    trend: float = 0  # from the middle to either end, in standard deviations
    effect: float = 0

    def __str__(self):
        kind = "classes" if self.task == "classification" else "numbers"
        return f"{self.n_rows:,} {kind}, AR {self.memory}, trend {self.trend}, effect {self.effect}"

    def draw(self, rng, n_rows):
        series = lfilter([1], [1, -self.memory], rng.normal(size=(2, 2 * n_rows)))[:, n_rows:]
        series /= series.std(axis=1, keepdims=True) if self.memory == 1 else self._deviation
        x, y = series + self.trend * np.linspace(-1, 1, n_rows)
        y = y + self.effect * x
        return x[:, None], (y > np.median(y)) * 1 if self.task == "classification" else y + 1e3

    @property
    def _deviation(self):
        return (1 - self.memory**2) ** -0.5


def tree_for(table, settings):
    is_classes = table.task == "classification"
    return (ft.DecisionTreeClassifier if is_classes else ft.DecisionTreeRegressor)(**settings)


def metrics_of(table):
    return list(NAMED[table.task])


def tested(table, splits, settings, seed, metrics=None):
    """One run, scored by every metric. `splits` is a number of folds, or a resampling, or None.

    With None, the tree is fitted on one table and tested on another.
    """
    rng = np.random.default_rng([seed, table.n_rows])
    X, y = table.draw(rng, table.n_rows)
    tree, keywords = tree_for(table, settings), {"metrics": metrics or metrics_of(table)}
    if table.task == "classification" and y.max() == 1:
        keywords["positive"] = 1
    if splits is None:
        return score_all({"tree": tree.fit(X, y)}, *table.draw(rng, table.n_rows), **keywords)
    resampling = ft.KFold(splits, seed=seed) if isinstance(splits, int) else splits
    keywords |= {"resampling": resampling, "independent": True, "n_jobs": 1}
    return ft.compare({"tree": tree}, X, y, **keywords)


def described(splits):
    if isinstance(splits, ft.TimeSplit):
        return f"{splits.n_folds} time splits"
    return {int: f"{splits} folds", ft.HoldOut: "a hold-out"}.get(type(splits), "a test set")


def error_of(share, n_runs):
    """The standard error of a share in a simulation."""
    return np.sqrt(share * (1 - share) / n_runs)
