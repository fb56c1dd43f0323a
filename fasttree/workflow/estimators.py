"""The command's default tree, and the forest that stands beside a tree."""

from collections.abc import Iterable, Mapping
from typing import Any

from fasttree._wording import option
from fasttree.io import Table
from fasttree.models import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    ObliqueForestClassifier,
    ObliqueForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fasttree.models.base import Model
from fasttree.models.trees import DecisionTree
from fasttree.tree.criteria import CRITERIA
from fasttree.workflow.classes import Classes

TASK_OF_CRITERION = {name: each.task for name, each in CRITERIA.items()}
# These define the problem. The others limit or tune a tree, and a forest shows what that gives up.
SHARED_WITH_FOREST = (
    *("criterion", "categorical_features", "monotonic_cst", "class_weight", "costs", "positive"),
    *("random_state", "n_jobs"),
)
FORESTS: dict[str, dict[str, type[Model]]] = {  # by kind and task
    "random": {"classification": RandomForestClassifier, "regression": RandomForestRegressor},
    "extra": {"classification": ExtraTreesClassifier, "regression": ExtraTreesRegressor},
    "oblique": {"classification": ObliqueForestClassifier, "regression": ObliqueForestRegressor},
}

_REGRESSION_LEAF_ROWS = 5  # the mean of fewer is mostly noise


def default_tree(
    table: Table, positive: Any = None, costs: Any = None, **settings: Any
) -> DecisionTree:
    """A tree for the table's task, which tunes itself unless `settings` say how to prune it.

    Classes in `class_weight` and columns in `monotonic_cst`, a list of pairs, are as typed.
    """
    classes, prune = Classes(table.task, table.y), "none" if "ccp_alpha" in settings else "auto"
    if settings.setdefault("prune", prune) == "none":
        settings["prune"] = None
    if "class_weight" in settings:
        settings["class_weight"] = _class_weights(settings["class_weight"], classes)
    if "monotonic_cst" in settings:
        settings["monotonic_cst"] = _directions(table, settings["monotonic_cst"], classes)
    if table.task == "classification":
        return DecisionTreeClassifier(positive=positive, costs=costs, **settings)
    settings.setdefault("min_samples_leaf", _REGRESSION_LEAF_ROWS)
    return DecisionTreeRegressor(**settings)


def forest_beside(tree: DecisionTree, kind: str = "random", **own: Any) -> Model:
    """A forest for the same problem as the tree, with `own` settings."""
    shared = {
        name: value for name, value in tree.get_params().items() if name in SHARED_WITH_FOREST
    }
    forest = FORESTS[kind][tree.task](**shared | own)
    forest.check_parameters()
    return forest


def _directions(table: Table, given: Iterable[tuple[str, int]], classes: Classes) -> dict[str, int]:
    setting = option("monotonic_cst", flag="monotonic")
    if table.task == "classification" and (n_classes := len(classes.labels(setting))) > 2:
        raise ValueError(f"{setting} needs numbers or two classes, but there are {n_classes:,}")
    kinds = {column.name: column.kind for column in table.X.columns}
    directions: dict[str, int] = {}
    for column, direction in given:
        name = table.feature_name(column)
        if kinds[name] == "categorical":
            raise ValueError(
                f"{setting} needs an ordered column, and {name!r} holds categories; "
                f"{option('ordered')} gives them an order"
            )
        if directions.setdefault(name, direction) != direction:
            raise ValueError(f"{setting} gives both up and down for {name!r}")
    return directions


def _class_weights(given: Mapping[str, float] | str, classes: Classes) -> dict[Any, float] | str:
    classes.labels(setting := option("class_weight"))  # a regression has none
    if isinstance(given, str):
        return given
    return {classes.named(name, setting): weight for name, weight in given.items()}
