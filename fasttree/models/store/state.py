"""What a fitted model has learned, as plain versioned data. Model files and pickles both hold it.

Nothing that comes back is trusted: each field is checked, and a fault is a ValueError.
"""

from collections.abc import Sequence
from itertools import pairwise
from types import NoneType
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from fasttree.models.fitted_members import FittedMembers, own_class_weights
from fasttree.models.settings import FittedSettings
from fasttree.models.store import trees as saved_trees
from fasttree.models.store.fields import State, field, read_array
from fasttree.models.store.migrations import FORMAT_VERSION, check_version, migrated
from fasttree.models.tuning import PruningCurve
from fasttree.schema.columns import (
    Column,
    Columns,
    FileStyle,
    Kind,
    Level,
    SourceType,
    Unit,
    level_order,
)
from fasttree.schema.vectors import READABLE
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.ensemble import Ensemble, pack
from fasttree.tree.from_leaves import follows_from_leaves

_LEARNED = (
    *("columns_", "_named", "classes_", "target_name_", "settings_"),
    *("tree_", "pruning_curve_", "_members", "oob_score_"),
    "_draws",  # not saved at all: it grows with the training rows
)
# What a saved column may hold beside its name, kind and levels, and the types that each may have.
_COLUMN_FACTS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("is_boolean", "is_padded", "is_percent"), (bool,)),
    **dict.fromkeys(("unit", "source_type"), (str,)),
    "text_format": (str, NoneType),
    "missing_text": (list,),
    "is_complete": (bool, NoneType),
    "largest": (float, int, NoneType),
    "file_scale": (float, int),
}
_ALWAYS_SAVED = ("name", "kind", "is_boolean", "source_type")
_CURVE_ARRAYS = {
    "alphas": np.float64,
    "n_leaves": np.intp,
    "errors": np.float64,
    "standard_errors": np.float64,
}
_CLASS_TYPES = {"str", "object", *(dtype.name for dtype in READABLE)}


def pickled(model: Any) -> State:
    """A pickle holds what a model file does, beside the other attributes as they are."""
    learned = learned_state(model) if model.__sklearn_is_fitted__() else {}
    return {
        "format_version": FORMAT_VERSION,
        "attributes": {name: value for name, value in vars(model).items() if name not in _LEARNED},
        **learned,
    }


def unpickle(model: Any, state: State) -> None:
    check_version(state)
    vars(model).update(field(state, "attributes", dict))
    if "columns" in state:
        groups = state.get("trees")  # `restore` empties the list, which is the caller's
        restore(model, state | {"trees": groups[:]} if isinstance(groups, list) else state)


def learned_state(model: Any) -> State:
    classes = getattr(model, "classes_", None)
    state = {
        "target_name": None if model.target_name_ is None else str(model.target_name_),
        "named": model._named,
        "columns": [_spell_column(column) for column in model.columns_],
        "file_style": _spell_file_style(model.columns_.file_style),
        "classes": None if classes is None else _spell_classes(classes),
        "settings": dict(vars(model.settings_)),
    }
    if model.kind == "forest":
        ensemble = model._members.ensemble
        trees = map(ensemble.as_packed, range(len(ensemble)))
        return state | {
            "forest": _spell_forest(model),
            "trees": saved_trees.packed_state(trees, leaves_only=bool(ensemble.criterion)),
        }
    if saved_trees.suits_plain_layout(model.tree_):
        state["tree"] = saved_trees.plain_state(model.tree_)
    else:
        state["trees"] = saved_trees.packed_state(model.trees_, leaves_only=False)
    return state | {"pruning_curve": model.pruning_curve_ and dict(vars(model.pruning_curve_))}


def restore(model: Any, state: State) -> None:
    """Gives the model what `learned_state` took, with the fields checked against each other.

    It empties the list `state["trees"]`.
    """
    state = migrated(state, getattr(model, "class_weight", None))
    columns = Columns(map(_read_column, state["columns"]))
    if not columns or len(set(columns.names)) < len(columns):
        raise ValueError("there are no columns, or two of one name")
    columns.file_style = _read_file_style(field(state, "file_style", dict))
    is_classifier = model.task == "classification"
    classes = field(state, "classes", dict if is_classifier else NoneType)
    learned: dict[str, Any] = {"classes_": _read_classes(classes)} if is_classifier else {}
    n_classes = len(learned.get("classes_", ()))
    learned |= {
        "columns_": columns,
        "_named": field(state, "named", bool),
        "target_name_": field(state, "target_name", str, NoneType),
        "settings_": FittedSettings.read(state["settings"], len(columns), n_classes),
    }
    if model.kind == "forest":
        _restore_forest(model, state, learned)
        return
    if "trees" in state:
        trees = list(
            saved_trees.read_packed(field(state, "trees", list), False, columns, n_classes)
        )
    else:
        trees = [saved_trees.read_plain(field(state, "tree", dict), columns, n_classes)]
    if len(trees) > 1:
        raise ValueError(f"it has {len(trees):,} trees, but is not a forest")
    curve = field(state, "pruning_curve", dict, NoneType)
    curve = None if curve is None else _read_curve(curve)
    vars(model).update(learned, tree_=trees[0], pruning_curve_=curve)


def _spell_forest(model: Any) -> State:
    members: FittedMembers = model._members
    weights, criterion = members.class_weights, members.ensemble.criterion
    return {
        "criterion": criterion and criterion.name,
        "seeds": members.seeds,
        "class_weights": None if weights is None else [own or None for own in weights.tolist()],
        "oob_score": np.array([model.oob_score_] if hasattr(model, "oob_score_") else [], float),
    }


