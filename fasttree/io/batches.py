"""Reading rows to predict, in batches."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fasttree.io.fitted import FittedReader, name_columns, remembered_options
from fasttree.io.like import Like, schema_of
from fasttree.io.names import Reference, find, find_all
from fasttree.io.options import Options
from fasttree.io.parts import open_source
from fasttree.io.table import describe_rows
from fasttree.schema.features import Features


@dataclass(frozen=True, eq=False)
class RowBatch:
    """Consecutive rows of a file."""

    X: Features
    kept: dict[str, pa.Array]  # the columns in `keep`, as they were written

    def take(self, rows: slice) -> "RowBatch":
        if rows.stop - rows.start >= self.X.n_rows:
            return self
        return RowBatch(self.X[rows], {name: one[rows] for name, one in self.kept.items()})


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
        with closing(source.batches(reader.wanted, kept)) as batches:
            for batch, copies in batches:
                own = list(batch.values())
                rows = np.arange(n_rows, n_rows := n_rows + len(own[0].cells))
                names = (source.names[index] for index in kept)
                yield RowBatch(reader.features(own, rows), dict(zip(names, copies, strict=True)))
        if not n_rows:
            raise ValueError("the table has no rows")
        reader.check()
        notes += [f"{describe_rows(n_rows, source.header)}.", *source.notes, *reader.notes()]
