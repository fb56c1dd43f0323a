"""What a page says of a result: verdicts, a table of scores, and notes."""

from dataclasses import dataclass
from itertools import combinations

from fasttree.data.wording import counted
from fasttree.export import spelling
from fasttree.harness.results import Comparison, Evaluation
from fasttree.plot.of_results import evaluations_in, name_of


@dataclass(frozen=True)
class Scores:
    method: str
    verdicts: list[str]
    lines: list[list[str]]  # metric, algorithm, mean, standard deviation, interval
    notes: list[str]


def scores_of(result: Evaluation | Comparison) -> Scores:
    evaluations = evaluations_in(result)
    first, contenders = evaluations[0], evaluations[:-1] or evaluations
    method = f"{counted(first.n_rows, 'row')}; {first.method}"
    if first.positive is not None:
        method += f"; positive class {spelling.plain(first.positive)}"
    verdicts = [each.verdict for each in contenders]
    if isinstance(result, Comparison):
        verdicts += [result.verdict(a.name, b.name) for a, b in combinations(contenders, 2)]
    lines = [
        [
            metric if each is first else "",
            name_of(each),
            each.format(each.mean(metric), metric),
            each.format(each.std(metric), metric) if each.n_splits > 1 else "-",
            " to ".join(each.format(end, metric) for end in each.interval(metric) or ()) or "-",
        ]
        for metric in first.scores
        for each in evaluations
    ]
    return Scores(method, verdicts, lines, result.notes)
