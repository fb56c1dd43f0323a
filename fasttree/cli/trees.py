"""From the flags to a tree or a forest, and from a fitted one to a few words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from fasttree._wording import counted
from fasttree.cli.forest_flags import SHARED_WITH_FOREST, own_forest_names, spell_forest_settings
from fasttree.cli.labels import Classes
from fasttree.cli.model_flags import REGRESSION_LEAF_ROWS, prune_rule

if TYPE_CHECKING:
    from fasttree.io import Table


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
    parameters["prune"] = prune_rule(settings)
    if table.task == "classification":
        return ft.DecisionTreeClassifier(**parameters)
    parameters.setdefault("min_samples_leaf", REGRESSION_LEAF_ROWS)
    return ft.DecisionTreeRegressor(**parameters)


def make_forest(
    table: Table,
    settings: dict[str, Any],
    objective: dict[str, Any],
    n_trees: int | None,
    own: dict[str, Any] | None = None,
) -> Any:
    """The forest whose trees the flags describe. `own` is --forest-with, which comes first."""
    import fasttree as ft

    parameters = _parameters(table, settings, objective)
    parameters.pop("prune", None)
    if n_trees is not None:
        parameters["n_estimators"] = n_trees
    is_classifier = table.task == "classification"
    forest = ft.RandomForestClassifier() if is_classifier else ft.RandomForestRegressor()
    forest.set_params(**parameters).check_parameters()
    try:
        forest.set_params(**own or {}).check_parameters()
    except ValueError as error:
        raise click.UsageError(f"--forest-with: {error}") from None
    return forest


def without_size_limits(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a forest that shows what the tree gives up."""
    return {name: settings[name] for name in SHARED_WITH_FOREST if name in settings}


def size_of(tree: Any) -> str:
    return f"{counted(tree.get_n_leaves(), 'leaf', 'leaves')} and depth {tree.get_depth()}"


def describe_model(model: Any) -> str:
    """Such as "a tree of 5 leaves and depth 3"."""
    if model.kind != "forest":
        return f"a tree of {size_of(model)}"
    n_leaves = sum(tree.get_n_leaves() for tree in model.estimators_)
    trees = counted(len(model.estimators_), "tree")
    return f"a forest of {trees} and {counted(n_leaves, 'leaf', 'leaves')}"


def describe_tuning(model: Any) -> str:
    """What --prune auto chose, or nothing for any other model."""
    if getattr(model, "prune", None) != "auto":
        return ""
    from fasttree.export.settings import threshold, tuning_aim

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
    if chosen.threshold is not None:
        choices.append(threshold(chosen, model.classes_.tolist()))
    weighted = "class-weighted " if chosen.class_weight and chosen.threshold is None else ""
    return f"Tuned for {weighted}{tuning_aim(chosen)} on {folds}: {', '.join(choices)}."


def describe_limits(model: Any) -> str:
    """The sentence on --monotonic, for a model that the flags made; or nothing."""
    from fasttree.export.settings import limits

    limited = limits(model.monotonic_cst or {}, getattr(model, "positive", None))
    return limited and f"By --monotonic, {limited}."


def describe_forest(forest: Any) -> str:
    """The sentence that says which forest it is, in the words of --forest-with."""
    defaults, given = type(forest)().get_params(), forest.get_params()
    own = {name: given[name] for name in own_forest_names() if given[name] != defaults[name]}
    trees = counted(own.pop("n_estimators", forest.n_estimators), "tree")
    if not own:
        return f"The forest has {trees} with no limit on their size; --forest-with sets limits."
    return f"The forest has {trees} with {spell_forest_settings(own)}."


def _parameters(
    table: Table, settings: dict[str, Any], objective: dict[str, Any]
) -> dict[str, Any]:
    """The settings, with the table's own classes and columns in place of what was typed."""
    parameters, classes = dict(settings), Classes(table.task, table.y)
    if "class_weight" in settings:
        if objective.get("costs"):
            raise click.UsageError(
                "--class-weight excludes --cost and --threshold: their effects would multiply, "
                "and the predictions would not be the cheapest"
            )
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
