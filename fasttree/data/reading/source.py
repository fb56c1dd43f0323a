"""A file that DuckDB has open, from which columns are fetched whole or in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.reading.cells import Cells, tidy
from fasttree.data.reading.names import unique_names
from fasttree.data.reading.options import USUAL_GAPS, Options
from fasttree.data.schema import Kind
from fasttree.data.wording import counted, listed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BATCH_CELLS = 500_000


class Source(ABC):
    """Columns are known to SQL by position alone, so no user's text enters a query."""

    typed = False  # whether the format itself tells text from numbers
    header: bool | None = None  # None where the format always names its columns
    sep: str | None = None
    booleans: Collection[int] = ()  # the columns that the format stores as such
    first_row: list[str]  # the names, where there is a header
    kinds: list[Kind | None]  # as the parser sees them; None for lists, blobs and the like

    def __init__(self, database: "DuckDBPyConnection", options: Options) -> None:
        self.database = database
        self.options = options
        usual = options.missing is None and not self.typed
        self.text_gaps = USUAL_GAPS if usual else options.markers | {""}
        self.notes: list[str] = []
        self.names: list[str] = []
        self.titles: list[str] = []  # the names as written, "" where there is none

    def name_columns(self) -> None:
        """Fill in `names` and `titles`, once `header` is settled."""
        width, given = len(self.first_row), self.options.names
        if given is not None and len(given) != width:
            raise ValueError(
                f"--names gives {counted(len(given), 'name')}, but the table has "
                f"{counted(width, 'column')}, those to drop included"
            )
        written = given or ([""] * width if self.header is False else self.first_row)
        self.titles = [title if self.typed else tidy(str(title)) for title in written]
        self.names = unique_names(self.titles)
        renamed = [
            new for old, new in zip(self.titles, self.names, strict=True) if old not in ("", new)
        ]
        if renamed:
            self.notes.append(f"Column names repeat; the later ones are called {listed(renamed)}.")

    def fetch(self, wanted: Sequence[int], as_text: Collection[int]) -> list[Cells]:
        """Whole columns."""
        self.database.execute("SET streaming_buffer_size = '256MB'")  # keeps every thread busy
        arrays = self._select(wanted, as_text).fetchnumpy().values()
        return [
            self._cells(index, as_text, array) for index, array in zip(wanted, arrays, strict=True)
        ]

    def batches(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[list[Cells]]:
        """The same columns, a bounded number of rows at a time."""
        result = self._select(wanted, as_text)
        while rows := result.fetchmany(max(1, _BATCH_CELLS // len(wanted))):
            grid = np.array(rows, dtype=object)
            yield [self._cells(index, as_text, grid[:, at]) for at, index in enumerate(wanted)]

    def locate(self, row: int, cell: str) -> str:
        """Where a user finds a cell of the row with this index."""
        return f"row {row + 1}"

    @abstractmethod
    def _select(self, wanted: Sequence[int], as_text: Collection[int]) -> "DuckDBPyConnection":
        """Start the query for these columns."""

    def _cells(self, index: int, as_text: Collection[int], array: NDArray[Any]) -> Cells:
        name, kind = self.names[index], self.kinds[index]
        if index in as_text or kind is None or kind == "categorical":
            return Cells.of_text(name, array.tolist())
        values = np.ma.getdata(array)
        if values.dtype == object:
            values = values.astype(np.float64)
        elif np.ma.is_masked(array):
            narrowest = np.promote_types(values.dtype, np.float32)
            values = np.where(np.ma.getmaskarray(array), np.nan, values.astype(narrowest))
        return Cells(name, values, kind)
