"""The flags for a model's parameters, and the tree or forest that they describe."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.flags import gathered
from fasttree.cli.labels import Classes
from fasttree.data.wording import counted

if TYPE_CHECKING:
    from fasttree.data.reading import Table

_REGRESSION_LEAF_ROWS = 5
_MAX_TREES = 10_000
_DIRECTIONS = {"up": 1, "down": -1}
_MONOTONIC = re.compile(r"(.+?)=(up|down)(?:,|$)")

# A forest beside the tree shares these, but not the limits on size.
_SHARED_WITH_FOREST = ("criterion", "class_weight", "monotonic_cst", "random_state", "n_jobs")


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


task_option = click.option(
    "--task",
    metavar="TASK",
    type=click.Choice(["classification", "regression"]),
    help="classification or regression.  [default: judged from the target]",
)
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
        help="auto tunes the size, shrinkage and rare levels for the main metric. cv takes the "
        "size with the fewest errors in ten inner folds, and 1se the smallest within one standard "
        "error of it.  [default: auto]",
    ),
    _count("--max-depth", 1, "The most splits from the root to a leaf."),
    _count("--max-leaf-nodes", 2, "The most leaves, grown best first."),
    _count("--min-samples-split", 2, "The fewest rows that are split.  [default: 2]"),
    _count(
        "--min-samples-leaf",
        1,
        f"The fewest rows in a leaf.  [default: 1, or {_REGRESSION_LEAF_ROWS} for regression]",
    ),
    _amount("--min-impurity-decrease", "The minimum gain that earns a split."),
    _amount("--ccp-alpha", "Prune with this alpha, in place of --prune."),
    click.option(
        "--criterion",
        metavar="NAME",
        type=click.Choice(["entropy", "gini", "squared_error", "poisson"]),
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
        help="'balanced', or a list such as yes=5,no=1.",
    ),
    click.option(
        "--merge-leaves",
        is_flag=True,
        default=None,
        help="Join sibling leaves that predict the same.",
    ),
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
forest_options = gathered(
    "forest",
    "The forest",
    click.option(
        "--forest",
        is_flag=True,
        default=None,
        help="evaluate and compare add a random forest beside the tree; fit saves one.",
    ),
    click.option(
        "--trees",
        metavar="N",
        type=click.IntRange(1, _MAX_TREES),
        help="The trees in the forest.  [default: 100]",
    ),
)


def check_settings(settings: dict[str, Any], forest: dict[str, Any]) -> None:
    """Refuse flags that contradict each other, before the table is read."""
    if "ccp_alpha" in settings and settings.get("prune", "none") != "none":
        raise click.UsageError("--prune and --ccp-alpha exclude each other")
    if settings.get("lookahead") and not settings.keys() & {"max_depth", "max_leaf_nodes"}:
        raise click.UsageError("--lookahead needs --max-depth or --max-leaf-nodes")
    if "trees" in forest and "forest" not in forest:
        raise click.UsageError("--trees needs --forest")


def make_tree(
    table: Table, settings: dict[str, Any], objective: dict[str, Any] | None = None
) -> Any:
    """The estimator that the flags describe, with the command line's own defaults."""
    import fasttree as ft

    parameters = _parameters(table, settings, objective or {})
    prune = settings.get("prune", "none" if "ccp_alpha" in settings else "auto")
    parameters["prune"] = None if prune == "none" else prune
    if table.task == "classification":
        return ft.DecisionTreeClassifier(**parameters)
    parameters.setdefault("min_samples_leaf", _REGRESSION_LEAF_ROWS)
    return ft.DecisionTreeRegressor(**parameters)


def check_forest_settings(settings: dict[str, Any]) -> None:
    """Refuse the flags that a forest has no parameter for."""
    from fasttree import RandomForestClassifier

    for name in sorted(settings.keys() - RandomForestClassifier().get_params().keys()):
        if settings[name] != "none":
            flag = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} is for a single tree, so it excludes --forest")


def make_forest(
    table: Table, settings: dict[str, Any], objective: dict[str, Any], n_trees: int | None
) -> Any:
    """The forest whose trees the flags describe."""
    import fasttree as ft

    parameters = _parameters(table, settings, objective)
    parameters.pop("prune", None)
    if n_trees is not None:
        parameters["n_estimators"] = n_trees
    if table.task == "classification":
        return ft.RandomForestClassifier(**parameters)
    return ft.RandomForestRegressor(**parameters)


def without_size_limits(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a forest that shows what the tree gives up."""
    return {name: settings[name] for name in _SHARED_WITH_FOREST if name in settings}


def size_of(tree: Any) -> str:
    return f"{counted(tree.get_n_leaves(), 'leaf', 'leaves')} and depth {tree.get_depth()}"


def describe_model(model: Any) -> str:
    """Such as "a tree of 5 leaves and depth 3"."""
    if not hasattr(model, "n_estimators"):
        return f"a tree of {size_of(model)}"
    n_leaves = sum(tree.get_n_leaves() for tree in model.estimators_)
    trees = counted(len(model.estimators_), "tree")
    return f"a forest of {trees} and {counted(n_leaves, 'leaf', 'leaves')}"


def describe_tuning(model: Any) -> str:
    """What --prune auto chose, or nothing for any other model."""
    if getattr(model, "prune", None) != "auto":
        return ""
    chosen = model.settings_
    if not chosen.n_inner_folds:
        return "The rows were too few to tune on, so the tree is not pruned."
    choices = [counted(model.get_n_leaves(), "leaf", "leaves")]
    if model.shrinkage in (None, "cv"):
        choices.append(f"shrinkage {chosen.shrinkage:g}" if chosen.shrinkage else "no shrinkage")
    if model.lookahead:
        choices.append("the tree found by lookahead" if chosen.lookahead else "the greedy tree")
    if chosen.min_level_rows > 1 and model.columns_.levels:
        choices.append(f"levels of under {chosen.min_level_rows} rows count as unseen")
    folds = f"{chosen.n_inner_folds} inner folds" if chosen.n_inner_folds > 1 else "held-out rows"
    return f"Tuned for {chosen.prune_metric} on {folds}: {', '.join(choices)}."


def _parameters(
    table: Table, settings: dict[str, Any], objective: dict[str, Any]
) -> dict[str, Any]:
    """The settings, with the table's own classes and columns in place of what was typed."""
    parameters, classes = dict(settings), Classes(table.task, table.y)
    if "class_weight" in settings:
        parameters["class_weight"] = _class_weights(settings["class_weight"], classes)
    if "monotonic_cst" in settings:
        # The estimators constrain the second class, and the flag speaks of the positive one.
        positive = objective.get("positive")
        sign = -1 if positive is not None and positive == classes.labels("--positive")[0] else 1
        directions: dict[str, int] = {}
        for column, direction in settings["monotonic_cst"]:
            name = table.feature_name(column)
            if directions.setdefault(name, sign * direction) != sign * direction:
                raise ValueError(f"--monotonic gives both up and down for {name!r}")
        parameters["monotonic_cst"] = directions
    if objective.get("costs"):
        parameters["costs"] = objective["costs"]
    return parameters


def _class_weights(text: str, classes: Classes) -> dict[Any, float] | str:
    classes.labels("--class-weight")  # a regression has none
    if text == "balanced":
        return text
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        weights = {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        raise click.UsageError(
            "--class-weight is 'balanced', or a list such as yes=5,no=1"
        ) from None
    return {classes.named(name, "--class-weight"): weight for name, weight in weights.items()}


def label_named(text: str, y: Any, flag: str) -> Any:
    return Classes("classification", y).named(text, flag)
