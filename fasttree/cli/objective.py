"""The flags that say what a good prediction is: the metrics, the positive class and the costs."""

import re
from typing import Any

import click

from fasttree.cli.flags import flag, gathered

_MIN_THRESHOLD = 1e-99  # a lower one stands for a larger cost than the models take

# A class may hold "=" or ",", so only a number before a comma or the end closes a cost.
_COST = re.compile(r"(.+?:.*?)=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)")


def _read_costs(texts: tuple[str, ...]) -> tuple[Any, ...]:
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


def _probability(threshold: float) -> float:
    if not _MIN_THRESHOLD < threshold < 1:
        raise click.BadParameter(f"give a probability between 0 and 1, not {threshold:g}")
    return threshold


objective_options = gathered(
    "objective",
    "Metrics and costs",
    flag(
        "--metric NAME",
        "Such as f1, roc_auc, log_loss or mae; repeatable. The first gives the verdict, and "
        "--prune auto tunes for it.  [default: accuracy, or rmse, mae and r2; cost with costs]",
        name="metrics",
        multiple=True,
    ),
    flag(
        "--positive CLASS",
        "The class of two that metrics, --threshold and --monotonic speak of.  [default: a "
        "saved model's own; else 1, true or yes; else the rarer]",
    ),
    flag(
        "--cost ACTUAL:PREDICTED=X",
        "What this mistake costs, where others cost 1; repeatable.",
        _read_costs,
        name="costs",
        multiple=True,
    ),
    flag(
        "--threshold P",
        "Predict the positive class above this probability: short for the matching --cost.",
        _probability,
        type=float,
    ),
)


def check_objective(flags: dict[str, Any]) -> None:
    if "costs" in flags and "threshold" in flags:
        raise click.UsageError("--cost and --threshold exclude each other")
