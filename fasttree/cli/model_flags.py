"""The flags for the parameters of a tree or a forest."""

import math
import re
from contextlib import suppress
from typing import Any

import click

from fasttree._wording import option
from fasttree.cli.flags import count, flag, gathered, usage_errors
from fasttree.cli.forest_flags import check_forest
from fasttree.cli.objective import check_objective

_DIRECTIONS = {"up": 1, "down": -1}
_MONOTONIC = re.compile(r"(.+?)=(up|down)(?:,|$)")
_WITHOUT_SUMS = {"split_columns": 1, "leaf_columns": 0}


def _not_zero(n_jobs: int) -> int:
    if n_jobs == 0:
        raise click.BadParameter("give a number of threads, or -1 for all cores")
    return n_jobs


def _strength(text: str) -> float | str:
    if text == "cv":
        return text
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise click.BadParameter(f"give a number that is not negative, or 'cv', not {text!r}")


def _read_directions(texts: tuple[str, ...]) -> tuple[Any, ...]:
    for text in texts:
        if not text or _MONOTONIC.sub("", text):
            raise click.BadParameter(f"give COL=up or COL=down, not {text!r}")
    pairs = (pair for text in texts for pair in _MONOTONIC.findall(text))
    return tuple((column.strip(), _DIRECTIONS[direction]) for column, direction in pairs)


def _read_weights(text: str) -> dict[str, float] | str:
    if text == "balanced":
        return text
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        return {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        raise click.UsageError(
            "--class-weight is 'balanced', or a list such as yes=5,no=1"
        ) from None


def _known_criterion(name: str) -> str:
    from fasttree.workflow.estimators import TASK_OF_CRITERION

    return click.Choice(list(TASK_OF_CRITERION)).convert(name, None, None)


jobs_option = flag("--jobs N", "Threads.  [default: all cores]", _not_zero, name="n_jobs", type=int)
tree_options = gathered(
    "settings",
    "The tree",
    flag(
        "--prune",
        "auto tunes the size, shrinkage, threshold and rare levels for the main metric. cv "
        "takes the size with the fewest errors in ten inner folds, and 1se the smallest within "
        "one standard error of it.  [default: auto]",
        type=click.Choice(["auto", "cv", "1se", "none"]),
    ),
    count("--max-depth N", 1, "The most splits from the root to a leaf."),
    count("--max-leaf-nodes N", 2, "The most leaves, grown best first."),
    count("--min-samples-split N", 2, "The fewest rows that are split.  [default: 2]"),
    count(
        "--min-samples-leaf N", 1, "The fewest rows in a leaf.  [default: 1, or 5 for regression]"
    ),
    flag(
        "--min-impurity-decrease X",
        "The minimum gain that earns a split.",
        type=click.FloatRange(0),
    ),
    flag("--ccp-alpha X", "Prune with this alpha, in place of --prune.", type=click.FloatRange(0)),
    flag(
        "--criterion NAME",
        "entropy (the default) or gini; for regression, squared_error, absolute_error or poisson.",
        _known_criterion,
    ),
    flag(
        "--shrinkage X",
        "Draw each node's value towards its ancestors' with this strength, or 'cv'.  "
        "[default: tuned by --prune auto, otherwise 0]",
        _strength,
    ),
    count(
        "--min-level-rows N",
        1,
        "Levels with fewer training rows count as unseen.  "
        "[default: set by --prune auto, otherwise 1]",
    ),
    count(
        "--lookahead N",
        0,
        "Search for a better tree of the given --max-depth or --max-leaf-nodes; higher searches "
        "longer.  [default: 0]",
    ),
    count(
        "--split-columns N",
        1,
        "A split may test a weighted sum of up to so many columns.  [default: 1]",
    ),
    count(
        "--leaf-columns N",
        0,
        "In regression, a leaf may be a linear formula of up to so many columns.  [default: 0]",
    ),
    flag(
        "--monotonic COL=up|down",
        "The prediction, or the positive class's probability, only rises (or falls) with "
        "this column; repeatable.",
        _read_directions,
        name="monotonic_cst",
        multiple=True,
    ),
    flag("--class-weight WEIGHTS", "'balanced', or a list such as yes=5,no=1.", _read_weights),
    flag("--merge-leaves", "Join sibling leaves that predict the same."),
    count("--seed N", 0, "Seeds every shuffle.  [default: 0]", name="random_state", default=0),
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
    _check_sums(settings)
    check_forest(forest)
    check_objective(objective)
    if "class_weight" in settings and objective.keys() & {"costs", "threshold"}:
        raise click.UsageError(
            "--class-weight excludes --cost and --threshold: their effects would multiply, "
            "and the predictions would not be the cheapest"
        )


def _check_sums(settings: dict[str, Any]) -> None:
    """What they exclude does not depend on the table, so a tree can be asked already."""
    if all(settings.get(name, default) == default for name, default in _WITHOUT_SUMS.items()):
        return

    from fasttree.models import DecisionTreeClassifier, DecisionTreeRegressor
    from fasttree.workflow.estimators import TASK_OF_CRITERION

    task = TASK_OF_CRITERION[settings.get("criterion", "squared_error")]
    given = {name: settings[name] for name in settings.keys() - {"prune", "class_weight"}}
    if "monotonic_cst" in given:
        given["monotonic_cst"] = dict(given["monotonic_cst"])
    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    with usage_errors():
        cause = f"{option('criterion', settings.get('criterion'))} is for classes"
        kind(**for_task(given, task, cause)).check_parameters()


def for_task(settings: dict[str, Any], task: str, cause: str) -> dict[str, Any]:
    """The settings that a tree of this task takes. `cause` says why it would have classes."""
    if task == "regression":
        return settings
    if settings.get("leaf_columns"):
        raise ValueError(f"--leaf-columns needs numbers to predict, but {cause}")
    return {name: value for name, value in settings.items() if name != "leaf_columns"}


def in_memory_settings(*trees: dict[str, Any]) -> dict[str, bool]:
    """The flags that do not work on partitions, and whether any of these trees uses each."""
    return {
        option(name): any(settings.get(name, default) != default for settings in trees)
        for name, default in ({"lookahead": 0} | _WITHOUT_SUMS).items()
    }
