"""How often a win is declared: where there is none, and where there is one."""

from dataclasses import dataclass, replace
from itertools import cycle, product

import numpy as np
import pytest

import fasttree as ft

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

N_COLUMNS = 5
LEVEL = 0.05
TREES = {"stump": {"max_depth": 1}, "full": {}, "self-tuned": {"prune": "auto"}}
CLASS_METRICS = ("accuracy", "balanced_accuracy", "roc_auc")


@dataclass(frozen=True)
class Case:
    """Even classes are the hard case: on uneven ones, a tree of noise is worse than a constant."""

    n_classes: int  # 1 stands for a normal numeric target
    n_each: int
    tree: str
    metrics: tuple[str, ...]

    def __str__(self):
        rows = f"{self.n_classes} classes of {self.n_each}"
        return f"{rows if self.n_classes > 1 else self.n_each} rows, {self.tree}"

    def run(self, seed, shift=0.0):
        """Each class is `shift` standard deviations from the next, in one column."""
        rng = np.random.default_rng([seed, self.n_classes, self.n_each])
        X = rng.normal(size=(self.n_classes * self.n_each, N_COLUMNS))
        y = np.arange(len(X)) % self.n_classes if self.n_classes > 1 else rng.normal(size=len(X))
        X[:, 0] += shift * y
        kind = ft.DecisionTreeClassifier if self.n_classes > 1 else ft.DecisionTreeRegressor
        keywords = {"resampling": ft.KFold(seed=seed), "metrics": self.metrics, "n_jobs": 1}
        return ft.compare({"tree": kind(**TREES[self.tree])}, X, y, probabilities=False, **keywords)

    def shares_of_wins(self, seeds):
        """For each metric. One run serves them all, unless the tree tunes itself for one."""
        runs = map(self.run, seeds)
        wins = [
            ["is better than" in run.verdict("tree", metric=m) for m in self.metrics]
            for run in runs
        ]
        return dict(zip(self.metrics, np.mean(wins, axis=0), strict=True))


def cases(tree):
    """Classes of 10, 50 and 200 rows divide into the ten folds; those of 15, 25 and 55 do not."""
    sizes = [
        *product([2], [10, 15, 25, 50, 55, 200]),
        *product([3, 5], [10, 15, 55]),
        (4, 25),
        (5, 200),
    ]
    numbers = [Case(1, n_rows, tree, ("rmse",)) for n_rows in (20, 55, 400)]
    if tree != "self-tuned":
        return [Case(*size, tree, CLASS_METRICS) for size in sizes] + numbers
    # These take 30 times as long, and a run serves one metric.
    sizes = [(2, 10), (2, 25), (3, 15), (2, 55), (5, 10), (2, 200)]
    pairs = zip(sizes, cycle(CLASS_METRICS))
    return [*(Case(*size, tree, (metric,)) for size, metric in pairs), numbers[1]]


def allowed(n_runs):
    """The level, and two standard errors of the simulation."""
    return LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / n_runs)


@pytest.mark.parametrize(("tree", "n_runs"), [("stump", 200), ("full", 100), ("self-tuned", 60)])
def test_noise_is_seldom_declared_a_win(tree, n_runs, figure, quick):
    """The worst of many noisy shares is too high by chance, so it is measured again, afresh."""
    n_runs, row = 2 if quick else n_runs, "False wins on noise (nominally 5%)"
    shares = {
        (case, metric): share
        for case in cases(tree)
        for metric, share in case.shares_of_wins(range(n_runs)).items()
    }
    case, metric = max(shares, key=shares.get)
    seeds = range(n_runs, 6 * n_runs)
    again = replace(case, metrics=(metric,)).shares_of_wins(seeds)[metric]
    figure(row, f"{tree}, mean of {len(shares)} cells", f"{np.mean(list(shares.values())):.1%}")
    figure(row, f"worst: {case}, {metric}", f"{shares[case, metric]:.1%} of {n_runs} runs")
    figure(row, "the same, new seeds", f"{again:.1%} of {len(seeds)} runs")
    assert quick or again <= allowed(len(seeds))  # a few runs cannot tell


@pytest.mark.parametrize(
    ("n_classes", "n_each", "shift", "metric"),
    [
        (2, 100, 1.5, "accuracy"),
        (2, 20, 1.5, "accuracy"),
        (2, 25, 2.5, "accuracy"),
        (2, 25, 1.5, "accuracy"),
        (2, 25, 1.5, "roc_auc"),
        (1, 100, 2.0, "rmse"),
    ],
)
def test_a_real_effect_is_found(n_classes, n_each, shift, metric, figure, quick):
    """Beside the test against Zero Rule alone, which was the verdict of release 0.1.0."""
    case, n_runs = Case(n_classes, n_each, "stump", (metric,)), 5 if quick else 200
    results = [case.run(seed, shift)["tree"] for seed in range(n_runs)]
    sign = 1 if results[0].greater_is_better() else -1
    found = np.mean([each.beats_baseline for each in results])
    differences = [each.versus_baseline for each in results]
    before = np.mean([each.is_clear and sign * each.mean > 0 for each in differences])
    text = f"{found:.0%} of {n_runs} runs; against Zero Rule alone {before:.0%}"
    figure("Real effects found", f"{case}, shift {shift}, {metric}", text)
    # Where classes do not divide into the folds, Zero Rule's accuracy gave wins on noise too.
    is_zero_rule_fair = n_each % 10 == 0 or metric != "accuracy"
    assert quick or found >= (before - 0.05 if is_zero_rule_fair else 0.5)


def tree_on(columns):
    tree = ft.DecisionTreeClassifier(max_depth=3)
    return lambda X, y, X_test: tree.fit(X[:, columns], y).predict(X_test[:, columns])


EQUALS_SPLITS = {
    "1 x 10 folds": ft.KFold(),
    "10 x 10 folds": ft.KFold(repeats=10),
    "50 hold-outs of a tenth": ft.HoldOut(0.1, repeats=50),
}


@pytest.mark.parametrize("case", EQUALS_SPLITS)
def test_equal_models_are_seldom_told_apart(case, figure, quick):
    """Two trees each see one of two equally informative columns, and one of noise."""
    n_runs, n_clear = 5 if quick else 500, 0
    equals = {"a": tree_on([0, 2]), "b": tree_on([1, 3])}
    for seed in range(n_runs):
        rng = np.random.default_rng([seed, 50])
        X, y = rng.normal(size=(200, N_COLUMNS)), rng.random(200) < 0.5
        X[y, :2] += 1
        run = ft.compare(equals, X, y, resampling=replace(EQUALS_SPLITS[case], seed=seed))
        n_clear += run.difference("a", "b").is_clear
    share = n_clear / n_runs
    figure("Equal models told apart (nominally 5%)", case, f"{share:.1%} of {n_runs} runs")
    assert quick or share <= allowed(n_runs)
