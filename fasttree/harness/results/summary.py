"""Results as plain text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fasttree.data.wording import counted
from fasttree.harness.metrics.scorers import Scorer
from fasttree.harness.results.significance import Difference

if TYPE_CHECKING:
    from fasttree.harness.results.evaluation import Evaluation

_MOST_CLASSES_SHOWN = 12


def verdict(first: str, second: str, difference: Difference, scorer: Scorer) -> str:
    if np.isnan(difference.mean):
        return f"{first} and {second} cannot be compared by {scorer.name}: {difference.method}."
    signed = scorer.format_difference
    size = f"{scorer.name} {signed(difference.mean)}{' points' if scorer.in_percent else ''}"
    if np.isnan(difference.p_value):
        return f"{first} against {second}: {size}, with no interval because {difference.method}."
    p_value = difference.adjusted_p_value
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if p_value != difference.p_value:
        evidence = f"adjusted {evidence}"
    if not np.isnan(difference.low):
        evidence = f"95% interval {signed(difference.low)} to {signed(difference.high)}, {evidence}"
    if not difference.is_clear:
        return f"There is no clear difference between {first} and {second}: {size} ({evidence})."
    better = (difference.mean > 0) == scorer.greater_is_better
    return f"{first} is {'better' if better else 'worse'} than {second}: {size} ({evidence})."


def of_evaluation(evaluation: "Evaluation", notes: Sequence[str]) -> str:
    shown = list(dict.fromkeys([evaluation, evaluation.baseline]))
    return _report(shown, [evaluation.verdict], _confusion(evaluation), notes)


def of_comparison(
    evaluations: Sequence["Evaluation"], verdicts: Sequence[str], notes: Sequence[str]
) -> str:
    times = [["seconds", "fit", "predict"]] + [
        [each.name, f"{each.fit_seconds.sum():.3f}", f"{each.predict_seconds.sum():.3f}"]
        for each in evaluations
    ]
    return _report(evaluations, verdicts, _aligned(times), notes)


def heading(evaluation: "Evaluation") -> str:
    positive = "" if evaluation.positive is None else f"; positive class {evaluation.positive!r}"
    return f"{counted(evaluation.n_rows, 'row')}; {evaluation.method}{positive}"


def score_lines(evaluations: Sequence["Evaluation"]) -> list[list[str]]:
    """Metric, name, mean, std and interval. A metric is named on its first line only."""
    first, lines = evaluations[0], []
    for metric in first.scores:
        for each in evaluations:
            ends = [each.format(end, metric) for end in each.interval(metric) or ()]
            lines.append(
                [
                    metric if each is first else "",
                    each.name,
                    each.format(each.mean(metric), metric),
                    each.format(each.std(metric), metric) if each.n_splits > 1 else "-",
                    " to ".join(ends) or "-",
                ]
            )
    return lines


def _report(
    evaluations: Sequence["Evaluation"], verdicts: Sequence[str], details: str, notes: Sequence[str]
) -> str:
    scores = _aligned([["", "", "mean", "std", "95% interval"], *score_lines(evaluations)], 2)
    remarks = "\n".join(f"Note: {note}" for note in notes)
    parts = [heading(evaluations[0]), scores, "\n".join(verdicts), details, remarks]
    return "\n\n".join(part for part in parts if part)


def _confusion(evaluation: "Evaluation") -> str:
    recalls = evaluation.class_recall
    if len(recalls) > _MOST_CLASSES_SHOWN or evaluation.confusion is None:
        return ""
    lines = [["actual \\ predicted", *map(str, recalls), "recall"]]
    for (label, recall), counts in zip(recalls.items(), evaluation.confusion, strict=True):
        cells = [
            f"{count:,}" if isinstance(count, int) else f"{count:,.6g}" for count in counts.tolist()
        ]
        lines.append([str(label), *cells, "-" if np.isnan(recall) else f"{recall:.1%}"])
    return _aligned(lines)


def _aligned(lines: Sequence[Sequence[str]], n_labels: int = 1) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < n_labels else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    )
