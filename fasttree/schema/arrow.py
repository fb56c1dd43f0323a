"""Arrow arrays as vectors, whether a file or a data frame held them, and NumPy's arrays as Arrow's.

They cross by their buffers. pyarrow's own `to_numpy`, `array` and `scalar` import pandas where it
is installed, which would add 0.13 s to every command.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray
from pyarrow import types

from fasttree._core.data.coding import Dictionary
from fasttree._types import Codes
from fasttree.schema.coding import factorize
from fasttree.schema.columns import SourceType
from fasttree.schema.vectors import NAT, Vector, in_microseconds, of_array, of_levels

_VIEW_BYTES = 16


def source_type_of(stored: pa.DataType) -> SourceType | None:
    """What a column of this type holds; None if it can hold nothing."""
    if types.is_dictionary(stored):
        return source_type_of(stored.value_type)
    if types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored):
        return "number"
    if types.is_date(stored) or types.is_timestamp(stored):
        return "date"
    if types.is_temporal(stored) and not types.is_interval(stored):
        return "time" if types.is_time(stored) else "duration"
    if stored in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    return None if types.is_null(stored) else "boolean" if types.is_boolean(stored) else "other"


def of_arrow(column: pa.Array | pa.ChunkedArray) -> Vector:
    """Reads a column of any type but "other". Numbers with nulls become floats with NaN."""
    stored, source_type = column.type, source_type_of(column.type)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    if types.is_dictionary(stored):
        return _of_dictionaries(chunks)
    if source_type == "text":
        return _of_texts(chunks)
    chunks = [chunk for chunk in chunks if len(chunk)]  # an empty one may point past its buffer
    array = chunks[0] if len(chunks) == 1 else pa.concat_arrays([pa.nulls(0, stored), *chunks])
    if source_type in ("date", "time", "duration"):
        return _of_times(array)
    if types.is_decimal(stored):  # a direct cast may round differently
        array = array.cast(pa.string()).cast(pa.float64())
    numbers = to_numpy(array.cast(pa.float32()) if source_type is None else array)
    if (is_valid := validity(array)) is not None:
        numbers = np.where(is_valid, numbers, np.float32("nan"))
    return Vector(of_array(numbers, "a column").cells, source_type=source_type or "number")


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Numbers, booleans or counts of a unit of time, where they lie. A null may be any value."""
    if types.is_boolean(array.type):
        return _bits(array, 1)
    code = "f" if types.is_floating(array.type) else "iu"[types.is_unsigned_integer(array.type)]
    return _buffer(array, 1, f"{code}{array.type.byte_width}")[array.offset :][: len(array)]


def to_codes(indices: pa.Array) -> Codes:
    """A dictionary's indices, with -1 for a null."""
    codes, is_valid = to_numpy(indices).astype(np.int32, copy=False), validity(indices)
    return codes if is_valid is None else np.where(is_valid, codes, np.int32(-1))


def validity(array: pa.Array) -> NDArray[np.bool_] | None:
    """False for each null, or None if there is none."""
    if types.is_null(array.type):
        return np.zeros(len(array), bool)
    return _bits(array, 0) if array.null_count else None


def text_buffers(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.integer]]:
    """The bytes of a string array, and the offsets at which its texts start and end."""
    offsets = _buffer(texts, 1, np.int32 if texts.type == pa.string() else np.int64)
    return _buffer(texts, 2, np.uint8), offsets[texts.offset :][: len(texts) + 1]


def from_numpy(numbers: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """A 1-D array of numbers, booleans or datetimes, with a null where it is not valid."""

    def buffer(cells: NDArray[Any]) -> pa.Buffer:
        packed = np.packbits(cells, bitorder="little") if cells.dtype == bool else cells
        return pa.py_buffer(np.ascontiguousarray(packed).view(np.uint8))

    buffers = [None if is_valid is None else buffer(is_valid), buffer(numbers)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def from_texts(texts: Iterable[str]) -> pa.Array:
    items = [text.encode(errors="backslashreplace") for text in texts]
    return from_buffers(b"".join(items), np.cumsum([0, *map(len, items)], dtype=np.int64))


def from_buffers(data: bytes | NDArray[np.uint8], offsets: NDArray[np.integer]) -> pa.Array:
    """The inverse of `text_buffers`."""
    stored = pa.string() if offsets.itemsize == 4 else pa.large_string()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(stored, len(offsets) - 1, buffers)


def take(values: pa.Array, codes: Codes) -> pa.Array:
    """Each code's value, or a null for -1."""
    return values.take(from_numpy(codes, codes >= 0 if codes.min(initial=0) < 0 else None))


def _of_texts(chunks: Sequence[pa.Array]) -> Vector:
    """Our own hash table codes text 3 to 6 times as fast as Arrow's `dictionary_encode`."""
    seen, codes, n_done = Dictionary(), np.empty(sum(map(len, chunks)), np.int32), 0
    for chunk in filter(len, chunks):
        out = codes[n_done : (n_done := n_done + len(chunk))]
        if chunk.type == pa.string_view():
            _, views, *data = (np.frombuffer(one or b"", np.uint8) for one in chunk.buffers())
            views = views[chunk.offset * _VIEW_BYTES :][: len(chunk) * _VIEW_BYTES]
            seen.code_views(views, data, validity(chunk), out)
        else:
            seen.code_texts(*text_buffers(chunk), validity(chunk), out)
    return Vector(codes, "categorical", from_buffers(*seen.items()).to_pylist(), "text")


def _of_dictionaries(chunks: Sequence[pa.Array]) -> Vector:
    """Arrow cannot join dictionaries that hold a null, or whose union outgrows their indices."""
    declared, indexes = [None], [np.empty(0, np.int32)]
    orders: dict[tuple[Any, ...], None] = {}
    for chunk in chunks:
        codes, values = to_codes(chunk.indices), chunk.dictionary.to_pylist()
        indexes.append(np.where(codes < 0, 0, codes + len(declared)))
        declared += values
        if chunk.type.ordered and values:
            orders[tuple(values)] = None
    used, codes = factorize(np.concatenate(indexes))
    vector = of_levels([declared[index] for index in used.tolist()], codes)
    return replace(vector, orders=tuple(orders))


def _of_times(array: pa.Array) -> Vector:
    stored, counts, is_valid = array.type, to_numpy(array), validity(array)
    is_known = np.abs(counts) != np.iinfo(counts.dtype).max  # databases write infinity so
    counts = np.where(is_known if is_valid is None else is_known & is_valid, counts, np.int64(NAT))
    unit = getattr(stored, "unit", "D" if types.is_date32(stored) else "ms")
    if types.is_time(stored):
        return Vector(in_microseconds(counts.view(f"m8[{unit}]")) / 3.6e9, source_type="time")
    return of_array(counts.view(f"{'Mm'[types.is_duration(stored)]}8[{unit}]"), "a column")


def _buffer(array: pa.Array, index: int, dtype: DTypeLike) -> NDArray[Any]:
    buffer = array.buffers()[index] or b""
    return np.frombuffer(buffer, dtype, len(buffer) // np.dtype(dtype).itemsize)


def _bits(array: pa.Array, index: int) -> NDArray[np.bool_]:
    packed = _buffer(array, index, np.uint8)[array.offset // 8 :]
    bits = np.unpackbits(packed, count=array.offset % 8 + len(array), bitorder="little")
    return bits[array.offset % 8 :].view(np.bool_)
