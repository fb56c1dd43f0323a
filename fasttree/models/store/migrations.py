"""The format's versions. A state that an earlier release saved becomes today's here, at load.

Release 0.2.0 wrote the lowest version that a model allowed, and kept what it had not known of a
model that it saved again. So each step goes by what a state lacks, and not by its number.
"""

import base64
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.models.store.fields import PACKED_TYPES, State, field, read_array
from fasttree.models.store.trees import split_values

FORMAT_VERSION = 3

_SOURCE_TYPES = {"numeric": "number", "categorical": "text", "date": "date"}


def check_version(state: State) -> None:
    version = field(state, "format_version", int)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"a newer fasttree saved it, in format version {version}, and this one reads up to "
            f"version {FORMAT_VERSION}; upgrade fasttree"
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")


def migrated(state: State, class_weight: object) -> State:
    """A fitted model's state, as this release would save it. `class_weight` is its argument."""
    classes = field(state, "classes", dict, type(None))
    labels = [] if classes is None else field(classes, "labels", list)
    settings = state.get("settings", {"class_weight": _factors(class_weight, labels)})
    if len(labels) == 2 and isinstance(settings, dict) and settings.get("positive") is None:
        settings = settings | {"positive": 1}  # before version 3 it was always the second class
    if isinstance(trees := state.get("trees"), dict):
        state = state | {"trees": [_group(trees)]}
    if isinstance(forest := state.get("forest"), dict):  # version 2 saved the splits' statistics
        state = state | {"forest": {"criterion": None} | forest}
    return state | {
        "columns": list(map(_column, field(state, "columns", list))),
        "file_style": {"target": None} | field(state, "file_style", dict),
        "settings": settings,
        "calibration": state.get("calibration"),  # these two came with version 3
        "profile": state.get("profile"),
    }


def _group(trees: State) -> State:
    """Version 2 had all trees in one group, and compressed nothing."""
    group = {name: _decoded(a, name) if isinstance(a, dict) else a for name, a in trees.items()}
    below = read_array(group, "value_below", float)
    others = (read_array(group, name, float, len(below)) for name in ("value_above", "threshold"))
    return group | split_values(below, *others)


def _decoded(packed: State, name: str) -> NDArray[Any]:
    kind, text = field(packed, "type", str), field(packed, "base64", str)
    if kind not in PACKED_TYPES:
        raise ValueError(f"{name} has a wrong type")
    try:
        content = base64.b64decode(text, validate=True)
        if kind == "bool":
            return np.frombuffer(content, np.uint8) != 0
        return np.frombuffer(content, np.dtype(kind).newbyteorder("<"))
    except ValueError:
        raise ValueError(f"{name} is not whole {kind} numbers in base64") from None


def _column(column: State) -> State:
    """Version 1 converted neither percentages nor durations, and did not say what cells were."""
    kind = field(column, "kind", str)
    if "source_type" in column:
        return column
    source_type = "boolean" if column.get("is_boolean") else _SOURCE_TYPES.get(kind, "other")
    return column | {"source_type": source_type, "unit": "file"}


def _factors(class_weight: object, labels: list[Any]) -> list[float] | None:
    """Version 1 had no settings, and the only one that its arguments imply is this."""
    if not (labels and isinstance(class_weight, Mapping)):
        return None
    factors = [class_weight.get(label, 1) for label in labels if isinstance(label, str | Real)]
    are_numbers = all(isinstance(factor, Real) for factor in factors)  # a pickle's are not checked
    return list(map(float, factors)) if are_numbers else None
