"""Opening whatever holds a table or a column, without yet reading its cells."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import is_on_workers
from fasttree.schema.vectors import Vector, as_array, of_array

_BUILT_IN = (np.ndarray, list, tuple, range)
MAX_DENSE_BYTES = 2**31  # of a sparse matrix, once it is dense
_PIECE_BYTES = 2**25


@dataclass(frozen=True, eq=False)
class NamedColumns:
    names: Sequence[str | int]
    columns: Sequence[Any]  # each is something that `read_vector` takes


def open_container(X: Any) -> NDArray[Any] | NamedColumns:
    """A 2-D array, or the columns of a table that has names."""
    if is_sparse(X):
        return _dense(X)
    if isinstance(X, Mapping):
        return _named(list(X.items()))
    if isinstance(X, list | tuple) and X and all(hasattr(row, "items") for row in X):
        rows = [row if isinstance(row, Mapping) else dict(row.items()) for row in X]  # pandas rows
        names = dict.fromkeys(name for row in rows for name in row)
        return _named([(name, [row.get(name) for row in rows]) for name in names])
    if not isinstance(X, _BUILT_IN):
        from fasttree.schema import frames

        if (columns := frames.columns_of(X)) is not None:
            return _named(columns)
    array = as_array(X)
    if array.dtype.names and array.ndim == 1:
        return _named([(name, array[name]) for name in array.dtype.names])
    if array.ndim != 2:
        raise _not_a_table(X, array)
    return array if np.ma.is_masked(array) else np.asarray(array)


def is_sparse(X: Any) -> bool:
    """Whether `X` is one of SciPy's sparse matrices or arrays."""
    return hasattr(type(X), "nnz") and hasattr(X, "tocsr")


def dense_pieces(X: Any) -> Iterator[NDArray[Any]]:
    """The rows of a sparse matrix of any size, as one or more arrays of about 32 MB."""
    _check_two_dimensions(X)
    rows = X.tocsr()
    step = max(1, _PIECE_BYTES // max(1, X.shape[1] * X.dtype.itemsize))
    for start in range(0, max(1, X.shape[0]), step):
        yield rows[start : start + step].toarray()


def _dense(X: Any) -> NDArray[Any]:
    """The cells that a sparse matrix leaves out are zeros, not missing values."""
    _check_two_dimensions(X)
    n_rows, n_columns = map(int, X.shape)
    if (n_bytes := n_rows * n_columns * X.dtype.itemsize) > MAX_DENSE_BYTES:
        raise ValueError(
            f"X is sparse, and its {n_rows:,} rows of {n_columns:,} columns would take "
            f"{n_bytes / 2**30:,.1f} GiB when dense, above the limit of "
            f"{MAX_DENSE_BYTES / 2**30:g} GiB; pass categories as they are instead of one-hot "
            "columns, use a narrower dtype, or call X.toarray() yourself"
        )
    dense, start = np.empty(X.shape, X.dtype), 0
    for piece in dense_pieces(X):
        dense[start : start + len(piece)] = piece
        start += len(piece)
    return dense


def _check_two_dimensions(X: Any) -> None:
    if len(X.shape) != 2:
        raise ValueError(f"X must be 2-D, but is sparse with the shape {X.shape}")


def read_vector(values: Any, what: str, *, as_levels: bool = False) -> Vector:
    """Reads a list, an array or a series, which errors call `what`."""
    if isinstance(values, Vector):
        return values
    if is_on_workers(values):
        return values.vector or of_array(values, what)
    if not isinstance(values, _BUILT_IN):
        from fasttree.schema import frames

        if (vector := frames.of_series(values, what, as_levels)) is not None:
            return vector
    array = as_array(values)
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is {values!r:.40}"
        raise ValueError(f"{what} must be 1-D, with one value for each row, but {found}")
    return of_array(array, what, as_levels=as_levels)


def _named(columns: Sequence[tuple[Any, Any]]) -> NamedColumns:
    names = [int(name) if isinstance(name, Integral) else str(name) for name, _ in columns]
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"X has {count} columns named {name!r}; each needs a name of its own")
    return NamedColumns(names, [values for _, values in columns])


def _not_a_table(X: Any, array: NDArray[Any]) -> Exception:
    if isinstance(X, str | PathLike):  # it is not quoted, since an address may hold a password
        return TypeError("X must be a table of rows and columns; ft.read_table reads a source")
    if array.ndim == 0:
        return TypeError(f"X must be a table of rows and columns, not {X!r:.60}")
    if len(array) == 0:
        return ValueError("X has no rows")
    if array.ndim > 2:
        return ValueError(f"X must be 2-D, but has {array.ndim} dimensions: {array.shape}")
    if isinstance(array[0], _BUILT_IN):
        widths = [len(row) if isinstance(row, _BUILT_IN) else 1 for row in array]
        for row, width in enumerate(widths):
            if width != widths[0]:
                return ValueError(
                    f"the rows of X differ in length: row 0 has {widths[0]} values, "
                    f"and row {row} has {width}"
                )
    return ValueError(
        f"X must be 2-D, but is 1-D with {len(array):,} values. Reshape your data: "
        "[values] is one row, and np.reshape(values, (-1, 1)) is one column"
    )
