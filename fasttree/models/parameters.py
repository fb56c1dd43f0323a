"""Checking a tree's arguments, and turning them into what the grower takes."""

import math
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cache, partial
from typing import Any

import numpy as np

from fasttree._types import Floats
from fasttree._wording import argument, listed, option
from fasttree.metrics.registry import BY_TASK
from fasttree.schema.capacity import MAX_ROWS
from fasttree.schema.columns import Columns
from fasttree.schema.costs import check_costs
from fasttree.schema.features import is_auto
from fasttree.schema.target import Task
from fasttree.tree.criteria import BY_ANY_NAME
from fasttree.tree.limits import Limits
from fasttree.tree.linear import MAX_TERMS

# The command checks its other flags itself, so these are the ones that its users can get wrong.
_FLAGS = (
    "criterion",
    "min_impurity_decrease",
    "ccp_alpha",
    "class_weight",
    "split_columns",
    "leaf_columns",
)


def require_of(model: Any, name: str, is_valid: object, wanted: str) -> None:
    if not is_valid:
        subject = argument(name) if name in _FLAGS else name
        raise ValueError(f"{subject} must be {wanted}, not {getattr(model, name)!r}")


def check(model: Any) -> None:
    """Raises ValueError for the first argument that is out of range."""
    require = partial(require_of, model)
    criteria, any_criterion = _criteria_for(model.task)
    require("criterion", _is_one_of(model.criterion, criteria), any_criterion)
    depth, leaves = model.max_depth, model.max_leaf_nodes
    require("max_depth", depth is None or _is_whole(depth, 1), "None or a whole number from 1")
    require(
        "max_leaf_nodes", leaves is None or _is_whole(leaves, 2), "None or a whole number from 2"
    )
    split, leaf = model.min_samples_split, model.min_samples_leaf
    require(
        "min_samples_split",
        _is_whole(split, 2) or (_is_float(split) and 0 < split <= 1),
        "a whole number from 2, or a share of the rows in (0, 1]",
    )
    require(
        "min_samples_leaf",
        _is_whole(leaf, 1) or (_is_float(leaf) and 0 < leaf < 1),
        "a whole number from 1, or a share of the rows in (0, 1)",
    )
    share = model.min_weight_fraction_leaf
    require("min_weight_fraction_leaf", _is_amount(share) and share <= 0.5, "from 0 to 0.5")
    require("min_impurity_decrease", _is_amount(model.min_impurity_decrease), "a number from 0")
    require("ccp_alpha", _is_amount(model.ccp_alpha), "a number from 0")
    prune, jobs, seed = model.prune, model.n_jobs, model.random_state
    require(
        "prune",
        prune is None or _is_one_of(prune, ("auto", "cv", "1se")),
        "None, 'auto', 'cv' or '1se'",
    )
    if prune and model.ccp_alpha:
        raise ValueError("prune and ccp_alpha exclude each other: each chooses the tree's size")
    require("merge_leaves", isinstance(model.merge_leaves, bool | np.bool_), "True or False")
    require(
        "n_jobs",
        jobs is None or (_is_whole(jobs, -math.inf) and jobs != 0),
        "None or a whole number other than 0",
    )
    require(
        "random_state",
        _is_whole(seed, 0)
        or seed is None
        or isinstance(seed, np.random.RandomState | np.random.Generator),
        "a whole number from 0, None or a NumPy random generator",
    )
    wanted = model.categorical_features
    require(
        "categorical_features",
        is_auto(wanted) or _is_list_of(wanted, (str, int)),
        "'auto', or a list of names, indexes or booleans",
    )
    weights = getattr(model, "class_weight", None)
    if isinstance(weights, Mapping):
        are_labels = _is_list_of(weights, (str, int, float)) and all(
            math.isfinite(key) for key in weights if _is_float(key)
        )
        require("class_weight", are_labels, "keyed by text, booleans or whole numbers")
        require("class_weight", all(map(_is_amount, weights.values())), "finite and not negative")
    elif weights is not None:
        is_balanced = isinstance(weights, str) and weights == "balanced"
        require("class_weight", is_balanced, "None, 'balanced' or a dict of each class's weight")
    if getattr(model, "costs", None) is not None:
        check_costs(model.costs)
    positive = plain(getattr(model, "positive", None))
    require("positive", isinstance(positive, str | int | float | None), "None or a class")

    metrics = BY_TASK[model.task]
    metric, shrinkage, level_rows = model.prune_metric, model.shrinkage, model.min_level_rows
    require(
        "prune_metric",
        metric is None or _is_one_of(metric, metrics),
        f"None or one of {', '.join(metrics)}",
    )
    require(
        "shrinkage",
        shrinkage is None or _is_amount(shrinkage) or _is_one_of(shrinkage, ("cv",)),
        "None, 'cv' or a number from 0",
    )
    require(
        "min_level_rows",
        level_rows is None or _is_whole(level_rows, 1),
        "None or a whole number from 1",
    )
    drawn = model.max_features
    require(
        "max_features",
        drawn is None
        or _is_whole(drawn, 1)
        or (_is_float(drawn) and 0 < drawn <= 1)
        or _is_one_of(drawn, ("sqrt", "log2")),
        "None, 'sqrt', 'log2', a whole number from 1, or a share of the columns in (0, 1]",
    )
    require("splitter", _is_one_of(model.splitter, ("best", "random")), "'best' or 'random'")
    require("lookahead", _is_whole(model.lookahead, 0), "a whole number from 0")
    if model.lookahead and depth is None and leaves is None:
        raise ValueError(
            "lookahead searches for a better tree of a given size: set max_depth or max_leaf_nodes"
        )
    if model.lookahead and (drawn is not None or model.splitter == "random"):
        raise ValueError("lookahead excludes max_features and splitter='random'")
    if model.lookahead and not BY_ANY_NAME[model.criterion].is_of_sums:
        criterion = option("criterion", model.criterion)
        raise ValueError(f"{argument('lookahead')} does not support {criterion}")
    if (constraints := model.monotonic_cst) is not None:
        is_dict = isinstance(constraints, Mapping)
        directions = constraints.values() if is_dict else constraints
        require(
            "monotonic_cst",
            _is_list_of(directions, (int, float))
            and not isinstance(directions, Set)
            and all(direction in (-1, 0, 1) for direction in directions)
            and (not is_dict or _is_list_of(constraints, (str, int))),
            "None or an array-like of -1, 0 or 1, or a dict of those by column name",
        )
    _check_sums(model)


