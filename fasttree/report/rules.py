"""A tree small enough to read, as one rule for each leaf, in the order of risk."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from fasttree._wording import counted, option
from fasttree.export import palette, settings, spelling
from fasttree.export.outline import Outline, TreeOutline, Visit
from fasttree.harness.results import Evaluation
from fasttree.report.digits import significant

_MAX_LEVELS = 20  # that a condition lists


@dataclass(frozen=True)
class Rule:
    measure: str  # the risk, the probability or the prediction
    bar: tuple[str, float]  # its colour and length
    answer: str  # the class or the formula; empty for a plain number
    rows: str
    conditions: list[str]


@dataclass(frozen=True)
class Rules:
    lead: str
    header: list[str]  # of the measure and the answer
    rules: list[Rule]
    notes: list[str]
    is_cut: bool  # whether they are a subtree's
    subtree: Evaluation | None  # that of these rules, if they are cut and were tested


def rules_of(model: Any, evaluation: Evaluation | None) -> Rules:
    """`evaluation` is that of the trees that `model` stands for, if it is known."""
    tested = evaluation and evaluation.subtree
    shown = model.subtree(evaluation._run.subtree) if evaluation and tested else model.subtree()
    tree = Outline(shown).single_tree("a list of rules")
    positive = getattr(model, "positive_", None)
    if evaluation and positive is not None and evaluation.positive in tree.classes:
        positive = evaluation.positive
    ends = [visit for visit in tree.walk() if visit.is_end]
    if not tree.classes:
        order, header = "highest prediction first", ["Mean" if tree.tree.formulas else "Predicts"]
        header.append("Predicts" if tree.tree.formulas else "")
        ends.sort(key=lambda visit: -tree.height(visit.node))
        rules = [_of_number(tree, visit) for visit in ends]
    elif positive is None:
        order, header = "by the class that they predict", ["Probability", "Predicts"]
        pairs = [(tree.class_index(visit.node), visit) for visit in ends]
        pairs.sort(key=lambda pair: (pair[0], -_probability(tree, *pair)))
        rules = [_of_class(tree, *pair) for pair in pairs]
    else:
        index, name = tree.classes.index(positive), spelling.brief(positive)
        is_code = not isinstance(positive, str) and tree.target_name is not None
        event = f"{spelling.brief(tree.target_name)} = {name}" if is_code else f"“{name}”"
        order, header = f"highest risk of {event} first", ["Risk", "Predicts"]
        ends.sort(key=lambda visit: -_probability(tree, index, visit))
        rules = [_of_class(tree, index, visit) for visit in ends]

    n_all, is_cut = model.get_n_leaves(), len(rules) < model.get_n_leaves()
    lead = f"The tree has {counted(n_all, 'rule')}"
    if is_cut:
        lead += f". Its best subtree has {'this one' if len(rules) == 1 else f'these {len(rules)}'}"
    lead += "." if len(rules) == 1 else f", {order}."
    if is_cut and not tested:
        lead += f" The scores are the whole tree's; {option('subtree', 12)} tests the subtree."
    elif is_cut and evaluation and tested and evaluation.beats_baseline > tested.beats_baseline:
        lead += " Unlike the whole tree, it is not shown to beat a constant answer."
    return Rules(lead, header, rules, _notes(tree), is_cut, tested if is_cut else None)


def _probability(tree: TreeOutline, index: int, visit: Visit) -> float:
    """The model's own, unless class weights have distorted that."""
    values = tree.values
    of_classes = values.true_shares if values.settings.class_weight else values.probabilities
    return float(of_classes(visit.node)[index])


def _of_class(tree: TreeOutline, index: int, visit: Visit) -> Rule:
    share = _probability(tree, index, visit)
    text = f"{significant(100 * share, 2)}%" if 1e-4 < share < 0.1 else spelling.percent(share)
    bar = palette.class_colour(index), share
    return _rule(tree, visit, text, bar, spelling.brief(tree.prediction(visit.node), 60))


def _of_number(tree: TreeOutline, visit: Visit) -> Rule:
    node = visit.node
    formula = tree.label(node) if tree.tree.formulas else ""
    bar = palette.BLUE, tree.height(node)
    return _rule(
        tree, visit, f"{Decimal(tree.number(tree.values.predictions[node])):,}", bar, formula
    )


def _rule(
    tree: TreeOutline, visit: Visit, measure: str, bar: tuple[str, float], answer: str
) -> Rule:
    counts = tree.tree.n_node_samples
    rows = f"{counts[visit.node]:,} ({spelling.percent(counts[visit.node] / counts[0])})"
    return Rule(measure, bar, answer, rows, tree.conditions(visit, _MAX_LEVELS))


def _notes(tree: TreeOutline) -> list[str]:
    fitted = tree.values.settings
    notes = ["Each row meets one rule. The figures are of the training rows, and are not scores."]
    if fitted.shrinkage and not fitted.class_weight:
        notes.append("A rule of few rows is pulled towards the larger group that it belongs to.")
    counts, weights = tree.tree.n_node_samples, tree.tree.weighted_n_node_samples
    if not (fitted.class_weight or np.allclose(weights, counts)):
        notes.append("Rows count by their weights, except in the column Rows.")
    notes += settings.leaf_notes(replace(fitted, shrinkage=0.0), tree.classes, tree.columns)
    notes += tree.order_notes() + tree.condition_notes(None, has_branches=False)
    return [note.replace("; the rules ", "; the exported rules ") for note in notes]
