"""The columns of pandas, polars and Arrow tables. Imported only once such a table is met."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from fasttree.schema.coding import recode
from fasttree.schema.vectors import Vector, as_array, of_array, of_levels

_TEXT = nw.String | nw.Categorical | nw.Enum


def columns_of(X: Any) -> list[tuple[Any, Any]] | None:
    """Each column's name and series, or None if `X` is not a table."""
    if nw.dependencies.is_pandas_like_dataframe(X):
        return list(X.items())  # narwhals takes five times as long over a wide frame
    if hasattr(X, "to_struct_array") and not hasattr(X, "to_batches"):  # an Arrow record batch
        return list(zip(X.schema.names, X.columns, strict=True))
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table: collect its rows first")
    if isinstance(frame, nw.DataFrame):
        return [(series.name, series) for series in frame.iter_columns()]
    return None


def of_series(values: Any, what: str, as_levels: bool) -> Vector | None:
    """Reads a series, or gives None if `values` is not one."""
    if isinstance(getattr(values, "dtype", None), np.dtype):  # NumPy holds it already
        return None
    if (pyarrow := nw.dependencies.get_pyarrow()) and isinstance(values, pyarrow.Array):
        values = pyarrow.chunked_array([values])
    if (pandas := nw.dependencies.get_pandas()) and hasattr(values, "factorize"):
        values = values if isinstance(values, pandas.Series) else pandas.Series(values)
        if isinstance(values.dtype, pandas.CategoricalDtype):  # narwhals is slow to say so
            return _of_pandas_levels(values)
        if isinstance(values.dtype, pandas.PeriodDtype):
            values = values.dt.start_time
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    dtype, native = series.dtype, series.to_native()
    is_pandas_text = isinstance(dtype, _TEXT) and series.implementation.is_pandas_like()
    if is_pandas_text and getattr(native.dtype, "storage", "") != "pyarrow":
        return _of_pandas_levels(native)
    if as_levels and (dtype.is_integer() or dtype == nw.Boolean) and series.null_count():
        # Beside NaN they would be floats, which round long codes into one another.
        return of_array(as_array(series.to_list()), what, as_levels=True)
    if isinstance(dtype, _TEXT | nw.Decimal | nw.Time | nw.Datetime | nw.Boolean):
        import pyarrow as pa

        from fasttree.schema.arrow import of_arrow

        vector = of_arrow(pa.chunked_array(series))
        # polars 1 does not tell Arrow that an Enum is ordered.
        return _declared(vector, dtype.categories) if isinstance(dtype, nw.Enum) else vector
    if isinstance(dtype, nw.Int128 | nw.UInt128):  # which Arrow lacks
        series = series.cast(nw.String).cast(nw.Float64)  # a direct cast may round differently
    elif dtype.is_nested():
        raise TypeError(f"{what} has the type {dtype}, but each cell must hold a single value")
    if series.implementation.is_polars() and series.dtype.is_float() and series.null_count():
        series = series.fill_null(np.nan)  # three times as fast as leaving it to `to_numpy`
    return of_array(series.to_numpy(), what, as_levels=as_levels)


def _of_pandas_levels(series: Any) -> Vector:
    """The values that occur, whatever others a category type declares. They may be any objects."""
    if series.dtype.name != "category":
        codes, values = series.factorize()
        return of_levels(values.tolist(), codes)
    codes, declared = series.array.codes, series.dtype.categories
    is_used = np.zeros(len(declared) + 1, bool)  # `factorize` would widen the narrow codes
    is_used[codes] = True
    vector = of_levels(declared[is_used[:-1]].tolist(), recode(codes, np.cumsum(is_used) - 1))
    return _declared(vector, declared.tolist()) if series.dtype.ordered else vector


def _declared(vector: Vector, order: Sequence[Any]) -> Vector:
    return replace(vector, orders=(order,)) if order else vector
