"""90% intervals on the public regression sets: their coverage, their width, and their cost."""

import math
import time

import numpy as np
import pytest

import fasttree as ft
from benchmarks.tables import ORDINARY_REGRESSION_SETS
from fasttree.models.protocol import FitContext

SETS = [*ORDINARY_REGRESSION_SETS, "diamonds", "sdss_quasars"]  # all of 1,000 rows or more
MODELS = {
    "forest": ft.RandomForestRegressor(n_jobs=1),
    "oblique forest": ft.ObliqueForestRegressor(n_jobs=1),
    "self-tuned tree": ft.DecisionTreeRegressor(prune="auto", n_jobs=1),
}
COVERAGE, LOWEST, HIGHEST = 0.9, 0.885, 0.93
N_FOLDS = 5
MIN_TESTED = 20_000  # the folds of a small set are drawn again; one draw swings by over a point
MOST_ADDED = 0.1
SECONDS_EACH = 2


def held_out_answers(model, X, y, n_repeats):
    """For each fold, a table of the actual and the predicted target, and the interval's ends."""
    for repeat in range(n_repeats):
        folds = np.random.default_rng(repeat).permutation(len(y)) % N_FOLDS
        for test in (folds == fold for fold in range(N_FOLDS)):
            predicted = model.fit(X[~test], y[~test]).predict(X[test])
            yield np.column_stack([y[test], predicted, model.predict_interval(X[test], COVERAGE)])


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("kind", MODELS)
def test_coverage_and_width(kind, name, table, quick, figure):
    n_repeats = 1 if quick else math.ceil(MIN_TESTED / len(table[1]))
    y, predicted, low, high = np.vstack([*held_out_answers(MODELS[kind], *table, n_repeats)]).T
    is_covered = (low <= y) & (y <= high)
    # One width about the same predictions, set to cover as many of the tested rows.
    width, one_width = (high - low).mean(), 2 * np.quantile(abs(y - predicted), is_covered.mean())
    exact_width = 2 * np.quantile(abs(y - predicted), COVERAGE)  # in hindsight, exactly 90%
    fifths = [each.mean() for each in np.array_split(is_covered[predicted.argsort()], 5)]
    figure(
        f"90% intervals, {kind}, {N_FOLDS} folds",
        name,
        f"cover {is_covered.mean():.1%}; {width / one_width:.3f} of one width, "
        f"{width / exact_width:.3f} of one for exactly {COVERAGE:.0%}; "
        f"by fifths {' '.join(f'{100 * each:.1f}' for each in fifths)}",
    )
    assert quick or LOWEST <= is_covered.mean() <= HIGHEST
    assert quick or width < one_width


@pytest.mark.parametrize(("name", "n_rows"), [("concrete", 100), *((name, None) for name in SETS)])
@pytest.mark.parametrize("kind", MODELS)
def test_added_time(kind, name, n_rows, table, quick, figure):
    (X, y), model = (each[:n_rows] for each in table), MODELS[kind]

    def seconds(calibrates):
        start = time.process_time()
        model.fit_rows(model.prepare(X, y), None, FitContext(calibrates=calibrates))
        return time.process_time() - start

    n_rounds = 1 if quick else max(3, int(SECONDS_EACH / 2 / seconds(True)))
    without, with_it = np.min([(seconds(False), seconds(True)) for _ in range(n_rounds)], axis=0)
    added = with_it / without - 1
    text = f"{added:+.1%} of {1000 * without:,.1f} ms"
    figure(f"CPU time that calibration adds to a fit, {kind}", f"{name}, {len(y):,} rows", text)
    assert quick or added <= MOST_ADDED
