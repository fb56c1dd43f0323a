"""Results as plain text. The functions named `*_lines` give a table's cells."""

import statistics
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fasttree._wording import counted, printable
from fasttree.harness.wording import BASELINE
from fasttree.metrics.registry import METRICS

if TYPE_CHECKING:
    from fasttree.harness.results.comparison import Comparison
    from fasttree.harness.results.evaluation import Evaluation

Lines = list[list[str]]

_MAX_CLASSES_SHOWN = 12


def of_evaluation(
    evaluation: "Evaluation", beside: Sequence["Evaluation"], notes: Sequence[str]
) -> str:
    shown = list(dict.fromkeys([evaluation, *beside, evaluation.baseline]))
    parts = [
        evaluation.verdict,
        aligned(interval_lines(shown), 2),
        aligned(period_lines(evaluation)),
        aligned(_confusion_lines(evaluation)),
        chosen_sentence(evaluation),
    ]
    return _report(shown, parts, notes)


def of_comparison(comparison: "Comparison", notes: Sequence[str]) -> str:
    evaluations = list(comparison.values())
    times = [["seconds", "fit", "predict"]] + [
        [each.name, f"{each.fit_seconds.sum():.3f}", f"{each.predict_seconds.sum():.3f}"]
        for each in evaluations
    ]
    parts = [
        aligned(ranking_lines(comparison), 2),
        "\n".join(comparison.verdicts()),
        aligned(interval_lines(evaluations), 2),
        aligned(period_lines(*evaluations[:-1] or evaluations)),
        "\n".join(filter(None, map(chosen_sentence, evaluations))),
        aligned(times),
    ]
    return _report(evaluations, parts, notes)


def heading(evaluation: "Evaluation") -> str:
    positive = "" if evaluation.positive is None else f"; positive class {evaluation.positive!r}"
    return f"{counted(evaluation.n_rows, 'row')}; {evaluation.method}{positive}"


def stricter_heading(evaluation: "Evaluation") -> str:
    """What the stricter test did, or nothing if there was none."""
    stricter = evaluation.stricter
    return "" if stricter is None else f"A stricter test, {stricter.tested_on}: {stricter.method}"


def score_lines(evaluations: Sequence["Evaluation"]) -> Lines:
    """Metric, name, score, std and interval. A metric is named on its first line only."""
    first, lines = evaluations[0], []
    for metric in first.scores:
        for each in evaluations:
            ends = [each.format(end, metric) for end in each.interval(metric) or ()]
            lines.append(
                [
                    metric if each is first else "",
                    each.name,
                    each.format(each.score(metric), metric),
                    each.format(each.std(metric), metric) if each.n_splits > 1 else "-",
                    " to ".join(ends) or "-",
                ]
            )
    return lines


def withheld_intervals(evaluations: Sequence["Evaluation"]) -> list[str]:
    """A sentence for each reason why an algorithm's score has no interval."""
    metrics_by_reason: dict[str, dict[str, None]] = {}
    for each in evaluations:
        for metric in each.scores if each.name != BASELINE else ():
            if not np.isnan(each.score(metric)) and (reason := each.why_no_interval(metric)):
                metrics_by_reason.setdefault(reason, {})[metric] = None
    return [
        f"No interval is given for {', '.join(metrics)}, because {reason}."
        for reason, metrics in metrics_by_reason.items()
    ]


def ranking_lines(comparison: "Comparison") -> Lines:
    """A header, then the algorithms by their main score, each beside the best."""
    ranked = comparison.ranking()
    lines = [["rank", "", comparison.metric, "from the best", "clearly behind", "beats baseline"]]
    scores = [comparison[name].score() for name in ranked]
    for name, score in zip(ranked, scores, strict=True):
        each, difference = comparison[name], comparison.difference(name, ranked[0])
        is_behind = name != ranked[0] and not np.isnan(difference.mean)
        is_tested = not np.isnan(difference.p_value)
        is_judged = name != BASELINE and not np.isnan(each.versus_constant.p_value)
        lines.append(
            [
                "-" if np.isnan(score) else str(scores.index(score) + 1),
                name,
                each.format(score),
                comparison.format_difference(difference.mean) if is_behind else "-",
                _yes_or_no(bool(comparison.leader(ranked[0], name)))
                if is_behind and is_tested
                else "-",
                _yes_or_no(each.beats_baseline) if is_judged else "-",
            ]
        )
    return lines


