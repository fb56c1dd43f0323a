"""What the harness itself costs."""

import time

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

import fasttree as ft
from benchmarks.tables import SIX_SETS
from fasttree.harness import evaluation, experiment

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")


def test_zero_rule_on_millions_of_labels(race, quick):
    n_rows = 500_000 if quick else 5_000_000
    rng = np.random.default_rng(0)
    X, y = rng.random((n_rows, 1), np.float32), rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    ratio = race(
        "Harness overhead: Zero Rule, 10 folds, one thread",
        f"{n_rows:,} labels",
        lambda: ft.evaluate(ft.ZeroRuleClassifier(), X, y, n_jobs=1),
        lambda: cross_val_score(DummyClassifier(), X, y, cv=10),
        target="1",
    )
    assert ratio > 1


@pytest.mark.parametrize("name", SIX_SETS)
def test_the_warnings_share_of_an_evaluation(name, table, figure, quick, monkeypatch):
    """In CPU time, because the checks run on one thread while trees grow on the others."""
    spent = []

    def timed(function, clock=time.thread_time):
        def call(*args):
            start = clock()
            result = function(*args)
            spent.append(clock() - start)
            return result

        return call

    monkeypatch.setattr(evaluation, "data_notes", timed(evaluation.data_notes))
    monkeypatch.setattr(experiment, "notes_by_algorithm", timed(experiment.notes_by_algorithm))
    evaluate, runs = timed(ft.evaluate, time.process_time), []
    for _ in range(1 if quick else 3):
        spent.clear()
        evaluate(ft.DecisionTreeClassifier(max_depth=10), *table)
        about_data, about_scores, whole = spent
        runs.append((whole, about_data + about_scores))
    whole, warnings = min(runs)
    text = f"{warnings / whole:.1%} ({warnings * 1e3:.0f} of {whole * 1e3:.0f} ms)"
    figure("Warnings' share of a 10-fold evaluation, depth 10", name, text)
