"""Reading rows to predict, in batches."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttree.io.fitted import FittedReader, name_columns, remembered_options
from fasttree.io.like import Like, schema_of
from fasttree.io.names import Reference, find, find_all
from fasttree.io.options import Options
from fasttree.io.parts import open_source
from fasttree.io.table import describe_rows
from fasttree.schema.features import Features
from fasttree.schema.file_column import FileColumn
from fasttree.schema.texts import Texts


@dataclass(frozen=True, eq=False)
class RowBatch:
    """Consecutive rows of a file."""

    X: Features
    kept: dict[str, FileColumn]  # the columns in `keep`, as they were written

    def take(self, rows: slice) -> "RowBatch":
        if rows.stop - rows.start >= self.X.n_rows:
            return self
        return RowBatch(self.X[rows], {name: _take(one, rows) for name, one in self.kept.items()})


def _take(column: FileColumn, rows: slice) -> FileColumn:
    cells = column.cells[rows]
    if not isinstance(column.levels, Texts):
        return replace(column, cells=cells)
    # Here each row has a text of its own, and the others' need not be written out.
    cells = np.where(cells < 0, -1, cells - rows.start)
    return replace(column, cells=cells, levels=column.levels[rows])


def read_batches(
    path: str | os.PathLike[str],
    like: Like,
    notes: list[str] | None = None,
    *,
    target: Reference | None = None,
    drop: Any = (),
    keep: Any = (),
    categorical: Any = (),
    **options: Any,
) -> Generator[RowBatch, None, None]:
    """Yield every row's values for the columns of a model, and add to `notes` what was found.

    The keywords are those of `read_table`. `target` and `drop` name columns to pass over, which
    matters only where the rest are matched by position. Numeric columns that the model does not
    split on may come as missing values. An error may come after the last batch, since only then
    is it known that a column is empty.
    """
    schema, notes = schema_of(like), [] if notes is None else notes
    columns = schema.columns
    with open_source(path, remembered_options(Options(**options), columns, notes)) as source:
        name_columns(source, columns)
        ignored = find_all(drop, source.names)
        ignored += [] if target is None else [find(target, source.names)]
        reader = FittedReader(
            source, columns, ignored, categorical, schema.target_name, schema.used
        )
        kept, n_rows = find_all(keep, source.names), 0
        with closing(source.batches(reader.wanted, reader.as_text, kept)) as batches:
            for batch in batches:
                rows = np.arange(n_rows, n_rows + len(batch[0].cells))
                n_rows += len(rows)
                own, copies = batch[: len(reader.wanted)], batch[len(reader.wanted) :]
                yield RowBatch(reader.features(own, rows), {one.name: one for one in copies})
        if not n_rows:
            raise ValueError("the table has no rows")
        reader.check()
        notes += [f"{describe_rows(n_rows, source.header)}.", *source.notes, *reader.notes()]
