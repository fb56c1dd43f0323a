"""Reading a file: whole, to learn from or like a model, or in batches to predict."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fasttree._wording import quoted
from fasttree.io.fitted import FittedReader
from fasttree.io.like import Like, Schema, options_like, schema_of
from fasttree.io.names import find_all
from fasttree.io.options import Options, Orders, Reference, References
from fasttree.io.parts import open_source
from fasttree.io.source import Source
from fasttree.io.table import Table, describe_rows
from fasttree.io.training import TrainingReader
from fasttree.schema.columns import Level
from fasttree.schema.features import Features
from fasttree.schema.target import Task


@dataclass(frozen=True, eq=False)
class RowBatch:
    """Consecutive rows of a file."""

    X: Features
    kept: dict[str, pa.Array]  # the columns in `keep`, as they were written
    unseen: dict[str | int, list[Level]]  # by column, some levels so far that the model lacks

    def take(self, rows: slice) -> "RowBatch":
        if rows.stop - rows.start >= self.X.n_rows:
            return self
        kept = {name: cells[rows] for name, cells in self.kept.items()}
        return RowBatch(self.X[rows], kept, self.unseen)


def read_table(
    path: str | os.PathLike[str],
    *,
    like: Like | None = None,
    target: Reference | None = None,
    drop: References = (),
    keep: References = (),
    categorical: References = (),
    ordered: Orders | None = None,
    set_aside: References = (),
    extra: References = (),
    task: Task | None = None,
    transpose: bool = False,
    names: str | Sequence[str] | None = None,
    header: bool | None = None,
    sep: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    skip_after_header: int | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    table: str | None = None,
    query: str | None = None,
    force: bool = False,
) -> Table:
    """Read a table from a file, a folder of parts or a database.

    A column is given by its name or by its index from 0. What is left as None is worked out from
    the file.

    Parameters
    ----------
    path : str or path-like
        A file, which may be compressed: delimited text, Parquet, a workbook, Feather, ORC, JSON
        lines, ARFF, Stata, SPSS, SAS, SQLite or DuckDB. Or a Delta table, a folder or glob of
        parts, a `postgresql://` address, or "-" for standard input.
    like : fitted model or Table, default=None
        Read the file in these columns, with this target and in this style. A new class is kept,
        and a row with no label is left out. `keep` and `task` then change nothing.
    target : str or int, default=None
        The column to predict; by default the last, or that of `like`.
    drop : column or list of columns, default=()
        Columns to leave out.
    keep : column or list of columns, default=()
        Columns to keep although they look like ids.
    categorical : column or list of columns, default=()
        Columns to read as categories, spelled as in the file.
    ordered : dict, default=None
        Ordinal columns, each with all its levels from the lowest up, such as
        `{"state": ["poor", "fair", "good"]}`. Parquet's ordered categories need no entry.
    set_aside : column or list of columns, default=()
        Columns, such as groups or weights, that go into `Table.set_aside` and not into `X`.
    extra : column or list of columns, default=()
        Columns to copy into `Table.extra`.
    task : {"classification", "regression"}, default=None
        By default, text and up to 20 distinct whole numbers are classes.
    transpose : bool, default=False
        Whether the file has one sample in each column.
    names : str or list of str, default=None
        Names for all the columns, dropped ones included. In a str, commas separate them.
    header : bool, default=None
        Whether the first row holds names.
    sep : str, default=None
        The separator: a character, "tab" or "whitespace".
    quote : str, default=None
        The character that encloses cells, or "" for none.
    escape : str, default=None
        What stands before a quote inside a quoted cell.
    decimal : {".", ","}, default=None
        The decimal mark.
    date_format : str, default=None
        A `strptime` format, such as "%d/%m/%Y".
    skip : int, default=None
        The number of lines above the table.
    skip_after_header : int, default=None
        The number of rows of units or questions under the header.
    encoding : str, default=None
        Any codec of Python's. None is UTF-8; it is never guessed.
    missing : str, number or list of them, default=None
        What marks a missing value. In text columns it replaces NA, ?, null and the like.
    sheet : str, default=None
        A workbook's sheet; by default the first that is visible and has cells.
    table : str, default=None
        A database's table or view, or a file in a ZIP archive, if there are several.
    query : str, default=None
        One SELECT statement, in place of `table`. The database is only read.
    force : bool, default=False
        Whether to go on where a column only looks wrong. The refusal says when this applies.

    Returns
    -------
    Table
        With `like`, its `y` is None if the file has no labels and `target` is not given.

    Raises
    ------
    ValueError
        If the file is damaged or could be read in two ways. The message names the line, and the
        keyword that settles it.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species", drop="year")
    >>> model = ft.DecisionTreeClassifier(max_depth=2).fit(table.X, table.y)
    >>> test = ft.read_table("examples/penguins.csv", like=model)
    >>> test.X.shape, test.target_name
    ((344, 6), 'species')
    """
    keywords = {name: value for name, value in locals().items() if name not in ("path", "like")}
    schema = None if like is None else schema_of(like)
    with open_source(path, options_like(schema, Options(**keywords))) as source:
        result = read(source, schema)
    if not len(result.rows):
        labelled = "" if result.y is None else f" with a label in {quoted(result.target_name)}"
        raise ValueError(f"the table has no rows{labelled}")
    return result


def read(source: Source, schema: Schema | None = None) -> Table:
    """All rows of an open source. Without a schema, what each column is is decided from them."""
    return (TrainingReader(source) if schema is None else FittedReader(source, schema)).table()


def read_batches(
    path: str | os.PathLike[str], like: Like, notes: list[str] | None = None, **keywords: Any
) -> Generator[RowBatch]:
    """Yield every row's values for the columns of a model, and add to `notes` what was found.

    The keywords are those of `read_table`, but `keep` copies columns. `target` and `drop` name
    columns to pass over, which matters only where the rest are matched by position. Numeric columns
    that the model does not split on may come as missing values. An error may come after the last
    batch, since only then is it known that a column is empty.
    """
    schema, n_rows = schema_of(like), 0
    with open_source(path, options_like(schema, Options(**keywords))) as source:
        reader = FittedReader(source, schema, only_predicts=True)
        kept = {source.names[index]: index for index in find_all(source.options.keep, source.names)}
        with closing(source.batches(reader.wanted, list(kept.values()))) as batches:
            for columns, copies in batches:
                reader.hold(columns, n_rows)
                n_rows += len(reader.rows)
                copied = dict(zip(kept, copies, strict=True))
                yield RowBatch(reader.features(), copied, reader.matcher.unseen)
        if not n_rows:
            raise ValueError("the table has no rows")
        reader.check()
        if notes is not None:
            notes += [f"{describe_rows(n_rows, source.header)}.", *reader.notes()]
