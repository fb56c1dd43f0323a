"""The flags for a tree's parameters, and the tree that they describe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.flags import gathered
from fasttree.data.wording import counted, listed

if TYPE_CHECKING:
    from fasttree.data.reading import Table

_REGRESSION_LEAF = 5


def _count(flag: str, least: int, text: str) -> Any:
    return click.option(flag, metavar="N", type=click.IntRange(least), help=text)


def _amount(flag: str, text: str) -> Any:
    return click.option(flag, metavar="X", type=click.FloatRange(0), help=text)


def _not_zero(_context: Any, _option: Any, n_jobs: int | None) -> int | None:
    if n_jobs == 0:
        raise click.BadParameter("give a number of threads, or -1 for all cores")
    return n_jobs


task_option = click.option(
    "--task",
    metavar="TASK",
    type=click.Choice(["classification", "regression"]),
    help="classification or regression.  [default: judged from the target]",
)
tree_options = gathered(
    "settings",
    "The tree",
    click.option(
        "--prune",
        type=click.Choice(["cv", "1se", "none"]),
        help="Choose the tree's size by inner cross-validation: the best, or the smallest "
        "within one standard error of it.  [default: cv]",
    ),
    _count("--max-depth", 1, "The most splits from the root to a leaf."),
    _count("--max-leaf-nodes", 2, "The most leaves, grown best first."),
    _count("--min-samples-split", 2, "The fewest rows that are split.  [default: 2]"),
    _count(
        "--min-samples-leaf",
        1,
        f"The fewest rows in a leaf.  [default: 1, or {_REGRESSION_LEAF} for regression]",
    ),
    _amount("--min-impurity-decrease", "The least gain that earns a split."),
    _amount("--ccp-alpha", "Prune at this cost for each leaf, in place of --prune."),
    click.option(
        "--criterion",
        metavar="NAME",
        type=click.Choice(["entropy", "gini", "squared_error"]),
        help="entropy (the default) or gini; squared_error for regression.",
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
    click.option(
        "--jobs",
        "n_jobs",
        metavar="N",
        type=int,
        callback=_not_zero,
        help="Threads.  [default: all cores]",
    ),
)


def make_tree(table: Table, settings: dict[str, Any]) -> Any:
    """The estimator that the flags describe, with the command line's own defaults."""
    import fasttree

    settings = dict(settings)
    prune = settings.setdefault("prune", "none" if "ccp_alpha" in settings else "cv")
    if prune == "none":
        settings["prune"] = None
    elif "ccp_alpha" in settings:
        raise click.UsageError("--prune and --ccp-alpha exclude each other")
    if table.task == "regression":
        if "class_weight" in settings:
            raise ValueError("--class-weight needs classes, but the task is regression; see --task")
        return fasttree.DecisionTreeRegressor(**{"min_samples_leaf": _REGRESSION_LEAF, **settings})
    if settings.get("class_weight", "balanced") != "balanced":
        settings["class_weight"] = _class_weights(settings["class_weight"], table.y)
    return fasttree.DecisionTreeClassifier(**settings)


def size_of(model: Any) -> str:
    return f"{counted(model.get_n_leaves(), 'leaf', 'leaves')} and depth {model.get_depth()}"


def label_named(text: str, y: Any, flag: str) -> Any:
    """The class that a user typed."""
    labels = {str(label): label for label in set(y.tolist())}
    if text not in labels:
        raise ValueError(f"{flag}: {text!r} is not one of the classes, {listed(sorted(labels))}")
    return labels[text]


def _class_weights(text: str, y: Any) -> dict[Any, float]:
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        weights = {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        raise click.UsageError(
            "--class-weight is 'balanced', or a list such as yes=5,no=1"
        ) from None
    return {label_named(name, y, "--class-weight"): weight for name, weight in weights.items()}
