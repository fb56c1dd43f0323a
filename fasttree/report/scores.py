"""What a page says of a result: verdicts, tables of scores, and notes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fasttree.export import settings, spelling
from fasttree.harness.results import Comparison, Evaluation, summary
from fasttree.harness.wording import BASELINE, title
from fasttree.plot.of_results import evaluations_in
from fasttree.report.markup import Lines, TitledTable
from fasttree.workflow.breakdowns import MAX_GROUPS, group_cells
from fasttree.workflow.size_curve import SizeCurve


@dataclass(frozen=True)
class Scores:
    method: str
    verdicts: list[tuple[str, bool | None]]  # with `beats_baseline`, where it is about that
    lines: Lines
    remarks: list[str]  # the costs, withheld intervals, and what self-tuning chose
    tables: list[TitledTable]
    notes: list[str]
    stricter: TitledTable | None
    intervals: Lines  # of prediction, if they were tested


def scores_of(
    result: Evaluation | Comparison,
    comparison: Comparison | None = None,
    subtree: Evaluation | None = None,
) -> Scores:
    """`comparison` adds the scores of the algorithms that were run beside an evaluation."""
    evaluations = evaluations_in(result if comparison is None else comparison)
    algorithms = [each for each in evaluations if each.name != BASELINE] or evaluations
    is_win = {each.verdict: _is_win(each) for each in algorithms if each.name != BASELINE}
    verdicts = result.verdicts() if isinstance(result, Comparison) else [result.verdict]
    costs = evaluations[0].costs
    remarks = [
        *summary.withheld_intervals(evaluations),
        settings.costs_sentence(costs) if costs else "",
        *map(summary.chosen_sentence, algorithms),
    ]
    tables = [TitledTable("Periods", _titled(summary.period_lines(*algorithms)))]
    intervals = _titled(summary.interval_lines(evaluations))
    if isinstance(result, Comparison):
        tables.insert(0, TitledTable("Ranking", _titled(summary.ranking_lines(result))))
    listed = [*evaluations[:-1], *filter(None, [subtree]), evaluations[-1]]
    return Scores(
        summary.heading(evaluations[0]),
        [(verdict, is_win.get(verdict)) for verdict in verdicts],
        _score_lines(listed, evaluations[0].stricter is not None),
        list(filter(None, remarks)),
        [table for table in tables if table.lines],
        result.notes,
        _stricter_table(listed),
        intervals,
    )


def _stricter_table(evaluations: list[Evaluation]) -> TitledTable | None:
    if not (stricter := [each.stricter for each in evaluations if each.stricter is not None]):
        return None
    heading = f"{summary.stricter_heading(evaluations[0])}."
    remark = " ".join(summary.withheld_intervals(stricter))
    return TitledTable(heading, _score_lines(stricter, True), remark)


def _score_lines(evaluations: list[Evaluation], says_where: bool) -> Lines:
    score = f"Score {evaluations[0].tested_on}" if says_where else "Score"
    lines = summary.score_lines(evaluations)
    return [
        ["Metric", "Algorithm", score, "Std", "95% interval"],
        *([metric, title(name), *rest] for metric, name, *rest in lines),
    ]


def group_table(result: Evaluation | Comparison, name: object, groups: Any) -> TitledTable:
    """`groups` is what `Evaluation.by` takes, or what it returns."""
    first = evaluations_in(result)[0]
    if not isinstance(groups, Mapping):
        groups = first.by(groups)
    largest = sorted(groups, key=lambda value: -groups[value].n_rows)[:MAX_GROUPS]
    shown, metric = set(largest), result.metric
    stricter = first.stricter  # a win needs it, and the groups have none
    lines = [[spelling.plain(name), "Rows", metric, "95% interval", "Zero Rule", "Beats baseline"]]
    for value, each in groups.items():
        if value in shown:
            name_cell = "(missing)" if value is None else spelling.brief(value, 60)
            verdict = _group_verdict(each, len(groups)) if stricter is None else "-"
            lines.append([name_cell, *group_cells(each), verdict])
    remark = "" if stricter is None else f"These scores are {first.tested_on}."
    if len(shown) < len(groups):
        remark += f" These are the {len(shown)} largest groups of {len(groups):,}."
    return TitledTable(f"Scores by {spelling.plain(name)}", lines, remark.strip())


def _group_verdict(evaluation: Evaluation, n_groups: int) -> str:
    """Bonferroni's bound, or among many groups a few would win by chance."""
    if (is_win := _is_win(evaluation)) is None:
        return "-"
    return "yes" if is_win and evaluation.versus_baseline.p_value * n_groups < 0.05 else "no"


def size_table(curve: SizeCurve) -> TitledTable:
    lines = curve.lines(["Leaves", "Greedy tree", "With lookahead", "With sums"])
    forest = "" if curve.forest is None else f", and a forest {curve.format(curve.forest)}"
    remark = f"Held-out {curve.metric}. Zero Rule scores {curve.format(curve.baseline)}{forest}."
    return TitledTable("What each further rule buys", lines, remark)


def _is_win(evaluation: Evaluation) -> bool | None:
    """`beats_baseline`, or None where the splits allow no test."""
    return None if math.isnan(evaluation.versus_baseline.p_value) else evaluation.beats_baseline


def _titled(lines: Lines) -> Lines:
    return [[spelling.plain(title(cell)) if cell else "" for cell in line] for line in lines]
