"""How often a score's 95% interval holds the true score."""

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
CASES["series"] = [
    Case(Series(500, task, 0.9, effect=2), ft.TimeSplit(), "depth 3")
    for task in ("classification", "regression")
]


def true_scores(case, model, rng):
    result = case.on_new_rows(model, rng, TIMES_THE_ROWS * case.table.n_rows)["model"]
    return np.array([result.score(metric) for metric in case.metrics])


@cache
def expected_scores(case, n_models):
    """Of models that are trained on new tables, with as many rows as the splits train on."""
    rng, n_rows = np.random.default_rng(0), case.table.n_rows
    if isinstance(case.splits, int):
        sizes = [n_rows - n_rows // case.splits]
    else:
        sizes = np.linspace(0, n_rows, case.splits.n_folds + 2, dtype=int)[1:-1]
    models = (case.algorithm().fit(*case.table.draw(rng, n)) for n in np.resize(sizes, n_models))
    return np.ma.masked_invalid([true_scores(case, each, rng) for each in models]).mean(axis=0)


def coverage(case, seeds, n_models):
    """For each metric, whether each interval that was given holds the truth.

    A test set's interval is for the fitted model, and that of splits for the algorithm.
    """
    hits = {case.by(metric): [] for metric in case.metrics}
    for seed in seeds:
        result = case.run(seed)["model"]
        if case.splits is None:
            truths = true_scores(case, result.model, np.random.default_rng(seed))
        else:
            truths = expected_scores(case, n_models)
        for metric, truth in zip(case.metrics, truths, strict=True):
            if ends := result.interval(metric):
                hits[case.by(metric)].append(ends[0] <= truth <= ends[1])
            else:
                assert result.why_no_interval(metric)
    return {cell: each for cell, each in hits.items() if each}


@pytest.mark.parametrize("kind", CASES)
def test_intervals_cover(kind, figure, quick):
    """The worst of many noisy shares are too low by chance, so they are measured again."""
    n_runs, n_models = (2, 5) if quick else (150, N_MODELS)
    row, hits = f"Coverage of 95% intervals, {kind}", {}
    for case in CASES[kind]:
        hits |= coverage(case, range(n_runs), n_models)
    shares = {cell: np.mean(each) for cell, each in hits.items()}
    withheld = 1 - sum(map(len, hits.values())) / n_runs / sum(len(c.metrics) for c in CASES[kind])
    text = f"{np.mean(list(shares.values())):.1%}; {withheld:.1%} withheld"
    figure(row, f"mean of {len(shares)} cells", text)
    ranked, again = sorted(shares, key=shares.get), []
    for cell in ranked[:1] + [each for each in ranked[1:] if shares[each] < LEAST and not quick]:
        new = coverage(cell, range(n_runs, 5 * n_runs), n_models)[cell]
        again.append(np.mean(new))
        text = f"{shares[cell]:.1%} of {len(hits[cell])}; {again[-1]:.1%} of {len(new)} new ones"
        figure(row, str(cell), text)
    assert quick or min(again) >= LEAST
