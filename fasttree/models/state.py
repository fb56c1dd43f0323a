"""What a fitted model has learned, as plain versioned data. Model files and pickles both hold it.

Nothing that comes back is trusted: each field is checked, and a fault is a ValueError.
"""

from collections.abc import Sequence
from itertools import pairwise
from types import NoneType, SimpleNamespace
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttree.data.schema import Column, Columns, FileStyle, Kind, Level, level_order
from fasttree.data.vectors import READABLE
from fasttree.models.soundness import check_tree
from fasttree.models.tuning import PruningCurve
from fasttree.tree.flat import Tree

FORMAT_VERSION = 1
LEARNED = ("tree_", "columns_", "_named", "classes_", "target_name_", "pruning_curve_")

State = dict[str, Any]

_NODE_ARRAYS = {
    "children_left": np.intp,
    "children_right": np.intp,
    "feature": np.intp,
    "threshold": np.float64,
    "value_below": np.float64,
    "value_above": np.float64,
    "missing_go_to_left": np.bool_,
    "saw_missing": np.bool_,
    "is_categorical": np.bool_,
    "impurity": np.float64,
    "n_node_samples": np.intp,
    "weighted_n_node_samples": np.float64,
}
_OTHER_ARRAYS = ("value", "level_offsets", "level_codes", "level_goes_left")
_CURVE_ARRAYS = {
    "alphas": np.float64,
    "n_leaves": np.intp,
    "errors": np.float64,
    "standard_errors": np.float64,
}
_CLASS_TYPES = {"str", "object", *(dtype.name for dtype in READABLE)}
_ITEM_TYPES: dict[str, set[type]] = {"b": {bool}, "i": {int}, "u": {int}, "f": {int, float}}
_SPELLED_FLOATS = ("inf", "-inf", "nan")  # JSON has no numbers for these


def check_version(state: State) -> None:
    version = field(state, "format_version", int)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"a newer fasttree saved it, in format version {version}, and this one reads up to "
            f"version {FORMAT_VERSION}; upgrade fasttree"
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")


def learned_state(model: Any) -> State:
    tree, curve, classes = model.tree_, model.pruning_curve_, getattr(model, "classes_", None)
    return {
        "target_name": None if model.target_name_ is None else str(model.target_name_),
        "named": model._named,
        "columns": [
            vars(column) | {"levels": _spell_levels(column.levels)} for column in model.columns_
        ],
        "file_style": _spell_file_style(model.columns_.file_style),
        "classes": None if classes is None else _spell_classes(classes),
        "tree": {name: getattr(tree, name).ravel() for name in (*_NODE_ARRAYS, *_OTHER_ARRAYS)},
        "pruning_curve": curve and dict(vars(curve)),
    }


def learned_attributes(state: State, is_classifier: bool) -> dict[str, Any]:
    """The attributes in `LEARNED`, checked against each other."""
    columns = _read_columns(field(state, "columns", list))
    columns.file_style = _read_file_style(field(state, "file_style", dict))
    classes = field(state, "classes", dict if is_classifier else NoneType)
    learned: dict[str, Any] = {"classes_": _read_classes(classes)} if is_classifier else {}
    curve = field(state, "pruning_curve", dict, NoneType)
    return learned | {
        "tree_": _read_tree(field(state, "tree", dict), columns, len(learned.get("classes_", ()))),
        "columns_": columns,
        "_named": field(state, "named", bool),
        "target_name_": field(state, "target_name", str, NoneType),
        "pruning_curve_": None if curve is None else _read_curve(curve),
    }


def field(state: Any, name: str, *types: type) -> Any:
    if not isinstance(state, dict) or name not in state:
        raise ValueError(f"{name} is missing")
    if type(state[name]) not in types:
        raise ValueError(f"{name} has a wrong type")
    return state[name]


