"""Any format that comes as Arrow batches, and so tells the types of its columns."""

from collections.abc import Callable, Generator, Sequence

import pyarrow as pa

from fasttree.io.options import Options
from fasttree.io.periods import period_starts
from fasttree.io.source import Chunks, Request, Source, read_ahead
from fasttree.schema.arrow import source_type_of
from fasttree.schema.columns import Kind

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
            "date" if is_period else source_type_of(stored)
            for stored, is_period in zip(schema.types, self._periods, strict=True)
        ]

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        indexes = list(dict.fromkeys(index for index, _ in requests))
        for batch in read_ahead(self._read(indexes)):
            columns = dict(zip(indexes, batch.columns, strict=True))
            yield [self._cells(columns[index], index, kind) for index, kind in requests]

    def _cells(self, cells: pa.Array, index: int, kind: Kind | None) -> pa.Array:
        if (starts := self._periods[index]) is None:
            return cells
        ordinals = getattr(cells, "storage", cells)
        return ordinals if kind == "numeric" else starts(ordinals)  # a model may know the ordinals
