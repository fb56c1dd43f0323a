"""What a good prediction is: the metrics, the positive class and the costs, as they were typed."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from fasttree._wording import listed, option
from fasttree.models.base import Model
from fasttree.workflow.classes import Classes
from fasttree.workflow.dataset import Dataset

CostsByLabel = dict[tuple[Any, Any], float]


def read_objective(
    dataset: Dataset,
    model: Model | None = None,
    *,
    metrics: Iterable[str] = (),
    positive: str | None = None,
    costs: Iterable[tuple[str, float]] = (),
    threshold: float | None = None,
) -> dict[str, Any]:
    """The harness's `metrics`, `positive` and `costs`, for training or for a fitted `model`.

    `costs` pairs "ACTUAL:PREDICTED" with its cost, and `threshold` is short for one such pair.
    """
    table = dataset.table
    if model is None:
        classes = Classes(table.task, table.y, weights=dataset.weights)
    else:
        classes = Classes(table.task, getattr(model, "classes_", ()), table.y)
    if positive is not None:
        label = classes.named(positive, option("positive"))
    elif (label := getattr(model, "positive_", None)) is None:
        label = classes.default_positive()
    by_label = {} if threshold is None else _threshold_costs(threshold, label, classes)
    for text, cost in costs:
        if by_label.setdefault(_mistake_named(text, classes), cost) != cost:
            raise ValueError(f"{option('costs', flag='cost')} gives two costs for {text}")
    names = [name.strip() for text in metrics for name in text.split(",")]
    return {"metrics": names or None, "positive": label, "costs": by_label or None}


def _threshold_costs(threshold: float, positive: Any, classes: Classes) -> CostsByLabel:
    """At probability p, a miss that costs (1 - p) / p weighs as much as a false alarm."""
    labels = classes.labels(option("threshold"))
    if len(labels) != 2:
        raise ValueError(
            f"{option('threshold')} needs two classes, but there are {len(labels):,}: "
            f"{listed(labels)}; use {option('costs', flag='cost')}"
        )
    negative, positive = labels[::-1] if positive == labels[0] else labels
    return {(positive, negative): float(1 / Fraction(repr(threshold)) - 1)}


def _mistake_named(text: str, classes: Classes) -> tuple[Any, Any]:
    """A class may hold a colon itself, so the text is cut where that gives the most classes."""
    names = set(map(str, classes.labels(setting := option("costs", flag="cost"))))
    cuts = ((text[: at.start()].strip(), text[at.end() :].strip()) for at in re.finditer(":", text))
    actual, predicted = max(cuts, key=lambda pair: sum(name in names for name in pair))
    return classes.named(actual, setting), classes.named(predicted, setting)
