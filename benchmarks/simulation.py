"""Seeded tables whose truth is known, for the benchmarks of verdicts and intervals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

import fasttree as ft
from fasttree.harness import score_all
from fasttree.metrics.registry import BY_TASK

N_COLUMNS = 5
TREES = {
    "stump": {"max_depth": 1},
    "depth 3": {"max_depth": 3},
    "full tree": {},
    "self-tuned": {"prune": "auto"},
}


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


class Ranker:
    """Ranks the rows by the first column, and calls only the highest two positive."""

    classes_ = np.arange(2)

    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 0] >= np.sort(X[:, 0])[-2]) * 1

    def predict_proba(self, X):
        return expit(np.outer(X[:, 0], [-1, 1]))


@dataclass(frozen=True)
class Case:
    """`splits` is a number of folds, or a resampling, or None for a test set as large as the table.

    One run serves all the metrics, which by default are all that have names.
    """

    table: Classes | Numbers | Series
    splits: int | ft.HoldOut | ft.TimeSplit | None = 10
    model: str = "stump"
    only: str | None = None

    def __str__(self):
        if isinstance(self.splits, ft.TimeSplit):
            splits = f"{self.splits.n_folds} time splits"
        elif isinstance(self.splits, int):
            splits = f"{self.splits} folds"
        else:
            splits = "a hold-out" if self.splits else "a test set"
        return "; ".join(filter(None, [str(self.table), splits, self.model, self.only]))

    @property
    def metrics(self):
        return [self.only] if self.only else list(BY_TASK[self.table.task])

    def by(self, metric):
        return replace(self, only=metric)

    def algorithm(self):
        if self.model == "ranker":
            return Ranker()
        is_classes = self.table.task == "classification"
        kind = ft.DecisionTreeClassifier if is_classes else ft.DecisionTreeRegressor
        return kind(**TREES[self.model])

    def run(self, seed):
        """The `Comparison` of the model, which is called "model", with Zero Rule."""
        rng = self._rng(seed)
        X, y = self.table.draw(rng, self.table.n_rows)
        if self.splits is None:
            return self.on_new_rows(self.algorithm().fit(X, y), rng, self.table.n_rows)
        splits = ft.KFold(self.splits, seed=seed) if isinstance(self.splits, int) else self.splits
        keywords = {"resampling": splits, "independent": True, "n_jobs": 1, **self._scoring(y)}
        return ft.compare({"model": self.algorithm()}, X, y, **keywords)

    def fitted(self, seed):
        """The model of that run's whole table."""
        return self.algorithm().fit(*self.table.draw(self._rng(seed), self.table.n_rows))

    def on_new_rows(self, model, rng, n_rows):
        X, y = self.table.draw(rng, n_rows)
        return score_all({"model": model}, X, y, **self._scoring(y))

    def _rng(self, seed):
        return np.random.default_rng([seed, self.table.n_rows])

    def _scoring(self, y):
        has_two = self.table.task == "classification" and y.max() == 1
        return {"metrics": self.metrics, "positive": 1 if has_two else None}


def error_of(share, n_runs):
    """The standard error of a share in a simulation."""
    return np.sqrt(share * (1 - share) / n_runs)
