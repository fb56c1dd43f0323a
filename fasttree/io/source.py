"""An open table, from which columns are fetched whole or in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from fasttree._wording import counted, listed
from fasttree.io.builder import ColumnBuilder
from fasttree.io.decoder import ColumnDecoder
from fasttree.io.names import unique_names
from fasttree.io.options import Options
from fasttree.schema.columns import FileStyle, SourceType
from fasttree.schema.file_column import FileColumn, text_column, tidy
from fasttree.schema.parsing import TextParser
from fasttree.schema.texts import Texts

_BATCH_CELLS = 2**23

Request = tuple[int, bool]  # a column's index, and whether it is wanted as text
Chunks = Generator[list[Texts | FileColumn], None, None]


class Source(ABC):
    """Columns are known to SQL by position alone, so no name from a file enters a query."""

    first_row: list[str]  # the names, where there is a header
    header: bool | None = None  # None where the format always names its columns
    is_header_certain = False  # whether it is text above numbers or dates
    typed = False  # whether the format itself tells text from numbers
    sep = ""  # of delimited text
    n_rows = 0  # as the format tells it, or a generous estimate
    n_key_columns = 0  # the last columns, which come from the names of folders
    n_sampled_parts = 0  # where only the first rows of each part are read
    # What a typed format says of its columns:
    stored_types: Sequence[SourceType | None] = ()  # None for a column of nulls
    unreadable: Collection[int] = ()  # lists, blobs and the like
    index_columns: Collection[int] = ()  # pandas' index
    sql_types: Mapping[int, str] = {}  # that a column's text can be cast back to

    def __init__(self, options: Options) -> None:
        self.options = options
        self.notes: list[str] = []
        self.names: list[str] = []
        self.titles: list[str] = []  # the names as written, "" where there is none

    @abstractmethod
    def chunks(self, requests: Sequence[Request]) -> Chunks:
        """Runs of rows, each column as text that is still to be read or as typed values."""

    def locate(self, row: int, cell: str) -> str:
        """Where a user finds a cell of the row with this index."""
        return f"row {row + 1}"

    def stored_type(self, index: int) -> SourceType | None:
        return self.stored_types[index] if index < len(self.stored_types) else None

    @property
    def style(self) -> FileStyle:
        options = self.options
        markers = None if options.missing is None else tuple(sorted(options.markers))
        return FileStyle(markers, options.decimal, options.date_format, self.sep)

    def parser(self) -> TextParser:
        return TextParser(self.style, self.options.presumed, self.locate, not self.typed)

    def name_columns(self) -> None:
        """Fill in `names` and `titles`, once `header` is settled."""
        width, given = len(self.first_row) - self.n_key_columns, self.options.names
        if given is not None and len(given) != width:
            raise ValueError(
                f"--names gives {counted(len(given), 'name')}, but the table has "
                f"{counted(width, 'column')}, those to drop included"
            )
        own = given or ([""] * width if self.header is False else self.first_row[:width])
        written = [*own, *self.first_row[width:]]
        self.titles = [title if self.typed else tidy(str(title)) for title in written]
        self.names = unique_names(self.titles)
        renamed = [
            new for old, new in zip(self.titles, self.names, strict=True) if old not in ("", new)
        ]
        if renamed:
            self.notes.append(f"Column names repeat; the later ones are called {listed(renamed)}.")

    def batches(
        self, wanted: Sequence[int], as_text: Collection[int], verbatim: Sequence[int] = ()
    ) -> Generator[list[FileColumn], None, None]:
        """A bounded number of rows at a time. The `verbatim` columns come last, as written."""
        requests = [(i, i in as_text) for i in wanted] + [(i, True) for i in verbatim]
        decoders = [
            ColumnDecoder(self.names[i], self.options, self.sep, i in as_text) for i in wanted
        ]
        with closing(self.chunks(requests)) as chunks:
            for batch in (batch for chunk in chunks for batch in _slices(chunk)):
                columns = [
                    decoder.decode(cells, self.typed) if isinstance(cells, Texts) else cells
                    for decoder, cells in zip(decoders, batch, strict=False)
                ]
                for index, cells in zip(verbatim, batch[len(wanted) :], strict=True):
                    columns.append(_verbatim(cells, self.sql_types.get(index, "VARCHAR")))
                yield [
                    column if column.name else replace(column, name=self.names[index])
                    for column, (index, _) in zip(columns, requests, strict=True)
                ]

    def fetch(self, wanted: Sequence[int], as_text: Collection[int]) -> list[FileColumn]:
        """Whole columns. One that turns out to be text only in a later batch is read again."""
        builders = {index: ColumnBuilder(self.names[index], self.n_rows) for index in wanted}
        for batch in self.batches(wanted, as_text):
            for builder, column in zip(builders.values(), batch, strict=True):
                builder.append(column)
        columns = {i: builder.column() for i, builder in builders.items() if not builder.is_mixed}
        if mixed := [index for index in wanted if index not in columns]:
            columns.update(zip(mixed, self.fetch(mixed, mixed), strict=True))
        return [columns[index] for index in wanted]


def _slices(chunk: list[Texts | FileColumn]) -> Iterator[list[Texts | FileColumn]]:
    n_rows, step = n_rows_of(chunk), max(1, _BATCH_CELLS // len(chunk))
    for start in range(0, n_rows, step):
        yield chunk if n_rows <= step else rows_of(chunk, slice(start, start + step))


def n_rows_of(chunk: list[Texts | FileColumn]) -> int:
    return len(chunk[0] if isinstance(chunk[0], Texts) else chunk[0].cells)


def rows_of(chunk: list[Texts | FileColumn], rows: slice) -> list[Texts | FileColumn]:
    return [cells[rows] if isinstance(cells, Texts) else cells.take(rows) for cells in chunk]


def _verbatim(cells: Texts | FileColumn, sql_type: str) -> FileColumn:
    if isinstance(cells, FileColumn):
        return replace(cells, sql_type=sql_type)
    codes = np.arange(len(cells), dtype=np.int32)
    if cells.is_valid is not None:
        codes[~cells.is_valid] = -1
    return text_column(cells, codes, sql_type=sql_type)
