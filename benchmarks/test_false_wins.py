"""How often a difference is declared: where there is none, and where there is one."""

from dataclasses import replace

import numpy as np
import pytest

import fasttree as ft

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

N_ROWS, N_COLUMNS = 200, 5
LEVEL = 0.05


def noise(seed, minority):
    rng = np.random.default_rng([seed, round(100 * minority)])
    return rng.normal(size=(N_ROWS, N_COLUMNS)), rng.random(N_ROWS) < minority


def share_of_wins(tree, minority, effect, repeats, n_runs):
    """The minority's rows are shifted by `effect` standard deviations in one column."""
    wins = 0
    for seed in range(n_runs):
        X, y = noise(seed, minority)
        X[y, 0] += effect
        result = ft.evaluate(tree, X, y, resampling=ft.KFold(10, repeats=repeats, seed=seed))
        wins += "is better than" in result.verdict
    return wins / n_runs


@pytest.mark.parametrize("minority", [0.5, 0.3, 0.1])
@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("max_depth", [None, 3])
def test_noise_is_seldom_declared_a_win(max_depth, repeats, minority, figure, quick):
    n_runs = 200 // (5 * repeats) if quick else 500
    tree = ft.DecisionTreeClassifier(max_depth=max_depth)
    share = share_of_wins(tree, minority, 0, repeats, n_runs)
    case = f"depth {max_depth or 'unlimited'}, {repeats} x 10 folds, minority {minority}"
    figure("False wins on noise (at most 5%)", case, f"{share:.1%} of {n_runs} runs")
    assert quick or share <= LEVEL  # a few runs cannot tell


@pytest.mark.parametrize(("minority", "effect"), [(0.5, 1.5), (0.3, 2.5), (0.1, 4)])
@pytest.mark.parametrize("repeats", [1, 10])
def test_a_real_effect_is_found(repeats, minority, effect, figure, quick):
    n_runs = 5 if quick else 100
    share = share_of_wins(ft.DecisionTreeClassifier(max_depth=3), minority, effect, repeats, n_runs)
    case = f"{repeats} x 10 folds, minority {minority}, shift {effect}"
    figure("Real effects found", case, f"{share:.0%} of {n_runs} runs")
    assert share >= 0.8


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
    """Two trees each see one of two equally telling columns, and one of noise."""
    n_runs, n_clear = 5 if quick else 500, 0
    equals = {"a": tree_on([0, 2]), "b": tree_on([1, 3])}
    for seed in range(n_runs):
        X, y = noise(seed, 0.5)
        X[y, :2] += 1
        run = ft.compare(equals, X, y, resampling=replace(EQUALS_SPLITS[case], seed=seed))
        n_clear += run.difference("a", "b").is_clear
    share = n_clear / n_runs
    figure("Equal models told apart (nominally 5%)", case, f"{share:.1%} of {n_runs} runs")
    assert quick or share <= LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / n_runs)  # sampling error
