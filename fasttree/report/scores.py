"""What a page says of a result: verdicts, tables of scores, and notes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fasttree.export import settings, spelling
from fasttree.harness.results import Comparison, Evaluation, summary
from fasttree.harness.wording import BASELINE, title
from fasttree.plot.of_results import evaluations_in

if TYPE_CHECKING:
    from fasttree.workflow.size_curve import SizeCurve

_MAX_GROUPS = 200

Lines = list[list[str]]  # a table's cells, with the header first


@dataclass(frozen=True)
class Table:
    heading: str
    lines: Lines
    remark: str = ""


@dataclass(frozen=True)
class Scores:
    method: str
    verdicts: list[tuple[str, bool | None]]  # with `beats_baseline`, where it is about that
    lines: Lines
    remarks: list[str]  # the costs, withheld intervals, and what self-tuning chose
    tables: list[Table]
    notes: list[str]
    stricter: Table | None


def scores_of(result: Evaluation | Comparison, comparison: Comparison | None = None) -> Scores:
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
    tables = [Table("Periods", _titled(summary.period_lines(*algorithms)))]
    if isinstance(result, Comparison):
        tables.insert(0, Table("Ranking", _titled(summary.ranking_lines(result))))
    return Scores(
        summary.heading(evaluations[0]),
        [(verdict, is_win.get(verdict)) for verdict in verdicts],
        _score_lines(evaluations, evaluations[0].stricter is not None),
        list(filter(None, remarks)),
        [table for table in tables if table.lines],
        result.notes,
        _stricter_table(evaluations),
    )


def _stricter_table(evaluations: list[Evaluation]) -> Table | None:
    if not (stricter := [each.stricter for each in evaluations if each.stricter is not None]):
        return None
    heading = f"{summary.stricter_heading(evaluations[0])}."
    remark = " ".join(summary.withheld_intervals(stricter))
    return Table(heading, _score_lines(stricter, True), remark)


def _score_lines(evaluations: list[Evaluation], says_where: bool) -> Lines:
    score = f"Score {evaluations[0].tested_on}" if says_where else "Score"
    lines = summary.score_lines(evaluations)
    return [
        ["Metric", "Algorithm", score, "Std", "95% interval"],
        *([metric, title(name), *rest] for metric, name, *rest in lines),
    ]


def group_table(result: Evaluation | Comparison, name: object, groups: Any) -> Table:
    """`groups` is what `Evaluation.by` takes, or what it returns."""
    if not isinstance(groups, Mapping):
        groups = evaluations_in(result)[0].by(groups)
    largest = sorted(groups, key=lambda value: -groups[value].n_rows)[:_MAX_GROUPS]
    shown, metric = set(largest), result.metric
    stricter = evaluations_in(result)[0].stricter  # a win needs it, and the groups have none
    lines = [[spelling.plain(name), "Rows", metric, "95% interval", "Zero Rule", "Beats baseline"]]
    for value, each in groups.items():
        if value in shown:
            lines.append(
                [
                    "(missing)" if value is None else spelling.brief(value, 60),
                    f"{each.n_rows:,}",
                    each.format(each.score()),
                    " to ".join(map(each.format, each.interval() or ())) or "-",
                    each.format(each.baseline.score()),
                    _group_verdict(each, len(groups)) if stricter is None else "-",
                ]
            )
    remark = "" if stricter is None else f"These scores are {evaluations_in(result)[0].tested_on}."
    if len(shown) < len(groups):
        remark += f" These are the {len(shown)} largest groups of {len(groups):,}."
    return Table(f"Scores by {spelling.plain(name)}", lines, remark.strip())


def _group_verdict(evaluation: Evaluation, n_groups: int) -> str:
    """Bonferroni's bound, or among many groups a few would win by chance."""
    if (is_win := _is_win(evaluation)) is None:
        return "-"
    return "yes" if is_win and evaluation.versus_baseline.p_value * n_groups < 0.05 else "no"


def size_table(curve: SizeCurve) -> Table:
    lines = [["Leaves", "Greedy tree", "With lookahead"]]
    for n_leaves, *scores in zip(curve.n_leaves, curve.greedy, curve.searched, strict=True):
        lines.append([f"{n_leaves:,}", *map(curve.format, scores)])
    forest = "" if curve.forest is None else f", and a forest {curve.format(curve.forest)}"
    remark = f"Held-out {curve.metric}. Zero Rule scores {curve.format(curve.baseline)}{forest}."
    return Table("What each further rule buys", lines, remark)


def _is_win(evaluation: Evaluation) -> bool | None:
    """`beats_baseline`, or None where the splits allow no test."""
    return None if math.isnan(evaluation.versus_baseline.p_value) else evaluation.beats_baseline


def _titled(lines: Lines) -> Lines:
    return [[spelling.plain(title(cell)) if cell else "" for cell in line] for line in lines]
