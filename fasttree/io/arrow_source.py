"""Any format that comes as Arrow batches, and so tells the types of its columns."""

from collections.abc import Callable, Generator, Sequence

import pyarrow as pa

from fasttree.io.options import Options
from fasttree.io.periods import period_starts
from fasttree.io.source import Chunks, Request, Source, read_ahead
from fasttree.schema.arrow import source_type_of
from fasttree.schema.columns import Kind, SourceType

# Given the indexes of some columns, it yields batches of just those, in that order.
ReadBatches = Callable[[list[int]], Generator[pa.RecordBatch]]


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
        if self.stored_types[index] != "other":
            cells = getattr(cells, "storage", cells)
        starts = self._periods[index]
        return starts(cells) if starts and kind != "numeric" else cells  # a model may know ordinals


def _source_type(stored: pa.DataType) -> SourceType | None:
    """An extension of a number type counts as that type, whether or not pyarrow knows it."""
    is_number = source_type_of(getattr(stored, "storage_type", stored)) == "number"
    return "number" if is_number else source_type_of(stored)
