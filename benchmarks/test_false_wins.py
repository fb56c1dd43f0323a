"""How often a win is declared: where there is none, and where there is one."""

from dataclasses import replace

import numpy as np
import pytest

import fasttree as ft
from benchmarks.simulation import N_COLUMNS, Case, Classes, Numbers, Series, error_of

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

LEVEL = 0.05
TASKS = ("classification", "regression")

# A stump on even classes is the hard case. A deeper tree of noise is truly worse than a constant.
NOISE = {
    "folds": [
        *(Case(Classes(200), n_folds) for n_folds in (5, 10, 20, 50)),
        *(Case(Numbers(200), n_folds) for n_folds in (5, 50)),
        Case(Classes(30)),
        Case(Classes(45, 3)),
        Case(Classes(1000, 5)),
        Case(Classes(200), model="full tree"),
        Case(Classes(110), model="self-tuned", only="roc_auc"),
        Case(Classes(300, share=0.03), model="depth 3"),
        Case(Numbers(20)),
        Case(Numbers(200, skew=1)),
    ],
    "one test set": [
        Case(Classes(200), ft.HoldOut()),
        Case(Classes(90, 3), ft.HoldOut(), "depth 3"),
        Case(Numbers(100), ft.HoldOut()),
        Case(Classes(60), None),
        Case(Classes(40, share=0.05), None, "depth 3"),
        Case(Numbers(50, skew=1), None),
    ],
    "time splits": [
        *(
            Case(Series(500, task, memory, trend), ft.TimeSplit())
            for task in TASKS
            for memory, trend in [(0.9, 0), (0.98, 0.5), (1, 0)]
        ),
        Case(Series(2000, "classification", 0.99), ft.TimeSplit(10), "depth 3"),
    ],
}

KNOWN_TRAPS = [
    Case(Classes(1000), None, "ranker", "precision"),
    Case(Classes(1000, share=0.2), None, "ranker", "precision"),
    Case(Classes(100, share=0.02), None, "ranker", "roc_auc"),
    Case(Classes(200), 10, only="mcc"),
    Case(Classes(200), 50, only="accuracy"),
]

# With the share of these same runs in which release e9c69b3 found the effect.
EFFECTS = {
    Case(Classes(200, shift=1.5), only="accuracy"): 1.0,
    Case(Classes(40, shift=1.5), only="accuracy"): 0.635,
    Case(Classes(50, shift=2.5), only="accuracy"): 1.0,
    Case(Classes(50, shift=1.5), only="accuracy"): 0.66,
    Case(Classes(50, shift=1.5), only="roc_auc"): 0.74,
    Case(Numbers(100, shift=2), only="rmse"): 1.0,
}


def shares_of_wins(case, seeds):
    wins = [
        ["is better than" in run.verdict("model", metric=metric) for metric in case.metrics]
        for run in map(case.run, seeds)
    ]
    return dict(zip(map(case.by, case.metrics), np.mean(wins, axis=0), strict=True))


def allowed(n_runs):
    return LEVEL + 2 * error_of(LEVEL, n_runs)


@pytest.mark.parametrize("splits", NOISE)
def test_noise_is_seldom_a_win(splits, figure, quick):
    """The worst of many noisy shares are too high by chance, so they are measured again."""
    n_runs, row = 2 if quick else 150, f"False wins on noise, {splits}"
    shares = {}
    for case in NOISE[splits]:
        shares |= shares_of_wins(case, range(n_runs))
    figure(row, f"mean of {len(shares)} cells", f"{np.mean(list(shares.values())):.1%}")
    ranked, seeds, again = (
        sorted(shares, key=shares.get, reverse=True),
        range(n_runs, 6 * n_runs),
        [],
    )
    for case in ranked[:1] + [each for each in ranked[1:] if shares[each] > allowed(n_runs)]:
        again.append(shares_of_wins(case, seeds)[case])
        text = f"{shares[case]:.1%} of {n_runs} runs; {again[-1]:.1%} of {len(seeds)} new ones"
        figure(row, str(case), text)
    assert quick or max(again) <= allowed(len(seeds))  # a few runs cannot tell


@pytest.mark.parametrize("case", KNOWN_TRAPS, ids=str)
def test_a_handful_of_rows_or_many_folds_give_no_win(case, figure, quick):
    n_runs = 2 if quick else 500
    share = shares_of_wins(case, range(n_runs))[case]
    figure("False wins on noise, known traps", str(case), f"{share:.1%} of {n_runs} runs")
    assert quick or share <= allowed(n_runs)


@pytest.mark.parametrize("case", EFFECTS, ids=str)
def test_a_real_effect_is_found_as_often_as_before(case, figure, quick):
    n_runs, before = 2 if quick else 200, EFFECTS[case]
    found = shares_of_wins(case, range(n_runs))[case]
    figure("Real effects found", str(case), f"{found:.1%} of {n_runs} runs; e9c69b3 {before:.1%}")
    assert quick or found >= before - 2 * error_of(min(before, 0.99), n_runs)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("memory", "effect"), [(0, 2), (0.9, 2), (0.9, 3)])
def test_a_strong_effect_is_found_on_time_splits(task, memory, effect, figure, quick):
    """Left out: recall, where a constant is perfect, and log loss, where pure leaves truly lose."""
    n_runs = 2 if quick else 100
    case = Case(Series(500, task, memory, effect=effect), ft.TimeSplit(), "depth 3")
    shares = {cell.only: share for cell, share in shares_of_wins(case, range(n_runs)).items()}
    shares = {name: shares[name] for name in shares if name not in ("recall", "log_loss")}
    missed = "".join(f"; {name} {share:.0%}" for name, share in shares.items() if share < 0.95)
    text = f"{np.median(list(shares.values())):.0%} of {n_runs} runs for the median metric{missed}"
    figure("Strong effects found on time splits", str(case), text)
    short = [name for name, share in shares.items() if share < 0.85 and not quick]
    if short == ["f1"] and (memory, effect) == (0.9, 2):
        pytest.xfail("the F1 of flagging every row is high, and swings with the share of positives")
    assert not short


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
