"""What a page says of a result: verdicts, a table of scores, and notes."""

from dataclasses import dataclass

from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.summary import heading, score_lines
from fasttree.harness.wording import title
from fasttree.plot.of_results import evaluations_in


@dataclass(frozen=True)
class Scores:
    method: str
    verdicts: list[str]
    lines: list[list[str]]  # metric, algorithm, mean, standard deviation, interval
    notes: list[str]


def scores_of(result: Evaluation | Comparison) -> Scores:
    evaluations = evaluations_in(result)
    verdicts = result._verdicts() if isinstance(result, Comparison) else [result.verdict]
    lines = [[metric, title(name), *rest] for metric, name, *rest in score_lines(evaluations)]
    return Scores(heading(evaluations[0]), verdicts, lines, result.notes)
