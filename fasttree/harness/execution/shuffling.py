"""Tables of any kind with one column taken from other rows, for permutation importance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.columns import unnamed_columns
from fasttree.schema.containers import NamedColumns, is_sparse, open_container
from fasttree.schema.features import Features


def column_names(X: Any) -> list[Any]:
    """In the order in which `with_each_column_from` takes the columns."""
    if isinstance(X, TypedColumns):
        return X.columns.names
    if is_sparse(X):
        return unnamed_columns(X.shape[1]).names
    try:
        table = open_container(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"importance needs a table of columns: {error}") from None
    is_named = isinstance(table, NamedColumns)
    return list(table.names) if is_named else unnamed_columns(table.shape[1]).names  # type: ignore[union-attr]


def with_each_column_from(table: Any, donors: Any) -> Iterator[Any]:
    """Each result is valid until the next is asked for. `table` is the caller's own copy."""
    if isinstance(table, Features):  # only our own code gets these, and it writes to no table
        for block, donor_block in zip(table.blocks, donors.blocks, strict=True):
            for column, donated in zip(block.T, donor_block.T, strict=True):
                original = column.copy()
                column[:] = donated
                yield table
                column[:] = original
    else:
        for index, name in enumerate(column_names(table)):
            yield _with_column_from(table, donors, index, name)


def _with_column_from(table: Any, donors: Any, index: int, name: Any) -> Any:
    if isinstance(table, np.ndarray):
        changed, column = table.copy(), name if table.dtype.names else np.s_[:, index]
        changed[column] = donors[column]
        return changed
    if is_sparse(table):
        from scipy.sparse import hstack

        return hstack([table[:, :index], donors[:, [index]], table[:, index + 1 :]], "csr")
    if isinstance(table, Mapping):
        key = list(table)[index]
        return {**table, key: donors[key]}
    if isinstance(table, Sequence):
        return [
            {**row, name: donor.get(name)}
            if hasattr(row, "items")
            else [*row[:index], donor[index], *row[index + 1 :]]
            for row, donor in zip(table, donors, strict=True)
        ]
    if hasattr(table, "isetitem"):  # pandas, which would put the values back by their index
        changed = table.copy()
        changed.isetitem(index, donors.iloc[:, index].set_axis(table.index))
        return changed
    import narwhals

    frame, donated = (narwhals.from_native(each, eager_only=True) for each in (table, donors))
    return frame.with_columns(donated.get_column(name)).to_native()
