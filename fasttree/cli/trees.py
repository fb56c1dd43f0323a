"""From the flags to a tree or a forest, and from a fitted one to a few words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.labels import Classes
from fasttree.cli.model_flags import REGRESSION_LEAF_ROWS
from fasttree.data.wording import counted

if TYPE_CHECKING:
    from fasttree.data.reading import Table


# A forest beside the tree shares these, but not the limits on size.
_SHARED_WITH_FOREST = ("criterion", "class_weight", "monotonic_cst", "random_state", "n_jobs")


task_option = click.option(
    "--task",
    metavar="TASK",
    type=click.Choice(["classification", "regression"]),
    help="classification or regression.  [default: judged from the target]",
)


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
    parameters.setdefault("min_samples_leaf", REGRESSION_LEAF_ROWS)
    return ft.DecisionTreeRegressor(**parameters)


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
        if "positive" not in ft.RandomForestClassifier().get_params():
            is_first = (
                parameters.pop("positive", None) == Classes(table.task, table.y).labels("")[0]
            )
            if is_first and "monotonic_cst" in parameters:
                parameters["monotonic_cst"] = {
                    k: -v for k, v in parameters["monotonic_cst"].items()
                }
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
        from fasttree.export.spelling import rounded

        strength = chosen.shrinkage
        choices.append(f"shrinkage {rounded(strength)}" if strength else "no shrinkage")
    if model.lookahead:
        choices.append("the tree found by lookahead" if chosen.lookahead else "the greedy tree")
    if chosen.min_level_rows > 1 and model.columns_.levels:
        choices.append(f"levels of under {chosen.min_level_rows} rows count as unseen")
    folds = f"{chosen.n_inner_folds} inner folds" if chosen.n_inner_folds > 1 else "held-out rows"
    metric = f"{'class-weighted ' if chosen.class_weight else ''}{chosen.prune_metric}"
    return f"Tuned for {metric} on {folds}: {', '.join(choices)}."


def _parameters(
    table: Table, settings: dict[str, Any], objective: dict[str, Any]
) -> dict[str, Any]:
    """The settings, with the table's own classes and columns in place of what was typed."""
    parameters, classes = dict(settings), Classes(table.task, table.y)
    if "class_weight" in settings:
        parameters["class_weight"] = _class_weights(settings["class_weight"], classes)
    if "monotonic_cst" in settings:
        parameters["monotonic_cst"] = _directions(table, settings["monotonic_cst"], classes)
    if table.task == "classification" and objective.get("positive") is not None:
        parameters["positive"] = objective["positive"]
    if objective.get("costs"):
        parameters["costs"] = objective["costs"]
    return parameters


def _directions(table: Table, given: Any, classes: Classes) -> dict[str, int]:
    labels = classes.labels("--monotonic") if table.task == "classification" else []
    if len(labels) > 2:
        raise ValueError(f"--monotonic needs numbers or two classes, but there are {len(labels):,}")
    kinds = {column.name: column.kind for column in table.X.columns}
    directions: dict[str, int] = {}
    for column, direction in given:
        name = table.feature_name(column)
        if kinds[name] == "categorical":
            raise ValueError(f"--monotonic needs an ordered column, and {name!r} holds categories")
        if directions.setdefault(name, direction) != direction:
            raise ValueError(f"--monotonic gives both up and down for {name!r}")
    return directions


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
    """The class among `y` that a user typed."""
    return Classes("classification", y).named(text, flag)
