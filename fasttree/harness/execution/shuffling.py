"""Tables of any kind with one column shuffled, for permutation importance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from fasttree.data.containers import NamedColumns, open_table
from fasttree.data.features import Features
from fasttree.data.schema import unnamed_columns
from fasttree.harness.tables import count_rows, take_rows
from fasttree.harness.target import Rows


def column_names(X: Any) -> list[Any]:
    """In the order in which `with_each_column_shuffled` takes the columns."""
    if isinstance(X, Features):
        return X.columns.names
    if hasattr(X, "tocsr"):
        return unnamed_columns(X.shape[1]).names
    try:
        table = open_table(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"importance needs a table of columns: {error}") from None
    is_named = isinstance(table, NamedColumns)
    return list(table.names) if is_named else unnamed_columns(table.shape[1]).names  # type: ignore[union-attr]


def with_each_column_shuffled(table: Any, rng: Generator) -> Iterator[Any]:
    """Each result is valid until the next is asked for. `table` is the caller's own copy."""
    order = rng.permutation(count_rows(table))
    if isinstance(table, Features):  # only our models get these, and they write to no table
        for column in (column for block in table.blocks for column in block.T):
            original = column.copy()
            column[:] = original[order]
            yield table
            column[:] = original
    else:
        for index, name in enumerate(column_names(table)):
            yield _with_column_in_order(table, index, name, order)


def _with_column_in_order(table: Any, index: int, name: Any, order: Rows) -> Any:
    if isinstance(table, np.ndarray):
        changed, column = table.copy(), name if table.dtype.names else np.s_[:, index]
        changed[column] = table[column][order]
        return changed
    if hasattr(table, "tocsr"):
        from scipy.sparse import hstack

        return hstack([table[:, :index], table[order][:, [index]], table[:, index + 1 :]], "csr")
    if isinstance(table, Mapping):
        key = list(table)[index]
        return {**table, key: take_rows(table[key], order)}
    if isinstance(table, Sequence):
        return [
            {**row, name: donor.get(name)}
            if hasattr(row, "items")
            else [*row[:index], donor[index], *row[index + 1 :]]
            for row, donor in zip(table, take_rows(table, order), strict=True)
        ]
    if hasattr(table, "isetitem"):  # pandas, which would put the values back by their index
        changed = table.copy()
        changed.isetitem(index, table.iloc[order, index].set_axis(table.index))
        return changed
    import narwhals

    frame = narwhals.from_native(table, eager_only=True)
    return frame.with_columns(frame.get_column(name)[order]).to_native()
