"""The columns of pandas, polars and Arrow tables. Imported only once such a table is met."""

from typing import Any

import narwhals as nw
import numpy as np

from fasttree._types import Codes
from fasttree.schema.arrow import factorize_texts
from fasttree.schema.coding import factorize, recode
from fasttree.schema.vectors import Vector, as_array, of_array, of_levels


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
        if isinstance(values.dtype, pandas.PeriodDtype):
            values = values.dt.start_time
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        return of_levels(*_factorize(series))
    if as_levels and (dtype.is_integer() or dtype == nw.Boolean) and series.null_count():
        # Beside NaN they would be floats, which round long codes into one another.
        return of_array(as_array(series.to_list()), what, as_levels=True)
    if isinstance(dtype, nw.Decimal | nw.Int128 | nw.UInt128):
        series = series.cast(nw.String).cast(nw.Float64)  # a direct cast may round differently
    elif isinstance(dtype, nw.Time):
        return _times_of_day(series)
    elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif isinstance(dtype, nw.Boolean) and series.null_count():
        return Vector(series.cast(nw.Float32).to_numpy(), source_type="boolean")
    elif dtype.is_nested():
        raise TypeError(f"{what} has the type {dtype}, but each cell must hold a single value")
    if series.implementation.is_polars() and series.dtype.is_float() and series.null_count():
        series = series.fill_null(np.nan)  # three times as fast as leaving it to `to_numpy`
    return of_array(series.to_numpy(), what, as_levels=as_levels)


def _times_of_day(series: "nw.Series[Any]") -> Vector:
    """Hours since midnight. Python's own times cannot hold nanoseconds."""
    native = series.to_native()
    if series.implementation.is_polars():
        microseconds = (native.to_physical() // 1000).to_numpy()
    else:
        times = native if series.implementation.is_pyarrow() else series.to_arrow()
        microseconds = np.asarray(times.cast("time64[us]", safe=False).cast("int64"))
    return Vector(microseconds / 3.6e9, source_type="time")


def _factorize(series: "nw.Series[Any]") -> tuple[list[Any], Codes]:
    """The values that occur, whatever others a category type declares, and each cell's code.

    Narwhals has no way to a category's codes, so each library is asked in its own words.
    """
    if not len(series):  # Arrow cannot join no chunks of every type
        return [], np.empty(0, np.int32)
    native, library = series.to_native(), series.implementation
    is_in_arrow = not library.is_pandas_like() or getattr(native.dtype, "storage", "") == "pyarrow"
    if series.dtype == nw.String and is_in_arrow:
        return factorize_texts(series)
    if library.is_polars():
        # Both number the values as they first occur, null included.
        codes = factorize(native.to_physical().to_numpy())[1]
        return native.unique(maintain_order=True).to_list(), codes
    if library.is_pyarrow():
        # Arrow cannot join dictionaries that hold a null, or whose union outgrows their indexes.
        declared, indexes = [None], []
        for chunk in native.chunks:
            index = chunk.indices.cast("int64").fill_null(-1).to_numpy()
            indexes.append(np.where(index < 0, 0, index + len(declared)))
            declared += chunk.dictionary.to_pylist()
        used, codes = factorize(np.concatenate(indexes))
        return [declared[index] for index in used.tolist()], codes
    if hasattr(native, "cat"):  # its codes are narrow, and `factorize` would widen them
        codes, declared = native.cat.codes.to_numpy(), native.cat.categories
        is_used = np.zeros(len(declared) + 1, bool)
        is_used[codes] = True
        return declared[is_used[:-1]].tolist(), recode(codes, np.cumsum(is_used) - 1)
    codes, values = native.factorize()
    return values.tolist(), codes
