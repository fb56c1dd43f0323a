"""What a file is read like: a fitted model, or the table that one will be fitted on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from numpy.typing import NDArray

from fasttree.io.options import Options
from fasttree.io.table import Table
from fasttree.schema.columns import Column, Columns, FileStyle
from fasttree.schema.target import Task, encode_labels

REMEMBERED = ("missing", "decimal", "date_format")  # the options that a model keeps


class FittedModel(Protocol):
    columns_: Columns
    target_name_: str | None

    def _used_columns(self) -> list[int]: ...


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns and the target that a file must have."""

    columns: Sequence[Column]
    target_name: str | None = None
    classes: NDArray[Any] | None = None  # None in regression
    used: Collection[int] | None = None  # the indexes of the columns that are split on; None is all
    knows_levels: bool = True  # if not, each piece of a table keeps the categories that it has

    @property
    def file_style(self) -> FileStyle:
        return self.columns.file_style if isinstance(self.columns, Columns) else FileStyle()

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
        raise TypeError(f"like takes a fitted fasttree model or a Table, not {type(like).__name__}")
    used = set(like._used_columns())
    target_name = like.target_name_ or like.columns_.file_style.target  # `Table.y` has no name
    return Schema(like.columns_, target_name, getattr(like, "classes_", None), used)


def options_like(schema: Schema | None, given: Options) -> Options:
    """The options, with the model's own for those that were not given."""
    if schema is None:
        return given
    overridden: Any = {name: None for name in REMEMBERED if getattr(given, name) is not None}
    style = replace(schema.file_style, **overridden)
    missing = style.missing if given.missing is None else given.missing
    classes = () if schema.classes is None else tuple(schema.classes.tolist())
    name = given.target if isinstance(given.target, str) else schema.target_name or ""
    columns = [*schema.columns, Column(name, "categorical" if classes else "numeric", classes)]
    return replace(given, missing=missing, presumed=style, fitted_columns=columns)
