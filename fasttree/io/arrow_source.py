"""Any format that comes as Arrow batches, and so tells the types of its columns."""

from collections.abc import Callable, Generator, Sequence

import numpy as np
import pyarrow as pa

from fasttree.io.options import Options
from fasttree.io.periods import period_starts
from fasttree.io.source import Chunks, Request, Source, read_ahead
from fasttree.schema import arrow
from fasttree.schema.columns import Kind, SourceType

# Given the indexes of some columns, it yields batches of just those, in that order.
ReadBatches = Callable[[list[int]], Generator[pa.RecordBatch]]

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


class ArrowSource(Source):
    """`read` may be called several times. `n_rows` need not be exact."""

    typed = True

    def __init__(
        self, schema: pa.Schema, read: ReadBatches, options: Options, n_rows: int = 0
    ) -> None:
        super().__init__(options)
        if not schema.names:
            raise pa.ArrowInvalid("it has no columns")
        self._read, self.n_rows = read, n_rows
        self.first_row = ["" if x.startswith("__index_level_") else x for x in schema.names]
        try:
            index = (schema.pandas_metadata or {"index_columns": ()})["index_columns"]
            self.index_columns = {at for at, name in enumerate(schema.names) if name in index}
            self._periods = list(map(period_starts, schema))
        except (ValueError, LookupError, TypeError) as error:
            raise pa.ArrowInvalid("its metadata is damaged") from error
        self.stored_types = [
            "date" if is_period else _source_type(stored)
            for stored, is_period in zip(schema.types, self._periods, strict=True)
        ]

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        indexes = list(dict.fromkeys(index for index, _ in requests))
        for batch in read_ahead(self._read(indexes)):
            columns = dict(zip(indexes, batch.columns, strict=True))
            yield [self._cells(columns[index], index, kind) for index, kind in requests]

    def _cells(self, cells: pa.Array, index: int, kind: Kind | None) -> pa.Array:
        if _is_numeric_text(cells.type):  # as text it keeps all its digits
            return cells.storage if kind == "categorical" else cells.storage.cast(pa.float64())
        if pa.types.is_interval(cells.type):
            return _durations(cells)
        if self.stored_types[index] != "other":
            cells = getattr(cells, "storage", cells)
        starts = self._periods[index]
        return starts(cells) if starts and kind != "numeric" else cells  # a model may know ordinals


def _source_type(stored: pa.DataType) -> SourceType | None:
    """An extension of a number type counts as that type, whether or not pyarrow knows it."""
    if pa.types.is_interval(stored):
        return "duration"
    is_number = arrow.source_type_of(getattr(stored, "storage_type", stored)) == "number"
    return "number" if is_number or _is_numeric_text(stored) else arrow.source_type_of(stored)


def _is_numeric_text(stored: pa.DataType) -> bool:
    """PostgreSQL's numeric, which no decimal type of Arrow's can hold."""
    return isinstance(stored, pa.OpaqueType) and stored.type_name == "numeric"


def _durations(intervals: pa.Array) -> pa.Array:
    """A month counts as 30 days, as in Parquet."""
    parts = np.frombuffer(
        intervals.buffers()[1] or b"", _INTERVAL, intervals.offset + len(intervals)
    )
    days = 30 * parts["months"].astype(np.int64) + parts["days"]
    counts = (days * 86_400_000_000 + parts["nanoseconds"] // 1000)[intervals.offset :]
    return arrow.from_numpy(counts.view("m8[us]"), arrow.validity(intervals))
