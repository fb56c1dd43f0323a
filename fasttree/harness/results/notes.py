"""What a reader must know about finished scores before trusting them."""

import math
from collections.abc import Sequence

import numpy as np

from fasttree.data.wording import counted
from fasttree.harness.metrics.formulas import accuracy
from fasttree.harness.resampling.splits import Scheme
from fasttree.harness.results.evaluation import Comparison, Evaluation
from fasttree.harness.wording import named, title


def annotate(run: Comparison, about_data: Sequence[str]) -> None:
    """Gives each evaluation the notes that concern it, and the comparison all of them."""
    *others, baseline = run.values()
    shared = [*about_data, *one_out_artefact(baseline)]
    baseline.notes = shared + single_row_scores(baseline) + undefined_scores(baseline)
    for each in others:
        own = classes_never_found(each) + single_row_scores(each) + undefined_scores(each)
        each.notes = shared + own + baseline.notes[len(shared) :]
    run.notes = list(dict.fromkeys(note for each in run.values() for note in each.notes))


def single_row_scores(evaluation: Evaluation) -> list[str]:
    """On one row rmse is mae, balanced accuracy is accuracy, and a weight cancels out."""
    if any(len(split.test) > 1 for split in evaluation._run._plan.splits):
        return []
    differing = [
        f"{metric} {evaluation.format(pooled, metric)}"
        for metric in evaluation.scores
        if not np.isnan(pooled := evaluation.pooled(metric))
        and not math.isclose(pooled, evaluation.mean(metric))
    ]
    note = (
        "Each split tests one row, so a mean over the splits misleads. All predictions of "
        f"{title(evaluation.name)} together give {', '.join(differing)}."
    )
    return [note] if differing else []


def undefined_scores(evaluation: Evaluation) -> list[str]:
    notes = []
    for metric, scores in evaluation.scores.items():
        if not (n_undefined := int(np.isnan(scores).sum())):
            continue
        reason = evaluation._run._scorer(metric).undefined_when
        weights = evaluation._run._target.weights
        if weights is not None and not weights.all():
            reason += f"{' or ' if reason else ''}the test rows have no weight"
        remedy = "; the mean leaves those out"
        if n_undefined == len(scores):
            can_pool = not np.isnan(evaluation.pooled(metric))
            remedy = "; pooled() scores all predictions together" if can_pool else ""
        notes.append(
            f"{metric} is undefined (NaN) for {title(evaluation.name)} on {n_undefined:,} of "
            f"{counted(len(scores), 'split')}{f', where {reason}' if reason else ''}{remedy}."
        )
    return notes


def classes_never_found(evaluation: Evaluation) -> list[str]:
    target, splits = evaluation._run._target, evaluation._run._plan.splits
    tested, found = np.zeros((2, len(target.labels)), bool)
    for split, outcome in zip(splits, evaluation._outcomes, strict=True):
        if found.all():  # as it usually is after one split, and always for regression
            break
        actual = target.values.take(split.test)
        is_open = ~found.take(actual)
        if target.weights is not None:
            is_open &= target.weights[split.test] > 0
        actual, predicted = actual[is_open], outcome.predicted[is_open]
        tested[actual] = True
        found[actual[actual == predicted]] = True
    missed = target.decode(np.flatnonzero(tested & ~found)).tolist()
    if not missed:
        return []
    return [
        f"{evaluation.name} never finds the {named(missed, 'class', 'classes')} (recall 0), which "
        "accuracy hides. Look at balanced_accuracy, or weight the classes."
    ]


def one_out_artefact(baseline: Evaluation) -> list[str]:
    """Leaving a row out tips a close vote against that row's own class."""
    if baseline._run._plan.scheme is not Scheme.ONE_OUT or baseline.classes is None:
        return []
    scored, deserved = accuracy(baseline._answers), baseline._answers.class_shares()[1].max()
    notes = []
    if scored < deserved - 1e-9:
        notes.append(
            f"Zero Rule's accuracy of {scored:.2%} is an artefact of leave-one-out: leaving a row "
            f"out puts its class in the minority. The fair baseline is {deserved:.2%}."
        )
    if "roc_auc" in baseline.scores:
        notes.append(
            "Zero Rule's pooled roc_auc is an artefact of leave-one-out: leaving a row out makes "
            "its class rarer. The fair baseline is 0.5."
        )
    return notes
