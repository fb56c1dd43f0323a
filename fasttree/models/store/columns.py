"""The saved form of a model's columns and classes."""

from collections.abc import Sequence
from itertools import pairwise
from types import NoneType
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from fasttree.models.store.fields import State, field, read_array
from fasttree.schema.columns import (
    Column,
    FileStyle,
    Kind,
    Level,
    SourceType,
    Unit,
    level_order,
)
from fasttree.schema.vectors import READABLE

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
_CLASS_TYPES = {"str", "object", *(dtype.name for dtype in READABLE)}


def spell_column(column: Column) -> State:
    """Most facts are left out at their defaults, which saves much on a wide table."""
    given = vars(column)
    facts = {name: given[name] for name in _COLUMN_FACTS if given[name] != getattr(Column, name)}
    facts |= {"missing_text": list(column.missing_text)} if column.missing_text else {}
    always = {name: given[name] for name in _ALWAYS_SAVED}
    return always | facts | {"levels": _spell_levels(column.levels)}


def read_column(state: State) -> Column:
    name, kind = field(state, "name", str, int), field(state, "kind", str)
    what = f"the levels of column {name!r}"
    levels = _read_levels(field(state, "levels", list), what, are_sorted=kind != "ordinal")
    if kind not in get_args(Kind) or (
        kind != "categorical" and bool(levels) != (kind == "ordinal")
    ):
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


def spell_file_style(style: FileStyle) -> State:
    return vars(style) | {"missing": None if style.missing is None else list(style.missing)}


def read_file_style(state: State) -> FileStyle:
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


def _read_levels(items: list[Any], what: str, are_sorted: bool = True) -> list[Level]:
    infinite = ({"number": "inf"}, {"number": "-inf"})
    levels = [float(item["number"]) if item in infinite else item for item in items]
    if not all(type(level) in (str, int, float, bool) and level == level for level in levels):
        raise ValueError(f"{what} hold an item of a wrong type")
    keys = list(map(level_order, levels))
    if not all(low < high for low, high in pairwise(keys if are_sorted else sorted(keys))):
        raise ValueError(f"{what} are repeated or out of order")
    return levels


def spell_classes(classes: NDArray[Any]) -> State:
    kind = "str" if classes.dtype.kind == "U" else classes.dtype.name
    return {"type": kind, "labels": classes.tolist()}


def read_classes(state: State) -> NDArray[Any]:
    kind, labels = field(state, "type", str), field(state, "labels", list)
    if kind not in _CLASS_TYPES or not _read_levels(labels, "the classes"):
        raise ValueError("there are no classes, or their type is unknown")
    is_text = kind in ("str", "object")
    classes = np.array(labels, kind) if is_text else read_array(state, "labels", kind)
    if classes.tolist() != labels or any(isinstance(label, str) != is_text for label in labels):
        raise ValueError(f"the classes are not of the type {kind}")
    return classes
