"""Parquet, whose numbers keep their narrow types."""

import os
import uuid
from collections.abc import Generator
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from fasttree.schema import arrow

_BATCH_ROWS, _FEWEST_BATCH_ROWS, _BATCH_BYTES = 2**17, 2048, 2**25
_BUFFER_BYTES = 2**16  # for each column; without one, a whole row group is loaded at once
_CODED_BYTES = 4  # a row; with fewer, the file holds a column as codes into a short dictionary
_DAY_MS = 86_400_000


class ParquetFile:
    """One file, or the `rows` of it: the `schema` and `read` of an `ArrowSource`."""

    def __init__(self, path: str | os.PathLike[str], rows: range | None = None) -> None:
        self._path, self._is_whole = os.fspath(path), rows is None
        with self._open() as file:
            self._metadata, stored = file.metadata, file.schema_arrow
        groups = list(map(self._metadata.row_group, range(self._metadata.num_row_groups)))
        self.group_starts = list(accumulate((group.num_rows for group in groups), initial=0))
        self.rows = range(self.group_starts[-1]) if rows is None else rows
        self._logical_types = {leaf.path: str(leaf.logical_type) for leaf in self._metadata.schema}
        self._row_bytes = {  # in the file, unpacked
            chunk.path_in_schema: chunk.total_uncompressed_size / max(1, chunk.num_values)
            for group in groups[:1]
            for chunk in map(group.column, range(group.num_columns))
        }
        places = {leaf.path: at for at, leaf in enumerate(self._metadata.schema)}
        self._is_ordered = {  # each column of categories
            field.name: _declares_order(field) and _has_dictionary(groups, places[field.name])
            for field in stored
            if pa.types.is_dictionary(field.type) and field.name in places
        }
        fields = [
            field.with_type(self._restored(pa.nulls(0, field.type), field.name).type)
            if field.name in self._logical_types
            else field
            for field in stored
        ]
        self.schema = pa.schema(fields, stored.metadata)

    @property
    def n_bytes(self) -> int:
        """About how many the rows take once they are typed."""
        return len(self.rows) * sum(map(_typed_bytes, self.schema.types))

    def read(self, indexes: list[int]) -> Generator[pa.RecordBatch]:
        fields, starts = [self.schema.field(index) for index in indexes], self.group_starts
        names, rows = [field.name for field in fields], self.rows
        coded = [
            field.name
            for field in fields
            if arrow.source_type_of(field.type) == "text"
            if self._row_bytes.get(field.name, np.inf) < _CODED_BYTES
        ]
        row_bytes = sum(_typed_bytes(one.type) + self._row_bytes.get(one.name, 0) for one in fields)
        n_rows = min(max(int(_BATCH_BYTES / row_bytes), _FEWEST_BATCH_ROWS), _BATCH_ROWS, rows.stop)
        groups = [
            g for g, end in enumerate(starts[1:]) if end > rows.start and starts[g] < rows.stop
        ]
        if not groups:
            return
        are_distinct = len(set(self.schema.names)) == len(self.schema)
        with self._open(metadata=self._metadata, read_dictionary=coded) as file:
            at, chosen = starts[groups[0]], names if are_distinct else None
            # A part of a file is read beside the others, which keep the other cores busy.
            for batch in file.iter_batches(n_rows, groups, chosen, use_threads=self._is_whole):
                part = batch.select(chosen or indexes)[max(0, rows.start - at) : rows.stop - at]
                yield pa.record_batch(list(map(self._restored, part.columns, names)), names)
                if (at := at + len(batch)) >= rows.stop:
                    break

    def _open(self, **settings: object) -> Any:
        from pyarrow import parquet  # takes 12 ms, which a CSV file is spared

        return parquet.ParquetFile(
            self._path,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds would overflow in the year 2262
            **settings,
        )

    def _restored(self, cells: pa.Array, name: str) -> pa.Array:
        """Parquet's own types that pyarrow leaves as bytes, and whether levels have an order."""
        if name in self._is_ordered and pa.types.is_dictionary(cells.type):
            coded, is_ordered = (cells.indices, cells.dictionary), self._is_ordered[name]
            return pa.DictionaryArray.from_arrays(*coded, ordered=is_ordered, safe=False)
        logical_type = self._logical_types.get(name)
        if logical_type == "Enum" and pa.types.is_binary(cells.type):
            return cells.cast(pa.string())
        if logical_type not in ("UUID", "Interval"):
            return cells
        items = getattr(cells, "storage", cells).to_pylist()
        known = [item for item in items if item is not None]
        if logical_type == "UUID":
            values = arrow.from_texts(str(uuid.UUID(bytes=item)) for item in known)
        else:  # months, which count as 30 days, days and milliseconds
            parts = np.frombuffer(b"".join(known), "<u4").reshape(-1, 3).astype(np.int64)
            values = arrow.from_numpy((parts @ [30 * _DAY_MS, _DAY_MS, 1]).view("m8[ms]"))
        is_known = np.array([item is not None for item in items], bool)
        return arrow.take(values, np.where(is_known, is_known.cumsum() - 1, -1))


def _declares_order(field: pa.Field) -> bool:
    """polars 1 marks an Enum only in a key of its own."""
    return field.type.ordered or any(key.startswith(b"_PL_ENUM") for key in field.metadata or ())


def _has_dictionary(groups: list[Any], place: int) -> bool:
    """Without one the order is lost, and pyarrow passes off that of the rows for it."""
    return any("DICTIONARY" in str(group.column(place).encodings) for group in groups)


def _typed_bytes(stored: pa.DataType) -> int:
    if pa.types.is_integer(stored) or pa.types.is_floating(stored):
        return stored.byte_width
    return {"boolean": 1, "text": 2}.get(str(arrow.source_type_of(stored)), 8)
