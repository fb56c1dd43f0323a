"""What a reader must know about finished scores before trusting them."""

import math
from collections.abc import Sequence

import numpy as np

from fasttree.data.wording import counted
from fasttree.harness.resampling.splits import Scheme
from fasttree.harness.results.run import Run
from fasttree.harness.wording import BASELINE, named, title


def notes_by_algorithm(run: Run, about_data: Sequence[str]) -> dict[str, list[str]]:
    """For each algorithm: the notes that concern all, its own, and Zero Rule's."""
    shared = [*about_data, *one_out_artefact(run)]
    baseline = single_row_scores(run, BASELINE) + undefined_scores(run, BASELINE)
    notes = {BASELINE: shared + baseline}
    for name in run.outcomes.keys() - {BASELINE}:
        own = classes_never_found(run, name) + single_row_scores(run, name)
        notes[name] = shared + own + undefined_scores(run, name) + baseline
    return notes


def single_row_scores(run: Run, name: str) -> list[str]:
    """On one row rmse is mae, balanced accuracy is accuracy, and a weight cancels out."""
    if any(split.n_test > 1 for split in run.plan.splits):
        return []
    differing = [
        f"{metric} {scorer.format(pooled)}"
        for metric, scorer in run.scorers.items()
        if run.can_rescore(name, scorer)
        and not np.isnan(pooled := run.pooled(name, metric))
        and not math.isclose(pooled, run.mean(name, metric))
    ]
    note = (
        "Each split tests one row, so a mean over the splits misleads. All predictions of "
        f"{title(name)} together give {', '.join(differing)}."
    )
    return [note] if differing else []


def undefined_scores(run: Run, name: str) -> list[str]:
    notes = []
    has_rows = np.array([split.n_test > 0 for split in run.plan.splits])
    for metric, scorer in run.scorers.items():
        scores = run.scores(name, metric)[has_rows]
        if not (n_undefined := int(np.isnan(scores).sum())):
            continue
        reason, weights = scorer.undefined_when, run.target.weights
        if weights is not None and not weights.all():
            reason += f"{' or ' if reason else ''}the test rows have no weight"
        remedy = "; the mean leaves those out"
        if n_undefined == len(scores):
            can_pool = len(scores) > 1 and run.can_rescore(name, scorer)
            can_pool = can_pool and not np.isnan(run.pooled(name, metric))
            remedy = "; pooled() scores all predictions together" if can_pool else ""
        where = f" on {n_undefined:,} of {counted(len(scores), 'split')}"
        where = "" if run.plan.scheme is Scheme.TEST_SET else where
        notes.append(
            f"{metric} is undefined (NaN) for {title(name)}{where}"
            f"{f', where {reason}' if reason else ''}{remedy}."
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


def one_out_artefact(run: Run) -> list[str]:
    """Leaving a row out tips a close vote against that row's own class."""
    if run.plan.scheme is not Scheme.ONE_OUT or run.target.classes is None:
        return []
    right, there, _ = run.class_totals(BASELINE)
    scored, deserved = right.sum() / there.sum(), there.max() / there.sum()
    notes = []
    if scored < deserved - 1e-9:
        notes.append(
            f"Zero Rule's accuracy of {scored:.2%} is an artefact of leave-one-out: leaving a row "
            f"out puts its class in the minority. The fair baseline is {deserved:.2%}."
        )
    if "roc_auc" in run.scorers:
        notes.append(
            "Zero Rule's pooled roc_auc is an artefact of leave-one-out: leaving a row out makes "
            "its class rarer. The fair baseline is 0.5."
        )
    return notes