def period_lines(*evaluations: "Evaluation") -> Lines:
    """A header, then each time split's main scores. Other splits give no lines."""
    first = evaluations[0]
    shown = list(dict.fromkeys([*evaluations, first.baseline]))
    lines = [
        [
            f"{period['first']} to {period['last']}",
            *(each.format(each.scores[each.metric][index]) for each in shown),
        ]
        for index, period in enumerate(first.periods)
    ]
    return lines and [[f"{first.metric} by period", *(each.name for each in shown)], *lines]


def interval_lines(evaluations: Sequence["Evaluation"]) -> Lines:
    """A header, then the prediction intervals' coverage and width; no lines if none were tested."""
    lines, asked = [], 0.0
    for each in evaluations:
        if (scores := each.prediction_intervals) is None:
            continue
        kind = "one constant interval" if each.name == BASELINE else "its own"
        found = [(each.name, kind, scores.coverage, scores.mean_width)]
        if each.name != BASELINE:
            found.append(("", "one width for all rows", scores.coverage, scores.one_width))
        if (
            each.stricter
            and each.name != BASELINE
            and (strict := each.stricter.prediction_intervals)
        ):
            kind = f"its own, {each.stricter.tested_on}"
            found.append(("", kind, strict.coverage, strict.mean_width))
        lines += [[*names, f"{share:.1%}", width_text(width)] for *names, share, width in found]
        asked = scores.asked
    return lines and [
        ["", f"{percent(asked)} prediction intervals", "coverage", "mean width"],
        *lines,
    ]


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def width_text(width: float) -> str:
    """As an error is printed."""
    return METRICS["mae"].format(width)


def chosen_sentence(evaluation: "Evaluation") -> str:
    """What self-tuning chose across the splits, or nothing if there was none."""
    chosen = evaluation.chosen
    if not chosen:
        return ""

    def spread(key: str) -> str:
        values = sorted(each[key] for each in chosen)
        low, middle, high = (
            f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
            for value in (values[0], statistics.median_low(values), values[-1])
        )
        return low if low == high else f"{middle} ({low} to {high})"

    nouns = {"n_leaves": "leaves", "shrinkage": "shrinkage", "min_level_rows": "min_level_rows"}
    parts = [f"{noun} {spread(key)}" for key, noun in nouns.items() if key in chosen[0]]
    purpose = f" for {metric}" if (metric := chosen[0].get("metric")) else ""
    name = printable(evaluation.name)
    return f"In each split's training rows, {name} tuned itself{purpose}: {', '.join(parts)}."


def aligned(lines: Sequence[Sequence[str]], n_labels: int = 1) -> str:
    """A table whose first `n_labels` columns stand on the left, and the rest on the right."""
    lines = [[printable(cell) for cell in line] for line in lines]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return cell + padding if column < n_labels else padding + cell

    return "\n".join("  ".join(padded(*each) for each in enumerate(line)) for line in lines)


def _width(text: str) -> int:
    """On a terminal, Chinese and Japanese characters take two cells, and accents none."""
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"


def _report(evaluations: Sequence["Evaluation"], parts: Sequence[str], notes: Sequence[str]) -> str:
    first = evaluations[0]
    tables = [heading(first), _score_table(evaluations, first.stricter is not None)]
    if stricter := [each.stricter for each in evaluations if each.stricter is not None]:
        tables += [stricter_heading(first), _score_table(stricter, True)]
    remarks = "\n".join(f"Note: {note}" for note in notes)
    return "\n\n".join(filter(None, [*tables, *parts, remarks]))


def _score_table(evaluations: Sequence["Evaluation"], says_where: bool) -> str:
    header = ["", "", evaluations[0].tested_on if says_where else "score", "std", "95% interval"]
    table = aligned([header, *score_lines(evaluations)], 2)
    return "\n".join([table, *withheld_intervals(evaluations)])


def _confusion_lines(evaluation: "Evaluation") -> Lines:
    recalls = evaluation.class_recall
    if len(recalls) > _MAX_CLASSES_SHOWN or evaluation.confusion is None:
        return []
    lines = [["actual \\ predicted", *map(str, recalls), "recall"]]
    for (label, recall), counts in zip(recalls.items(), evaluation.confusion, strict=True):
        cells = [
            f"{count:,}" if isinstance(count, int) else f"{count:,.6g}" for count in counts.tolist()
        ]
        lines.append([str(label), *cells, "-" if np.isnan(recall) else f"{recall:.1%}"])
    return lines
