"""The flags that say what a good prediction is: the metrics, the positive class and the costs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import click

from fasttree._wording import listed, quoted
from fasttree.cli.flags import gathered
from fasttree.cli.labels import Classes

Costs = dict[tuple[Any, Any], float]

_MIN_THRESHOLD = 1e-99  # a lower one stands for a larger cost than the models take

# A class may hold "=" or ",", so only a number before a comma or the end closes a cost.
_COST = re.compile(r"(.+?:.*?)=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)")


def _read_costs(_context: Any, _option: Any, texts: tuple[str, ...]) -> tuple[Any, ...]:
    """Each "ACTUAL:PREDICTED" with its cost. The classes are not known yet."""
    costs = []
    for text in texts:
        if not text or _COST.sub("", text):
            raise click.BadParameter(f"give ACTUAL:PREDICTED=X, such as bad:good=5, not {text!r}")
        costs += [(pair.strip(), float(cost)) for pair, cost in _COST.findall(text)]
    for pair, cost in costs:
        if cost < 0:
            raise click.BadParameter(f"a cost cannot be negative, and that of {pair} is {cost:g}")
    return tuple(costs)


def _probability(_context: Any, _option: Any, threshold: float | None) -> float | None:
    if threshold is not None and not _MIN_THRESHOLD < threshold < 1:
        raise click.BadParameter(f"give a probability between 0 and 1, not {threshold:g}")
    return threshold


objective_options = gathered(
    "objective",
    "Metrics and costs",
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        help="Such as f1, roc_auc, log_loss or mae; repeatable. The first gives the verdict, and "
        "--prune auto tunes for it.  [default: accuracy, or rmse, mae and r2; cost with costs]",
    ),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The class of two that metrics, --threshold and --monotonic speak of.  [default: a "
        "saved model's own; else 1, true or yes; else the rarer]",
    ),
    click.option(
        "--cost",
        "costs",
        metavar="ACTUAL:PREDICTED=X",
        multiple=True,
        callback=_read_costs,
        help="What this mistake costs, where others cost 1; repeatable.",
    ),
    click.option(
        "--threshold",
        metavar="P",
        type=float,
        callback=_probability,
        help="Predict the positive class above this probability: short for the matching --cost.",
    ),
)


def check_objective(flags: dict[str, Any]) -> None:
    if "costs" in flags and "threshold" in flags:
        raise click.UsageError("--cost and --threshold exclude each other")


def objective_keywords(flags: dict[str, Any], classes: Classes) -> dict[str, Any]:
    """The harness's `metrics`, `positive` and `costs`."""
    metrics = [name.strip() for names in flags.get("metrics", ()) for name in names.split(",")]
    if "positive" in flags:
        positive = classes.named(flags["positive"], "--positive")
    else:
        positive = classes.default_positive()
    costs: Costs = {}
    if "threshold" in flags:
        costs = _threshold_costs(flags["threshold"], positive, classes)
    for text, cost in flags.get("costs", ()):
        if costs.setdefault(_mistake_named(text, classes), cost) != cost:
            raise ValueError(f"--cost gives two costs for {text}")
    return {"metrics": metrics or None, "positive": positive, "costs": costs or None}


def describe_costs(costs: Costs | None, threshold: float | None = None) -> list[str]:
    """The lines that say how a model decides. `threshold` is the one that gave the costs."""
    if not costs:
        return []
    from fasttree.export.settings import costs_sentence

    lines = [costs_sentence(costs)]
    if threshold is not None:
        ((positive, _),) = costs
        lines.append(
            f"So the positive class, {quoted(positive)}, is predicted where its probability is "
            f"above {threshold:g}. --positive chooses the class."
        )
    return lines


def _threshold_costs(threshold: float, positive: Any, classes: Classes) -> Costs:
    """At probability p, a miss that costs (1 - p) / p weighs as much as a false alarm."""
    labels = classes.labels("--threshold")
    if len(labels) != 2:
        raise ValueError(
            f"--threshold needs two classes, but there are {len(labels):,}: {listed(labels)}; "
            "use --cost"
        )
    negative, positive = labels[::-1] if positive == labels[0] else labels
    return {(positive, negative): float(1 / Fraction(repr(threshold)) - 1)}


def _mistake_named(text: str, classes: Classes) -> tuple[Any, Any]:
    names = set(map(str, classes.labels("--cost")))
    actual, predicted = max(_cuts_at_colons(text), key=lambda pair: sum(n in names for n in pair))
    return classes.named(actual, "--cost"), classes.named(predicted, "--cost")


def _cuts_at_colons(text: str) -> Iterator[tuple[str, str]]:
    """A class may hold a colon itself."""
    for colon in re.finditer(":", text):
        yield text[: colon.start()].strip(), text[colon.end() :].strip()
