"""A table that is read piece by piece, in several processes, with one decision for each column."""

import os
import re
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fasttree.io.addresses import is_address
from fasttree.io.archives import open_unpacked
from fasttree.io.formats import is_parquet, plain_errors
from fasttree.io.like import Like, Schema, options_like, schema_of
from fasttree.io.options import Options
from fasttree.io.parquet import ParquetFile
from fasttree.io.parts import Part, Parts, list_parts
from fasttree.io.reading import read
from fasttree.io.table import Table
from fasttree.schema.coding import factorize
from fasttree.schema.columns import Columns, FileStyle
from fasttree.schema.target import judge_task

_SAMPLE_CELLS = 3_000_000  # that decide the columns' kinds
_PIECE_BYTES = 2**26
_TEXT_SAMPLE_BYTES, _NUMBER_SAMPLE_BYTES = 2**20, 2**14
_SMALL_WHOLE = re.compile(rb"[,;\t|\n]-?\d{1,4}(?=[,;\t|\r\n])")  # may be kept in a byte or two
_ROW_COUNT = re.compile(r"\d rows?\b")
_MAX_OPENED = 8  # parts whose size is measured


@dataclass(frozen=True, eq=False)
class TablePlan:
    """What `plan_table` decided. It can be pickled, and sent to the process that reads a piece."""

    parts: list[Part]
    pieces: list[Part]  # the parts, with large Parquet files cut into runs of rows
    schema: Schema
    notes: list[str]
    _options: Options
    _header: bool | None

    def read(self, index: int) -> Table:
        """One piece, which may have no rows. Unless a model gave them, its levels are its own."""
        with closing(Parts(self.parts, self._options)) as source:
            source.parts, source.header = [self.pieces[index]], self._header
            return read(source, self.schema)


def plan_table(
    path: str | os.PathLike[str], *, like: Like | None = None, **keywords: Any
) -> TablePlan:
    """Decide a table's columns and task as `read_table` does, from the first rows of each piece.

    It takes the keywords of `read_table`. A table that is read `like` a model needs its target.
    """
    schema = None if like is None else schema_of(like)
    options, parts = options_like(schema, Options(**keywords)), list_parts(path)
    pieces = [piece for part in parts for piece in _cut(part)]
    with closing(Parts(parts, options)) as source:
        source.max_rows = max(1000, _SAMPLE_CELLS // len(source.first_row) // len(pieces))
        source.parts = [_first_rows(piece, source.max_rows + 1) for piece in pieces]
        sample = read(source, schema)
        sample.check_labelled()
        if schema is None:
            source.parts, source.max_rows = pieces, None
            schema, presumed = _schema_of_all_rows(source, sample), FileStyle(sep=source.sep)
            options = replace(options, decimal=schema.file_style.decimal, presumed=presumed)
    # A count of the sample's rows would pass for one of all.
    notes = [n for n in sample.notes if not (source.n_sampled_parts and _ROW_COUNT.search(n))]
    # The sample was checked; one piece may well lack a column's values.
    header, target = None if source.typed else source.header, sample.target_name
    options = replace(options, target=target, header=header, force=True)
    schema = replace(schema, target_name=target)
    return TablePlan(parts, pieces, schema, notes, options, source.header)


def estimate_memory(path: str | os.PathLike[str]) -> int:
    """About how many bytes a table takes once it is typed, or 0 for a pipe or a workbook.

    A few parts are measured, and the rest are taken to be as dense. Compressed text is counted
    at five times its size on disk.
    """
    files = [part.path for part in list_parts(path) if os.path.isfile(part.path)]
    measured = files[:: max(1, len(files) // _MAX_OPENED)]
    n_measured = sum(map(os.path.getsize, measured))
    if not n_measured:
        return 0
    return sum(map(_typed_bytes, measured)) * sum(map(os.path.getsize, files)) // n_measured


def _typed_bytes(path: str) -> int:
    if is_parquet(path):
        with plain_errors(path):
            return ParquetFile(Path(path).absolute()).n_bytes
    try:
        with open_unpacked(Path(path)) as stream:
            top = stream.read(_TEXT_SAMPLE_BYTES)
    except (OSError, EOFError):  # reading the table will name the cause
        return 0
    if not top or b"\0" in top[:64]:
        return 0
    with open(path, "rb") as file:
        size = os.path.getsize(path) * (1 if top.startswith(file.read(64)) else 5)
    n_cells = top.count(b"\n") + max(map(top.count, b",;\t|"))
    start = top[:_NUMBER_SAMPLE_BYTES]
    n_small = len(_SMALL_WHOLE.findall(start)) * size // len(start)
    return max(0, 8 * n_cells * size // len(top) - 7 * n_small)


def _cut(part: Part) -> list[Part]:
    if is_address(part.path):
        raise ValueError("a server's table is not read in partitions; export it as Parquet")
    if not os.path.isfile(part.path):
        open(part.path).close()  # raises the system's own error
        raise ValueError(f"{part.path} is not a file, so it cannot be read in pieces")
    if not is_parquet(part.path):
        return [part]
    with plain_errors(part.path):
        file = ParquetFile(Path(part.path).absolute())
    n_pieces = max(1, round(file.n_bytes / _PIECE_BYTES))
    ends, step = [0], len(file.rows) / n_pieces
    for end in (round(step * index) for index in range(1, n_pieces + 1)):
        # To start inside a row group, a reader must decode the rows before, so an end nearby wins.
        nearest = min(file.group_starts, key=lambda start: abs(start - end))
        ends.append(nearest if 2 * abs(nearest - end) < step else end)
    return [replace(part, rows=range(*pair)) for pair in pairwise(ends)]


def _first_rows(piece: Part, n_rows: int) -> Part:
    n_rows += len(piece.delta.deleted) if piece.delta else 0
    return piece if piece.rows is None else replace(piece, rows=piece.rows[:n_rows])


def _schema_of_all_rows(source: Parts, sample: Table) -> Schema:
    """The sample's columns without their categories, and its classes, whose type all labels get."""
    columns = Columns(
        column if column.kind == "ordinal" else replace(column, levels=())
        for column in sample.X.columns
    )
    columns.file_style = sample.X.columns.file_style
    is_open = source.n_sampled_parts and not source.options.task and sample.y.dtype.kind in "iu"
    is_regression = sample.task == "regression" or (is_open and _has_many_values(source, sample))
    return Schema(
        columns, classes=None if is_regression else np.unique(sample.y), knows_levels=False
    )


def _has_many_values(source: Parts, sample: Table) -> bool:
    """A sorted target may have few values in the sample, and many in all."""
    values, parser = np.unique(sample.y), source.parser()
    label = source.names.index(sample.target_name)
    with closing(source.batches({label: None})) as batches:
        for batch, _ in batches:
            if not batch[label].is_text:
                column = parser.clean(batch[label])
                values = np.union1d(values, factorize(column.cells[~column.missing()])[0])
            if judge_task(values) == "regression":
                return True
    return False
