"""Of two classes: what flagging the rows above each risk would find, and cost."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fasttree._types import Floats
from fasttree.export import settings, spelling
from fasttree.harness.results import Evaluation
from fasttree.metrics.formulas import Answers
from fasttree.metrics.registry import METRICS
from fasttree.report.answer import WEIGHTED, called, where_tested
from fasttree.report.digits import percentage, to_digits_of
from fasttree.report.markup import Lines
from fasttree.schema.costs import Costs

# Lines are spaced by the mean of the share flagged and the recall, which suits a rare class too.
_PLACES = 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9
_MAX_GAPS = 11  # up to which each has a line, as between a dozen rules
_TINY_RISK = 1e-6
_HEADER = "Risk", "Flagged", "Precision", "Recall", "Lift", "Cost"
OWN_LINE = "as it decides"


@dataclass(frozen=True)
class Thresholds:
    lead: str
    tables: list[tuple[str, Lines]]  # for each test, which rows it is about and its lines
    key: str = ""


class _Line(NamedTuple):
    label: str
    flagged: float
    precision: float
    recall: float
    lift: float
    cost: float

    def cells(self, usual_cost: float) -> list[str]:
        shares = ("-" if math.isnan(share) else percentage(share) for share in self[1:4])
        lift = "-" if math.isnan(self.lift) else f"{self.lift:,.1f}"
        return [self.label, *shares, lift, to_digits_of(usual_cost, self.cost)]


def thresholds_of(evaluation: Evaluation, model: Any) -> Thresholds | None:
    """None unless there are two classes. `model` is the evaluation's tree or forest, if known.

    The figures are all from the held-out predictions. But a tree's thresholds lie between its own
    leaves: among the held-out risks, they would only sort the splits' copies of one leaf.
    """
    if (positive := evaluation._run.target.positive) is None:
        return None
    who, name = called(evaluation.name), f"“{spelling.brief(evaluation.positive, 40)}”"
    tests = [each for each in (evaluation, evaluation.stricter) if each is not None]
    answers = [test._run.answers(test.name, with_probabilities=True) for test in tests]
    if answers[0].probabilities is None:
        return Thresholds(f"There is no table, since no probabilities of {who} were kept.", [])
    classes = model.classes_.tolist() if model is not None else []
    if evaluation.positive in classes and model.kind == "tree":
        leaves = model.tree_.leaf_nodes
        risks = model.node_values_.probabilities(leaves)[:, classes.index(evaluation.positive)]
        cuts = _round_thresholds(risks, model.tree_.n_node_samples[leaves])
    else:
        cuts = _round_thresholds(*np.unique(_risks(answers[0], positive), return_counts=True))
    tables = [
        (test.tested_on if evaluation.stricter else "", _lines(each, positive, cuts))
        for test, each in zip(tests, answers, strict=True)
    ]
    costs = evaluation.costs
    key = (
        f"Precision is the share of the flagged rows that are {name}, and recall the share of all "
        f"{name} rows that are flagged. Lift is how many times the precision beats flagging at "
        "random. Cost is the mean over all rows. "
        f"{settings.costs_sentence(costs) if costs else 'Each mistake costs 1.'} "
        "The line that looks best may do less well on new rows."
    )
    if evaluation._run.target.weights is not None:
        key += f" {WEIGHTED}"
    if model is not None and model.settings_.class_weight:
        key += " Class weights distort these risks: they put rows in order, but are not true rates."
    where = "on held-out rows" if evaluation.stricter else where_tested(evaluation)
    lead = f"What flagging rows would do, {where}, by the risk of {name} that {who} gives them."
    return Thresholds(lead, tables, key)


def _risks(answers: Answers, positive: int) -> Floats:
    assert answers.probabilities is not None
    return answers.probabilities[:, positive]


def _round_thresholds(risks: Floats, counts: ArrayLike) -> list[float]:
    """In the gaps between the risks of so many rows. Risks with the same two digits are one."""
    scales = 10 ** (1 - np.floor(np.log10(risks.clip(_TINY_RISK))))
    negated, ranks = np.unique(-np.round(risks * scales) / scales, return_inverse=True)
    risks, counts = -negated, np.bincount(ranks, counts)
    gaps = np.arange(len(risks) - 1)
    if len(gaps) > _MAX_GAPS:
        places = sum(each.cumsum() / each.sum() / 2 for each in (counts, counts * risks))
        gaps = np.searchsorted(places, _PLACES).clip(max=gaps[-1])
    return sorted({_between(risks[k + 1], risks[k]) for k in gaps}, reverse=True)


def _between(low: float, high: float) -> float:
    """Near the middle, with one digit or two."""
    middle = (low + high) / 2
    short, long = (float(spelling.rounded(middle, digits)) for digits in (1, 2))
    return short if abs(short - middle) <= (high - low) / 4 else min(long, 0.99)


def _lines(answers: Answers, positive: int, thresholds: list[float]) -> Lines:
    """From flagging no row to flagging all. Of thresholds that flag the same rows, one is shown."""
    target, risks = answers.target, _risks(answers, positive)
    answers = replace(answers, target=replace(target, costs=target.costs or Costs(2, ())))
    labels = {math.inf: "flag none", -math.inf: "flag all"}
    labels |= {each: f"over {spelling.rounded(100 * each)}%" for each in thresholds}
    by_share: dict[float, _Line] = {}
    for threshold, label in labels.items():
        predicted = np.where(risks > threshold, positive, 1 - positive).astype(answers.actual.dtype)
        line = _line(label, replace(answers, predicted=predicted), positive)
        by_share.setdefault(line.flagged, line)
    lines = [*by_share.values(), _line(OWN_LINE, answers, positive)]
    usual_cost = min(line.cost for line in lines[:2])
    return [
        list(_HEADER),
        *(line.cells(usual_cost) for line in sorted(lines, key=lambda line: line.flagged)),
    ]


def _line(label: str, answers: Answers, positive: int) -> _Line:
    totals = answers.class_totals()
    right, there, flagged = (each[positive] / totals[1].sum() for each in totals)
    with np.errstate(invalid="ignore"):
        precision, recall = right / flagged, right / there
        return _Line(label, flagged, precision, recall, recall / flagged, METRICS["cost"](answers))
