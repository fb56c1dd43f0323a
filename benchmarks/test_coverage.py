"""How often a score's 95% interval holds the true score."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import fasttree as ft
from benchmarks.simulation import Case, Classes, Numbers, Series

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

LEAST = 0.9
N_MODELS = 100  # whose mean score is an algorithm's true one
TIMES_THE_ROWS = 100  # on which a model's true score is measured

TABLES = {
    "classes": [Classes(200, shift=1.5), Classes(60, shift=1.5), Classes(150, 3, shift=1.5)],
    "rare classes": [Classes(300, shift=2, share=0.03), Classes(300, shift=1.5, share=0.1)],
    "numbers": [Numbers(200, shift=1), Numbers(40, shift=1)],
    "skewed numbers": [Numbers(500, shift=1, skew=1), Numbers(100, shift=1, skew=1)],
}
CASES = {
    kind: [Case(table, splits, "depth 3") for table in tables for splits in (10, None)]
    for kind, tables in TABLES.items()
}
CASES["rare classes"].append(Case(Classes(300, shift=2, share=0.03), None, "ranker", "roc_auc"))
STUMPS = [Case(Classes(200, shift=1.5)), Case(Classes(300, shift=1.5, share=0.1))]
CASES["series"] = [
    Case(Series(500, task, 0.9, effect=2), ft.TimeSplit(), "depth 3")
    for task in ("classification", "regression")
]


def true_scores(case, model, rng):
    result = case.on_new_rows(model, rng, TIMES_THE_ROWS * case.table.n_rows)["model"]
    return np.array([result.score(metric) for metric in case.metrics])


@cache
def expected_scores(case):
    """Of models that are trained on new tables, with as many rows as the splits train on."""
    rng, n_rows = np.random.default_rng(0), case.table.n_rows
    if isinstance(case.splits, int):
        sizes = [n_rows - n_rows // case.splits]
    else:
        sizes = np.linspace(0, n_rows, case.splits.n_folds + 2, dtype=int)[1:-1]
    models = (case.algorithm().fit(*case.table.draw(rng, n)) for n in np.resize(sizes, N_MODELS))
    return np.ma.masked_invalid([true_scores(case, each, rng) for each in models]).mean(axis=0)


def of_the_model(case, seed):
    """The truth that matters to a user: the score of the model that is fitted on the table."""
    return true_scores(case, case.fitted(seed), np.random.default_rng(seed))


def of_the_algorithm(case, seed):
    return expected_scores(case)


def coverage(case, truths, seeds):
    """For each metric and kind of truth, whether each interval that was given holds it."""
    hits = defaultdict(list)
    for seed in seeds:
        result = case.run(seed)["model"]
        for truth in truths:
            for metric, score in zip(case.metrics, truth(case, seed), strict=True):
                if (ends := result.interval(metric)) is None:
                    assert result.why_no_interval(metric)
                elif not np.isnan(score):  # a model that flags no row has no precision to cover
                    hits[case.by(metric), truth].append(ends[0] <= score <= ends[1])
    return hits


def truths_of(case):
    """Time splits train on far fewer rows than the table has, and a test set tries one model."""
    if isinstance(case.splits, ft.TimeSplit):
        return [of_the_algorithm]
    return [of_the_model, of_the_algorithm] if case.splits else [of_the_model]


def worst_share(hits, n_runs, row, figure, quick):
    """The worst of many noisy shares are too low by chance, so they are measured again."""
    shares = {cell: np.mean(each) for cell, each in hits.items()}
    withheld = 1 - np.mean(list(map(len, hits.values()))) / n_runs
    text = f"{np.mean(list(shares.values())):.1%}; {withheld:.1%} withheld or undefined"
    figure(row, f"mean of {len(shares)} cells", text)
    ranked, again = sorted(shares, key=shares.get), []
    for cell in ranked[:1] + [each for each in ranked[1:] if shares[each] < LEAST and not quick]:
        case, truth = cell
        new = coverage(case, [truth], range(n_runs, 5 * n_runs))[cell]
        again.append(np.mean(new))
        text = f"{shares[cell]:.1%} of {len(hits[cell])}; {again[-1]:.1%} of {len(new)} new ones"
        figure(row, f"{case} {truth.__name__.replace('_', ' ')}", text)
    return min(again)


@pytest.mark.parametrize("kind", CASES)
def test_intervals_cover(kind, figure, quick):
    n_runs, hits = 2 if quick else 150, {}
    for case in CASES[kind]:
        hits |= coverage(case, truths_of(case), range(n_runs))
    worst = worst_share(hits, n_runs, f"Coverage, {kind}", figure, quick)
    assert quick or worst >= LEAST


@pytest.mark.parametrize("truth", [of_the_model, of_the_algorithm])
def test_intervals_of_stumps_cover(truth, figure, quick):
    n_runs, hits = 2 if quick else 150, {}
    for case in STUMPS:
        hits |= coverage(case, [truth], range(n_runs))
    worst = worst_share(hits, n_runs, "Coverage, stumps", figure, quick)
    if truth is of_the_algorithm and worst < LEAST:
        pytest.xfail("no split of one table shows which threshold another table would give")
    assert quick or worst >= LEAST
