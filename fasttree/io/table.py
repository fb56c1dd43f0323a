"""A table that has been read, and its account of itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted, option, option_list, quoted
from fasttree.io.names import find
from fasttree.io.options import Reference
from fasttree.schema.coding import factorize
from fasttree.schema.columns import Column, Kind
from fasttree.schema.features import Features
from fasttree.schema.target import Task, encode_labels

_CLASSES_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What `read_table` gives: `X` and `y` for a model, and `notes` on what it decided.

    Attributes
    ----------
    X : Features
        The typed columns, for `fit`, `predict` and `evaluate`. It has a `shape`, `X[rows]` chooses
        rows, and `np.asarray(X)` gives the cells.
    y : ndarray of shape (n_rows,), or None
        The target. None for a file that was read like a model and has no labels.
    target_name : str
    task : {"classification", "regression"}
    notes : list of str
        A sentence for each thing that was left out or decided.
    rows : ndarray of shape (n_rows,)
        Each row's index among the file's rows of data.
    n_file_rows : int
        The file's rows of data, those that were left out included.
    set_aside, extra : dict of ndarray
        The columns that these keywords of `read_table` named, keyed as they were named. In
        `extra`, a missing value is None.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species", set_aside="year")
    >>> table.X.shape, table.task
    ((344, 6), 'classification')
    >>> table.feature_name(1)
    'island'
    >>> table.ordered_by("year").set_aside["year"][[0, -1]].tolist()
    [2007.0, 2009.0]
    """

    X: Features
    y: NDArray[Any] | Any
    target_name: str
    task: Task
    notes: list[str]
    rows: NDArray[np.intp]
    set_aside: dict[Reference, NDArray[Any]]
    _names: list[str]  # of all the file's columns
    _account: str  # of the rows and the features
    _is_target_last: bool = False  # whether the target was chosen for being the last column
    extra: dict[Reference, NDArray[Any]] = field(default_factory=dict)
    n_file_rows: int = 0

    def __repr__(self) -> str:
        return "\n".join([*self.describe(), *self.notes])

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of `X`, in order."""
        return [str(column.name) for column in self.X.columns]

    def describe(self) -> list[str]:
        """A few sentences on the rows, the columns and the target.

        Returns
        -------
        list of str
        """
        if self.y is None:
            return [self._account]
        target = f"Target {quoted(self.target_name)}{' (the last column)' * self._is_target_last}"
        return [self._account, f"{target}: {_describe_target(self.y, self.task)}."]

    def check_labelled(self) -> None:
        """Stop unless the file had its target, which `read_table(like=...)` does not require."""
        if self.y is None:
            hint = f": there is no column {quoted(self.target_name)}" if self.target_name else ""
            raise ValueError(f"the table lacks its target (see {option('target')}){hint}")

    def feature_name(self, column: Reference) -> str:
        """The name in `X` of a column of the file, which must be a feature.

        Parameters
        ----------
        column : str or int
            A name, or an index from 0 among all the file's columns.

        Returns
        -------
        str
        """
        name = self._names[find(column, self._names)]
        if name == self.target_name:
            raise ValueError(
                f"column {quoted(name)} is the target, not a feature; see {option('target')}"
            )
        if name not in self.feature_names:
            raise ValueError(
                f"column {quoted(name)} was left out; see {option_list('keep', 'drop')}"
            )
        return name

    def ordered_by(self, column: Reference) -> "Table":
        """The table with its rows sorted by a column that was set aside. Ties keep their order.

        Parameters
        ----------
        column : str or int
            A key of `set_aside`, whose column holds numbers or dates.

        Returns
        -------
        Table
        """
        if self.set_aside[column].dtype == object:
            raise ValueError(f"rows are ordered by numbers or dates, but {quoted(column)} is text")
        order = np.argsort(self.set_aside[column], kind="stable")
        aside = {key: values[order] for key, values in self.set_aside.items()}
        extra = {key: values[order] for key, values in self.extra.items()}
        X, y, rows = self.X[order], self.y[order], self.rows[order]
        return replace(self, X=X, y=y, rows=rows, set_aside=aside, extra=extra)


def describe_rows(n_rows: int, header: bool | None) -> str:
    top = {None: "", True: " under a header", False: " with no header"}[header]
    return f"Read {counted(n_rows, 'row')}{top}"


def _describe_kinds(columns: Sequence[Column]) -> str:
    kinds = [column.kind for column in columns]
    each = ", ".join(f"{kinds.count(k):,} {k}" for k in get_args(Kind) if k in kinds)
    return f"{counted(len(kinds), 'feature')} ({each})"


def describe_features(
    X: Features, header: bool | None, n_missing: int | None = None, n_empty: int = 0
) -> str:
    empty = f", less {counted(n_empty, 'empty row')}" if n_empty else ""
    missing = f", {counted(n_missing, 'missing value')}" if n_missing else ", no missing values"
    text = f"{describe_rows(X.n_rows, header)}{empty}: {_describe_kinds(X.columns)}"
    return f"{text}{'' if n_missing is None else missing}."


def _describe_target(y: Any, task: Task) -> str:
    if task == "regression":
        return f"regression, from {y.min():.6g} to {y.max():.6g}"
    if isinstance(y, np.ndarray):
        classes, codes = factorize(y)
    else:  # the labels of partitions are a compact series
        classes, codes = encode_labels(y)
    counts = sorted(zip(classes, np.bincount(codes), strict=True))
    shown = [f"{quoted(str(label), 30)[1:-1]} ({n:,})" for label, n in counts[:_CLASSES_SHOWN]]
    rest = f" and {len(counts) - _CLASSES_SHOWN:,} more" if len(counts) > _CLASSES_SHOWN else ""
    return f"classification into {', '.join(shown)}{rest}"
