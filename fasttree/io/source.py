"""An open table, from which columns are fetched whole or in batches."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

import pyarrow as pa

from fasttree._wording import counted, listed, option
from fasttree.io.builder import ColumnBuilder
from fasttree.io.decoder import ColumnDecoder
from fasttree.io.names import unique_names
from fasttree.io.options import Options
from fasttree.schema import arrow
from fasttree.schema.columns import FileStyle, Kind, SourceType
from fasttree.schema.file_column import FileColumn, tidy
from fasttree.schema.parsing import TextParser

_BATCH_CELLS = 2**23
_N_AHEAD = 2  # with one, each thread would wait whenever the other had a slow turn

Item = TypeVar("Item")
Wanted = Mapping[int, Kind | None]  # the indexes of some columns, and their kinds where known
Request = tuple[int, Kind | None]
Chunk = list[pa.Array | FileColumn]  # a workbook's cells of several types do not fit Arrow
Chunks = Generator[Chunk, None, None]


class Source(ABC):
    """A format gives `first_row` and `chunks`. For one that comes as Arrow, see `ArrowSource`."""

    first_row: list[str]  # the names, where there is a header
    header: bool | None = None  # None where the format always names its columns
    is_header_certain = False  # whether it is text above numbers or dates
    typed = False  # whether the format itself tells text from numbers
    sep = ""  # of delimited text
    # Decoding beside the joining saves a tenth, but Ctrl-C waits for a batch, which must be quick.
    decodes_ahead = False
    n_rows = 0  # as the format tells it, or a generous estimate
    n_key_columns = 0  # the last columns, which come from the names of folders
    n_sampled_parts = 0  # where only the first rows of each part are read
    # What a typed format says of its columns:
    stored_types: Sequence[SourceType | None] = ()  # None for nulls; "other" for lists and the like
    index_columns: Collection[int] = ()  # pandas' index
    untyped_columns: Collection[int] = ()  # their text is read as that of a CSV file is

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

    def is_typed(self, index: int) -> bool:
        return self.typed and index not in self.untyped_columns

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
                f"{option('names')} gives {counted(len(given), 'name')}, but the table has "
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
        self, wanted: Wanted, copied: Sequence[int] = ()
    ) -> Generator[tuple[dict[int, FileColumn], list[pa.Array]], None, None]:
        """A bounded number of rows at a time: the `wanted` columns, and the `copied` as written."""
        requests: list[Request] = [*wanted.items(), *((i, "categorical") for i in copied)]
        decoders = {
            i: ColumnDecoder(self.names[i], kind, self.options, self.sep, self.is_typed(i))
            for i, kind in wanted.items()
        }
        with closing(self.chunks(requests)) as chunks:
            for batch in (batch for chunk in chunks for batch in _slices(chunk)):
                pairs = zip(decoders.items(), batch, strict=False)
                columns = {index: decoder.decode(cells) for (index, decoder), cells in pairs}
                yield columns, list(map(_as_arrow, batch[len(wanted) :]))

    def fetch(self, wanted: Wanted, narrows: bool = False) -> dict[int, FileColumn]:
        """Whole columns. One that turns out to be text only in a later batch is read again."""
        builders = {i: ColumnBuilder(self.names[i], self.n_rows, narrows) for i in wanted}
        batches = self.batches(wanted)
        with closing(read_ahead(batches) if self.decodes_ahead else batches) as batches:
            for batch, _ in batches:
                for index, column in batch.items():
                    builders[index].append(column)
        mixed: Wanted = {i: "categorical" for i, builder in builders.items() if builder.is_mixed}
        again = self.fetch(mixed) if mixed else {}
        return {index: again.get(index) or builders[index].column() for index in wanted}


def read_ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items. While one is in use, another thread reads the next."""
    with ThreadPoolExecutor(1) as thread:
        try:
            ahead = deque(thread.submit(next, items, None) for _ in range(_N_AHEAD))
            while (item := ahead.popleft().result()) is not None:
                ahead.append(thread.submit(next, items, None))
                yield item
        finally:
            thread.submit(items.close)  # after the items that it may be reading


def n_rows_of(chunk: Chunk) -> int:
    return len(chunk[0].cells if isinstance(chunk[0], FileColumn) else chunk[0])


def rows_of(chunk: Chunk, rows: slice) -> Chunk:
    return [cells.take(rows) if isinstance(cells, FileColumn) else cells[rows] for cells in chunk]


def _slices(chunk: Chunk) -> Iterator[Chunk]:
    n_rows, step = n_rows_of(chunk), max(1, _BATCH_CELLS // len(chunk))
    for start in range(0, n_rows, step):
        yield chunk if n_rows <= step else rows_of(chunk, slice(start, start + step))


def _as_arrow(cells: pa.Array | FileColumn) -> pa.Array:
    is_coded = isinstance(cells, FileColumn)
    return arrow.take(arrow.from_texts(cells.levels), cells.cells) if is_coded else cells