def _check_sums(model: Any) -> None:
    for name, least in ("split_columns", 1), ("leaf_columns", 0):
        size = getattr(model, name, least)
        is_valid = _is_whole(size, least) and size <= MAX_TERMS
        require_of(model, name, is_valid, f"a whole number from {least} to {MAX_TERMS}")
        if size == least:
            continue
        has_formulas, criterion = name == "leaf_columns", BY_ANY_NAME[model.criterion]
        excluded = {
            argument("monotonic_cst", flag="monotonic"): model.monotonic_cst is not None,
            argument("lookahead"): model.lookahead,
            option("splitter", "random"): model.splitter == "random",
            option("criterion", model.criterion): not (
                criterion.is_variance if has_formulas else criterion.is_of_sums
            ),
            argument("shrinkage"): has_formulas and model.shrinkage,
            argument("merge_leaves"): has_formulas and model.merge_leaves,
        }
        for setting, is_given in excluded.items():
            if is_given:
                raise ValueError(f"{argument(name)} does not combine with {setting}; drop one")


@cache
def _criteria_for(task: Task) -> tuple[list[str], str]:
    """Their names, and those in words. Working them out is a twentieth of a small fit."""
    names = [name for name, each in BY_ANY_NAME.items() if each.task == task]
    return names, " or ".join(map(repr, names))


def max_features_of(model: Any, n_columns: int) -> int | None:
    """How many columns each node draws; None for all of them."""
    drawn = model.max_features
    if isinstance(drawn, str):
        drawn = int(math.sqrt(n_columns) if drawn == "sqrt" else math.log2(n_columns))
    elif _is_float(drawn):
        drawn = int(drawn * n_columns)
    return None if drawn is None or max(drawn, 1) >= n_columns else max(int(drawn), 1)