def spell_array(array: NDArray[Any]) -> list[Any]:
    """A list that strict JSON can hold."""
    items = array.tolist()
    for index in np.flatnonzero(~np.isfinite(array)):
        items[index] = str(items[index])
    return items


def _read_array(
    state: State, name: str, dtype: DTypeLike, length: int | None = None
) -> NDArray[Any]:
    items, dtype = field(state, name, list, np.ndarray, np.memmap), np.dtype(dtype)
    if isinstance(items, list):
        types = set(map(type, items))
        if dtype.kind == "f" and str in types:
            items = [float(item) if item in _SPELLED_FLOATS else item for item in items]
            types = set(map(type, items))
        if not types <= _ITEM_TYPES[dtype.kind]:
            raise ValueError(f"{name} holds an item of a wrong type")
    elif items.ndim != 1 or items.dtype.kind != dtype.kind:
        raise ValueError(f"{name} has a wrong type")
    if length is not None and len(items) != length:
        raise ValueError(f"{name} has {len(items):,} items, not {length:,}")
    try:
        with np.errstate(over="raise"):
            return np.array(items, dtype)
    except ArithmeticError:
        raise ValueError(f"{name} holds a number out of range") from None


def _read_tree(state: State, columns: Columns, n_classes: int) -> Tree:
    n_nodes, width = len(field(state, "feature", list, np.ndarray, np.memmap)), max(n_classes, 1)
    if not n_nodes:
        raise ValueError("the tree has no nodes")
    codes = _read_array(state, "level_codes", np.int32)
    arrays = dict(
        **{name: _read_array(state, name, kind, n_nodes) for name, kind in _NODE_ARRAYS.items()},
        value=_read_array(state, "value", np.float64, n_nodes * width).reshape(n_nodes, 1, width),
        level_offsets=_read_array(state, "level_offsets", np.intp, n_nodes + 1),
        level_codes=codes,
        level_goes_left=_read_array(state, "level_goes_left", np.bool_, len(codes)),
        levels=dict(columns.levels) or None,
    )
    check_tree(SimpleNamespace(**arrays, node_count=n_nodes), columns, n_classes)
    return Tree(**arrays)


def _read_curve(state: State) -> PruningCurve:
    n_sizes, chosen = len(_read_array(state, "alphas", np.float64)), field(state, "chosen", int)
    if not 0 <= chosen < n_sizes:
        raise ValueError("the pruning curve's chosen size is not on it")
    arrays = {name: _read_array(state, name, kind, n_sizes) for name, kind in _CURVE_ARRAYS.items()}
    return PruningCurve(**arrays, chosen=chosen)


def _read_columns(states: list[Any]) -> Columns:
    columns = []
    for state in states:
        name, kind = field(state, "name", str, int), field(state, "kind", str)
        levels = _read_levels(field(state, "levels", list), f"the levels of column {name!r}")
        if kind not in get_args(Kind) or (levels and kind != "categorical"):
            raise ValueError(f"column {name!r} cannot be of the kind {kind!r}")
        if (is_boolean := field(state, "is_boolean", bool)) and kind != "numeric":
            raise ValueError(f"column {name!r} cannot be both boolean and of the kind {kind!r}")
        columns.append(Column(name, kind, tuple(levels), is_boolean))
    if not columns or len({column.name for column in columns}) < len(columns):
        raise ValueError("there are no columns, or two of one name")
    return Columns(columns)


def _spell_file_style(style: FileStyle) -> State:
    return vars(style) | {"missing": None if style.missing is None else list(style.missing)}


def _read_file_style(state: State) -> FileStyle:
    marks = field(state, "missing", list, NoneType)
    texts = {name: field(state, name, str, NoneType) for name in ("decimal", "date_format", "sep")}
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
    classes = np.array(labels, kind) if is_text else _read_array(state, "labels", kind)
    if classes.tolist() != labels or any(isinstance(label, str) != is_text for label in labels):
        raise ValueError(f"the classes are not of the type {kind}")
    return classes
