"""What a reader must know about finished scores before trusting them."""

from collections.abc import Sequence

import numpy as np

from fasttree._wording import named
from fasttree.harness.results.intervals import tested_intervals
from fasttree.harness.results.run import Run
from fasttree.harness.results.summary import percent
from fasttree.harness.wording import BASELINE, title

# Intervals may miss by chance, and this share more often than they promise, without a note.
_STANDARD_ERRORS = 3
_HARMLESS_MISSES = 0.2


def notes_by_algorithm(run: Run, about_data: Sequence[str]) -> dict[str, list[str]]:
    """For each algorithm: the notes that concern all, and its own."""
    return {
        name: [
            *about_data,
            *classes_never_found(run, name),
            *undefined_scores(run, name),
            *narrow_intervals(run, name),
        ]
        for name in run.outcomes
        if name != BASELINE
    } | {BASELINE: list(about_data)}


def undefined_scores(run: Run, name: str) -> list[str]:
    notes = []
    for metric, scorer in run.scorers.items():
        if np.isnan(run.scores(name, metric)).any() and np.isnan(run.standings(metric).score(name)):
            reason, weights = scorer.undefined_when, run.target.weights
            if weights is not None and not weights.all():
                reason += f"{' or ' if reason else ''}the test rows have no weight"
            because = f", as {reason}" if reason else ""
            notes.append(f"{metric} is undefined (NaN) for {title(name)}{because}.")
    return notes


def narrow_intervals(run: Run, name: str) -> list[str]:
    notes = []
    for test in filter(None, (run, run.stricter)):
        if (asked := test.coverage) is None or (tested := tested_intervals(test, name)) is None:
            break
        n_rows = min(tested.weights.sum(), test.n_rows)  # the heaviest row counts as one
        chance = _STANDARD_ERRORS * np.sqrt(asked * (1 - asked) / max(n_rows, 1))
        if tested.coverage < asked - chance - _HARMLESS_MISSES * (1 - asked):
            where = f" {test.plan.tested_on}" if run.stricter else ""
            notes.append(
                f"{title(name)}'s {percent(asked)} intervals are too narrow{where}: they cover "
                f"only {tested.coverage:.1%}."
            )
    return notes


def classes_never_found(run: Run, name: str) -> list[str]:
    if run.target.classes is None:
        return []
    right, there, _ = run.class_totals(name)
    missed = run.target.decode(np.flatnonzero((there > 0) & (right == 0))).tolist()
    new = set(run.new_classes)  # they have a note of their own
    missed = [label for label in missed if label not in new]
    if not missed:
        return []
    hidden = ", which accuracy hides" if "accuracy" in run.scorers else ""
    return [
        f"{title(name)} never finds the {named(missed, 'class', 'classes')} (recall 0){hidden}. "
        "Look at balanced_accuracy, or weight the classes."
    ]