def _restore_forest(model: Any, state: State, learned: dict[str, Any]) -> None:
    forest, columns, shared = (
        field(state, "forest", dict),
        learned["columns_"],
        learned["settings_"],
    )
    n_classes, name = len(learned.get("classes_", ())), field(forest, "criterion", str, NoneType)
    criterion = CRITERIA.get(name)
    is_known = criterion and criterion.task == model.task and follows_from_leaves(criterion)
    if name is not None and not is_known:
        raise ValueError(f"the forest cannot have the criterion {name!r:.40}")
    groups = field(state, "trees", list)
    trees = saved_trees.read_packed(groups, bool(criterion), columns, n_classes)
    packed = [pack(tree, keeps_inner=not criterion) for tree in trees]
    seeds = read_array(forest, "seeds", np.uint32, len(packed))
    if (weights := field(forest, "class_weights", list, NoneType)) is not None:
        if len(weights) != len(packed):
            raise ValueError("class_weights does not have one item for each tree")
        read = [FittedSettings.read({"class_weight": own}, 1, n_classes) for own in weights]
        weights = own_class_weights([own.class_weight for own in read], shared)
    scores = read_array(forest, "oob_score", np.float64).tolist()
    ensemble = Ensemble(packed, criterion, dict(columns.levels) or None)
    vars(model).update(learned, _members=FittedMembers(ensemble, seeds, weights))
    if scores:
        model.oob_score_ = scores[0]


def _read_curve(state: State) -> PruningCurve:
    n_sizes, chosen = len(read_array(state, "alphas", np.float64)), field(state, "chosen", int)
    if not 0 <= chosen < n_sizes:
        raise ValueError("the pruning curve's chosen size is not on it")
    arrays = {name: read_array(state, name, kind, n_sizes) for name, kind in _CURVE_ARRAYS.items()}
    return PruningCurve(**arrays, chosen=chosen)


def _spell_column(column: Column) -> State:
    """Most facts are left out at their defaults, which saves much on a wide table."""
    given = vars(column)
    facts = {name: given[name] for name in _COLUMN_FACTS if given[name] != getattr(Column, name)}
    facts |= {"missing_text": list(column.missing_text)} if column.missing_text else {}
    always = {name: given[name] for name in _ALWAYS_SAVED}
    return always | facts | {"levels": _spell_levels(column.levels)}


def _read_column(state: State) -> Column:
    name, kind = field(state, "name", str, int), field(state, "kind", str)
    levels = _read_levels(field(state, "levels", list), f"the levels of column {name!r}")
    if kind not in get_args(Kind) or (levels and kind != "categorical"):
        raise ValueError(f"column {name!r} cannot be of the kind {kind!r}")
    if field(state, "is_boolean", bool) and kind != "numeric":
        raise ValueError(f"column {name!r} cannot be both boolean and of the kind {kind!r}")
    facts = {key: field(state, key, *types) for key, types in _COLUMN_FACTS.items() if key in state}
    markers = tuple(facts.pop("missing_text", ()))
    column = Column(name, kind, tuple(levels), missing_text=markers, **facts)
    if column.source_type not in get_args(SourceType) or column.unit not in get_args(Unit):
        raise ValueError(f"the source type or unit of column {name!r} is unknown")
    if not all(type(marker) is str for marker in markers):
        raise ValueError("missing_text holds an item of a wrong type")
    if not (0 <= (column.largest or 0) < np.inf and 0 < column.file_scale <= 1e9):
        raise ValueError(f"the largest value or the scale of column {name!r} is impossible")
    return column


def _spell_file_style(style: FileStyle) -> State:
    return vars(style) | {"missing": None if style.missing is None else list(style.missing)}


def _read_file_style(state: State) -> FileStyle:
    marks = field(state, "missing", list, NoneType)
    texts = {
        name: field(state, name, str, NoneType)
        for name in ("decimal", "date_format", "sep", "target")
    }
    if not all(type(mark) is str for mark in marks or ()):
        raise ValueError("missing holds an item of a wrong type")
    if texts["decimal"] not in (None, ".", ","):
        raise ValueError("decimal is neither a point nor a comma")
    return FileStyle(None if marks is None else tuple(marks), **texts)


def _spell_levels(levels: Sequence[Level]) -> list[Any]:
    """An infinite level is wrapped, since "inf" alone would be text."""
    return [{"number": str(level)} if level in (np.inf, -np.inf) else level for level in levels]


def _read_levels(items: list[Any], what: str) -> list[Level]:
    infinite = ({"number": "inf"}, {"number": "-inf"})
    levels = [float(item["number"]) if item in infinite else item for item in items]
    if not all(type(level) in (str, int, float, bool) and level == level for level in levels):
        raise ValueError(f"{what} hold an item of a wrong type")
    if not all(low < high for low, high in pairwise(map(level_order, levels))):
        raise ValueError(f"{what} are repeated or out of order")
    return levels


def _spell_classes(classes: NDArray[Any]) -> State:
    kind = "str" if classes.dtype.kind == "U" else classes.dtype.name
    return {"type": kind, "labels": classes.tolist()}


def _read_classes(state: State) -> NDArray[Any]:
    kind, labels = field(state, "type", str), field(state, "labels", list)
    if kind not in _CLASS_TYPES or not _read_levels(labels, "the classes"):
        raise ValueError("there are no classes, or their type is unknown")
    is_text = kind in ("str", "object")
    classes = np.array(labels, kind) if is_text else read_array(state, "labels", kind)
    if classes.tolist() != labels or any(isinstance(label, str) != is_text for label in labels):
        raise ValueError(f"the classes are not of the type {kind}")
    return classes