def monotonic_cst_of(model: Any, columns: Columns, n_classes: int) -> tuple[int, ...] | None:
    """Each column's constraint; None if there is none."""
    given = model.monotonic_cst
    if given is None:
        return None
    setting = argument("monotonic_cst", flag="monotonic")
    if n_classes > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification: "
            f"{setting} needs a number or two classes to predict, and y has {n_classes:,}"
        )
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in columns.names]:
            raise ValueError(f"{setting} has {listed(unknown)}, but X has {listed(columns.names)}")
        given = [given.get(name, 0) for name in columns.names]
    elif hasattr(given, "keys"):  # a pandas Series counts by position, as in scikit-learn
        labels = list(given.keys())
        if labels != list(columns.names) and all(label in columns.names for label in labels):
            raise ValueError(
                f"monotonic_cst is labelled {listed(labels)}, but counts by position, and X has "
                f"{listed(columns.names)}; pass its to_dict() to match by name"
            )
    directions = tuple(int(direction) for direction in given)
    if len(directions) != len(columns):
        raise ValueError(
            f"monotonic_cst has shape {len(directions)} but the input data X has {len(columns)} "
            "features; give 1, 0 or -1 for each column, or a dict by column name"
        )
    for column, direction in zip(columns, directions, strict=True):
        if direction and column.kind == "categorical":
            raise ValueError(
                f"{setting} constrains {column.name!r}, whose categories have no order; make "
                "it an ordered category, and leave it out of categorical_features"
            )
    return directions if any(directions) else None


def limits_of(model: Any, n_rows: int) -> Limits:
    """A size given as a share counts among `n_rows`. No limit needs more than 32 bits."""

    def rows(size: Any) -> int:
        return math.ceil(float(size) * n_rows) if _is_float(size) else min(int(size), MAX_ROWS)

    depth, leaves = model.max_depth, model.max_leaf_nodes
    return Limits(
        depth and min(int(depth), MAX_ROWS),
        max(2, rows(model.min_samples_split)),
        rows(model.min_samples_leaf),
        float(model.min_impurity_decrease),
        leaves and min(int(leaves), MAX_ROWS),
        float(model.min_weight_fraction_leaf),
    )


def seed_of(random_state: Any) -> int:
    if _is_whole(random_state, 0):
        return int(random_state)
    # None follows `np.random.seed`, as in scikit-learn.
    return int.from_bytes((random_state or np.random).bytes(8))


def weigh_classes(class_weight: Any, labels: list[Any], totals: Floats) -> Floats:
    """Each class's factor on its rows' weights, which add up to `totals`."""
    if isinstance(class_weight, str):
        is_present = totals > 0
        share = totals.sum() / np.count_nonzero(is_present)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=is_present)
    # A class may be absent from a fold; but beside a class with no weight, the key is a typo.
    if (unknown := class_weight.keys() - labels) and labels - class_weight.keys():
        raise ValueError(
            f"{argument('class_weight')} has {min(map(repr, unknown))}, which is not one of the "
            f"classes, {listed(labels)}"
        )
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    if isinstance(value, np.floating):
        return float(value)  # `item` leaves a long double as it is
    return value.item() if isinstance(value, np.generic) else value


def _is_whole(value: Any, minimum: float) -> bool:
    return (type(value) is int or isinstance(value, np.integer)) and bool(value >= minimum)


def _is_one_of(value: Any, names: Collection[str]) -> bool:
    return isinstance(value, str) and value in names


def _is_list_of(values: Any, kinds: tuple[type, ...]) -> bool:
    """An iterator is none: the next fit would find it empty."""
    is_list = np.iterable(values) and not isinstance(values, str | bytes | Iterator)
    return is_list and all(isinstance(plain(value), kinds) for value in values)


def _is_float(value: Any) -> bool:
    return isinstance(value, (float, np.floating))


def _is_amount(value: Any) -> bool:
    return (_is_float(value) or _is_whole(value, 0)) and 0 <= plain(value) < 2.0**1023
