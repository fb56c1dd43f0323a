"""The flags for the parameters of a tree or a forest."""

import math
import re
from typing import Any

import click

from fasttree.cli.flags import gathered, switch
from fasttree.cli.forest_flags import check_forest
from fasttree.cli.objective import check_objective

_DIRECTIONS = {"up": 1, "down": -1}
_MONOTONIC = re.compile(r"(.+?)=(up|down)(?:,|$)")


def _count(flag: str, minimum: int, text: str) -> Any:
    return click.option(flag, metavar="N", type=click.IntRange(minimum), help=text)


def _amount(flag: str, text: str) -> Any:
    return click.option(flag, metavar="X", type=click.FloatRange(0), help=text)


def _not_zero(_context: Any, _option: Any, n_jobs: int | None) -> int | None:
    if n_jobs == 0:
        raise click.BadParameter("give a number of threads, or -1 for all cores")
    return n_jobs


def _strength(_context: Any, _option: Any, text: str | None) -> float | str | None:
    if text is None or text == "cv":
        return text
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise click.BadParameter(f"give a number that is not negative, or 'cv', not {text!r}")


def _read_directions(_context: Any, _option: Any, texts: tuple[str, ...]) -> tuple[Any, ...]:
    for text in texts:
        if not text or _MONOTONIC.sub("", text):
            raise click.BadParameter(f"give COL=up or COL=down, not {text!r}")
    pairs = (pair for text in texts for pair in _MONOTONIC.findall(text))
    return tuple((column.strip(), _DIRECTIONS[direction]) for column, direction in pairs)


def _read_weights(_context: Any, _option: Any, text: str | None) -> dict[str, float] | str | None:
    if text is None or text == "balanced":
        return text
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        return {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        raise click.UsageError(
            "--class-weight is 'balanced', or a list such as yes=5,no=1"
        ) from None


def _known_criterion(_context: Any, _option: Any, name: str | None) -> str | None:
    if name is not None:
        from fasttree.workflow.estimators import TASK_OF_CRITERION

        click.Choice(list(TASK_OF_CRITERION)).convert(name, None, None)
    return name


jobs_option = click.option(
    "--jobs",
    "n_jobs",
    metavar="N",
    type=int,
    callback=_not_zero,
    help="Threads.  [default: all cores]",
)
tree_options = gathered(
    "settings",
    "The tree",
    click.option(
        "--prune",
        type=click.Choice(["auto", "cv", "1se", "none"]),
        help="auto tunes the size, shrinkage, threshold and rare levels for the main metric. cv "
        "takes the size with the fewest errors in ten inner folds, and 1se the smallest within "
        "one standard error of it.  [default: auto]",
    ),
    _count("--max-depth", 1, "The most splits from the root to a leaf."),
    _count("--max-leaf-nodes", 2, "The most leaves, grown best first."),
    _count("--min-samples-split", 2, "The fewest rows that are split.  [default: 2]"),
    _count(
        "--min-samples-leaf", 1, "The fewest rows in a leaf.  [default: 1, or 5 for regression]"
    ),
    _amount("--min-impurity-decrease", "The minimum gain that earns a split."),
    _amount("--ccp-alpha", "Prune with this alpha, in place of --prune."),
    click.option(
        "--criterion",
        metavar="NAME",
        callback=_known_criterion,
        help="entropy (the default) or gini; for regression, squared_error or poisson.",
    ),
    click.option(
        "--shrinkage",
        metavar="X",
        callback=_strength,
        help="Draw each node's value towards its ancestors' with this strength, or 'cv'.  "
        "[default: tuned by --prune auto, otherwise 0]",
    ),
    _count(
        "--min-level-rows",
        1,
        "Levels with fewer training rows count as unseen.  "
        "[default: set by --prune auto, otherwise 1]",
    ),
    _count(
        "--lookahead",
        0,
        "Search for a better tree of the given --max-depth or --max-leaf-nodes; higher searches "
        "longer.  [default: 0]",
    ),
    click.option(
        "--monotonic",
        "monotonic_cst",
        metavar="COL=up|down",
        multiple=True,
        callback=_read_directions,
        help="The prediction, or the positive class's probability, only rises (or falls) with "
        "this column; repeatable.",
    ),
    click.option(
        "--class-weight",
        metavar="WEIGHTS",
        callback=_read_weights,
        help="'balanced', or a list such as yes=5,no=1.",
    ),
    switch("--merge-leaves", "Join sibling leaves that predict the same."),
    click.option(
        "--seed",
        "random_state",
        metavar="N",
        type=click.IntRange(0),
        default=0,
        help="Seeds every shuffle.  [default: 0]",
    ),
    jobs_option,
)


def check_settings(
    settings: dict[str, Any], forest: dict[str, Any], objective: dict[str, Any]
) -> None:
    """Refuse flags that contradict each other, before the table is read."""
    if "ccp_alpha" in settings and settings.get("prune", "none") != "none":
        raise click.UsageError("--prune and --ccp-alpha exclude each other")
    if settings.get("lookahead") and not settings.keys() & {"max_depth", "max_leaf_nodes"}:
        raise click.UsageError("--lookahead needs --max-depth or --max-leaf-nodes")
    check_forest(forest)
    check_objective(objective)
    if "class_weight" in settings and objective.keys() & {"costs", "threshold"}:
        raise click.UsageError(
            "--class-weight excludes --cost and --threshold: their effects would multiply, "
            "and the predictions would not be the cheapest"
        )


def with_task(roles: dict[str, str], settings: dict[str, Any]) -> dict[str, str]:
    """A criterion for regression settles the task: small counts would be taken for classes."""
    if "criterion" not in settings:
        return roles
    from fasttree.workflow.estimators import TASK_OF_CRITERION

    task = TASK_OF_CRITERION[settings["criterion"]]
    return {"task": task} | roles if task == "regression" else roles
