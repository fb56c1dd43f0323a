"""What a file is read like: a fitted model, or the table that one will be fitted on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree.io.table import Table
from fasttree.schema.columns import Column, Columns
from fasttree.schema.target import Task, encode_labels


class FittedModel(Protocol):
    columns_: Columns
    target_name_: str | None

    @property
    def trees_(self) -> Sequence[Any]: ...


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns and the target that a file must have."""

    columns: Sequence[Column]
    target_name: str | None = None
    classes: NDArray[Any] | None = None  # None in regression
    used: Collection[int] | None = None  # the indexes of the columns that are split on; None is all

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"


Like = FittedModel | Table | Schema


def schema_of(like: Like) -> Schema:
    if isinstance(like, Schema):
        return like
    if isinstance(like, Table):
        classes = encode_labels(like.y).classes if like.task == "classification" else None
        return Schema(like.X.columns, like.target_name, classes)
    if not hasattr(like, "columns_"):
        raise TypeError(f"like takes a fitted fasttree model or a Table, not {like!r:.60}")
    split_on = np.concatenate([tree.stored["feature"] for tree in like.trees_])
    used = set(np.flatnonzero(np.bincount(split_on)).tolist())
    return Schema(like.columns_, like.target_name_, getattr(like, "classes_", None), used)
