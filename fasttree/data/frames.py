"""The columns of pandas, polars and Arrow tables. Imported only once such a table is met."""

from typing import Any, cast

import narwhals as nw
import numpy as np

from fasttree._core.coding import code_texts
from fasttree.data.vectors import Vector, of_array, of_levels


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
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        return _of_categories(series, what)
    if isinstance(dtype, nw.Decimal | nw.Int128 | nw.UInt128):
        series = series.cast(nw.Float64)
    elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif isinstance(dtype, nw.Boolean) and series.null_count():
        series = series.cast(nw.Float32)
    elif dtype.is_nested():
        raise TypeError(f"{what} has the type {dtype}, but each cell must hold a single value")
    return of_array(series.to_numpy(), what, as_levels=as_levels)


def _of_categories(series: "nw.Series[Any]", what: str) -> Vector:
    """The levels are those that occur, whatever others a category type declares."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        if series.dtype != nw.String or getattr(native.dtype, "storage", None) != "pyarrow":
            codes, values = native.factorize()
            return of_levels(values.tolist(), codes)
    elif series.implementation.is_pyarrow() and series.dtype != nw.String:
        plain = of_series(native.cast(native.type.value_type), what, as_levels=True)
        return cast(Vector, plain).as_categorical()
    elif series.dtype != nw.String:
        series = series.cast(nw.String)
    return of_levels(*code_texts(series))
