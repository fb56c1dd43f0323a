"""The columns of pandas, polars and Arrow tables. Imported only once such a table is met."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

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
        return [(series.name, series.to_native()) for series in frame.iter_columns()]
    return None


def of_series(native: Any, what: str, as_levels: bool) -> Vector | None:
    """Reads a series, or gives None if it is not one."""
    if isinstance(getattr(native, "dtype", None), np.dtype) and hasattr(native, "to_numpy"):
        return of_array(native.to_numpy(), what, as_levels=as_levels)
    if (pa := nw.dependencies.get_pyarrow()) and isinstance(native, pa.Array):
        native = pa.chunked_array([native])
    if nw.dependencies.is_pandas_index(native) or hasattr(native, "factorize"):
        native = nw.dependencies.get_pandas().Series(native, copy=False)
    series = nw.from_native(native, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return of_levels(*_factorize(series))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif dtype.is_decimal() or dtype == nw.Int128:
        series = series.cast(nw.Float64)
    elif (dtype.is_integer() or dtype.is_boolean()) and series.null_count():
        is_short = dtype in (nw.Boolean, nw.Int8, nw.UInt8, nw.Int16, nw.UInt16)
        gaps = series.is_null().to_numpy()
        cells = series.fill_null(False if dtype.is_boolean() else 0).to_numpy()
        cells = cells.astype(np.float32 if is_short else np.float64)
        cells[gaps] = np.nan
        return Vector(cells)
    elif dtype.is_nested():
        raise TypeError(f"{what} has the type {dtype}, but each cell must hold a single value")
    return of_array(series.to_numpy(), what, as_levels=as_levels)


def _factorize(series: "nw.Series[Any]") -> tuple[list[Any], NDArray[np.integer]]:
    """The values that occur, and each cell's index or -1. Narwhals has no call for this."""
    native = series.to_native()
    if series.implementation.is_polars():
        text = native.cast(str)
        values = text.unique().drop_nulls().sort()
        codes = text.cast(nw.dependencies.get_polars().Enum(values)).to_physical()
        return values.to_list(), codes.cast(int).fill_null(-1).to_numpy()
    if series.implementation.is_pyarrow():
        if series.dtype == nw.Categorical:  # its dictionaries may differ, or hold unused values
            native = native.cast(native.type.value_type)
        coded = native.dictionary_encode().combine_chunks()
        return coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()
    codes, values = native.factorize()
    return values.tolist(), codes
