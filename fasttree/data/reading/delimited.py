"""Delimited text, as DuckDB sniffs and parses it. Any line that it rejects stops the reading."""

import glob
import gzip
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from fasttree.data.reading.cells import Cells
from fasttree.data.reading.options import USUAL_GAPS, Options
from fasttree.data.reading.source import Source
from fasttree.data.wording import counted, quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NOT_UTF8 = "name its encoding with --encoding, such as cp1252, latin-1 or utf-16"
_PADDING = " \t\r\n\x1a"


class Delimited(Source):
    """`unit` is what a line of this file was in the user's own: a line, a row or a column."""

    def __init__(
        self, database: "DuckDBPyConnection", path: Path, options: Options, unit: str = "line"
    ) -> None:
        super().__init__(database, options)
        self._path, self._unit = path, unit
        self._n_rows: int | None = None  # known after a survey
        self._gaps = sorted(USUAL_GAPS | options.markers)
        self._dialect: dict[str, Any] = {
            "quote": options.quote_mark,
            "escape": options.quote_mark,
            "comment": "",  # or a row that starts with # may vanish
            "compression": "gzip" if path.suffix.lower() == ".gz" else "none",
        }
        with self._open() as lines:
            if not any(
                line.strip(_PADDING) for line in itertools.islice(lines, options.skip, None)
            ):
                past = f" after --skip {options.skip}" if options.skip else ""
                raise ValueError(f"the file is empty{past}")
        self._sniff()

    def _sniff(self) -> None:
        options = self.options
        given = {"delim": options.sep, "skip": options.skip}
        self.sep, self._skip, has_header, columns = self._query(
            "SELECT Delimiter, SkipRows, HasHeader, Columns FROM sniff_csv({})",
            auto_type_candidates=["DOUBLE", "VARCHAR"],
            nullstr=self._gaps,
            ignore_errors=True,
            **{name: value for name, value in given.items() if value is not None},
        ).fetchall()[0]
        self.header = has_header if options.header is None else options.header
        self.kinds = ["numeric" if c["type"] == "DOUBLE" else "categorical" for c in columns]
        self._dialect |= {"delim": self.sep, "skip": self._skip}
        with self._open() as lines:
            above = "".join(itertools.islice(lines, self._skip)).strip()
        if above and options.skip is None:
            raise ValueError(
                f"the table seems to start below {quoted(above)}; add --skip {self._skip}"
            )
        first = self._scan("FROM {} LIMIT 1", header=False, ignore_errors=True).fetchall()
        self.first_row = [cell or "" for cell in (first[0] if first else [""] * len(columns))]

    def fetch(self, wanted: Sequence[int], as_text: Collection[int]) -> list[Cells]:
        # The sniffer's sample is nearly always right; if not, the whole file decides.
        if self._parser_can_convert():
            columns = super().fetch(wanted, as_text)
            if not self._rejected_numbers():
                return columns
            del columns
        self._survey()
        return super().fetch(wanted, as_text)

    def batches(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[list[Cells]]:
        self._survey()  # also finds a broken line before any result is written
        return super().batches(wanted, as_text)

    def all_rows(self) -> list[tuple[str | None, ...]]:
        """Every row as text, a header included."""
        rows = self._scan("FROM {}", header=False, store_rejects=True).fetchall()
        self._rejected_numbers()
        return rows

    def locate(self, row: int, cell: str) -> str:
        # Blank lines and line breaks in cells put a row further down than its index says.
        earliest = self._skip + bool(self.header) + row
        with self._open() as lines:
            later = itertools.islice(enumerate(lines), earliest, None)
            index = next((index for index, line in later if cell in line), earliest)
        return f"{self._unit} {index + 1}"

    def _survey(self) -> None:
        """Learn from the whole file which columns hold only numbers, and where its rows end."""
        indexes = range(len(self.kinds))
        tests = ", ".join(
            f"bool_and({self._number(i, '0')} IS NOT NULL OR c{i} IS NULL)" for i in indexes
        )
        filled = f"regexp_matches(concat({', '.join(f'c{i}' for i in indexes)}), '\\S')"
        n_rows, n_filled, *numeric = self._scan(
            f"SELECT count(*), max(n) FILTER ({filled}), {tests} "
            "FROM (SELECT row_number() OVER () AS n, * FROM {})",
            store_rejects=True,
        ).fetchall()[0]
        self._rejected_numbers()
        self.kinds = ["numeric" if is_numeric else "categorical" for is_numeric in numeric]
        self._n_rows = n_filled or 0
        if n_rows > self._n_rows:
            self.notes.append(f"Left out {counted(n_rows - self._n_rows, 'empty row')} at the end.")

    def _parser_can_convert(self) -> bool:
        with self._open() as lines:
            top = "".join(itertools.islice(lines, self._skip + 1, self._skip + 100))
        return self.options.decimal != "," and not re.search(r"\d_\d", top)

    def _select(self, wanted: Sequence[int], as_text: Collection[int]) -> "DuckDBPyConnection":
        numbers = {i for i in wanted if self.kinds[i] == "numeric" and i not in as_text}
        if self._n_rows is None:
            listing = ", ".join(f"c{index}" for index in wanted)
            gaps = sorted(self.text_gaps)
            return self._scan(
                f"SELECT {listing} FROM {{}}", numbers, nullstr=gaps, store_rejects=True
            )
        columns = (self._number(i, "NULL") if i in numbers else f"c{i}" for i in wanted)
        listing = ", ".join(f"{column} AS a{at}" for at, column in enumerate(columns))
        return self._scan(f"SELECT {listing} FROM {{}} LIMIT {self._n_rows}", store_rejects=True)

    def _number(self, index: int, gap: str) -> str:
        """SQL for a text column as numbers: `gap` for a gap's mark, and NULL for other text."""
        cell = f"replace(c{index}, '_', 'x')"  # DuckDB would read 2020_01 as one number
        if self.options.decimal == ",":
            cell = f"replace(replace({cell}, '.', 'x'), ',', '.')"
        elif self.options.presumed.decimal == ",":  # the column rules weigh either mark
            cell = f"replace({cell}, '.', 'x')"
        is_gap = f"list_contains($gaps, trim(c{index}))"
        return f"coalesce(TRY_CAST({cell} AS DOUBLE), CASE WHEN {is_gap} THEN {gap} END)"

    def _scan(
        self, query: str, numbers: Collection[int] = (), **settings: Any
    ) -> "DuckDBPyConnection":
        types = {f"c{i}": "DOUBLE" if i in numbers else "VARCHAR" for i in range(len(self.kinds))}
        fixed = {"header": self.header, "auto_detect": False, "hive_partitioning": False}
        return self._query(query.format("read_csv({})"), columns=types, **fixed | settings)

    def _query(self, query: str, **settings: Any) -> "DuckDBPyConnection":
        settings |= self._dialect
        arguments = ", ".join(["$path", *(f'"{name}" = ${name}' for name in settings)])
        bound = {"path": glob.escape(str(self._path)), **settings}
        if "$gaps" in query:
            bound["gaps"] = self._gaps
        return self.database.execute(query.format(arguments), bound)

    def _rejected_numbers(self) -> bool:
        """Whether the last scan met text among numbers. Any other reject but a blank is refused."""
        rejects = self.database.execute(
            "SELECT line, error_type::VARCHAR, csv_line, error_message FROM reject_errors "
            "WHERE trim(csv_line, ?) <> '' ORDER BY error_type = 'CAST', line LIMIT 1",
            [f"{_PADDING}{self.sep}"],
        ).fetchall()
        self.database.execute("DELETE FROM reject_errors")
        if rejects and rejects[0][1] != "CAST":
            self._refuse(*rejects[0])
        return bool(rejects)

    def _refuse(self, line: int, fault: str, text: str, message: str) -> NoReturn:
        text = text.strip()
        where = f"{self._unit} {line}, {quoted(text)},"
        if fault == "INVALID ENCODING" or "\0" in text:
            raise ValueError(f"{self._unit} {line} is not UTF-8 text; {NOT_UTF8}")
        if fault == "UNQUOTED VALUE":
            raise ValueError(
                f"{where} has a quote that does not enclose a cell; mend it, or name the "
                "quote character with --quote ('' for none)"
            )
        if fault not in ("TOO MANY COLUMNS", "MISSING COLUMNS"):
            raise ValueError(f"{where} cannot be read: {message.splitlines()[0]}")
        count = "more" if fault == "TOO MANY COLUMNS" else "fewer"
        others = f"the table's {len(self.kinds)}"
        advice = "mend it, or see --sep, --quote and --skip"
        if len(self.kinds) == 1 or line == self._skip + 2:
            others = "the line above it"
            advice = f"add --skip {line - 1} if the table starts there, or see --sep and --quote"
        if self.options.sep is None:
            others += f", split at {self.sep!r}"
            if re.search(r"\S  +\S.*  \S", text):
                advice = f"add --sep whitespace if spaces separate the columns; otherwise {advice}"
        raise ValueError(f"{where} has {count} cells than {others}; {advice}")

    def _open(self) -> IO[str]:
        opener: Any = gzip.open if self._dialect["compression"] == "gzip" else open
        return opener(self._path, "rt", encoding="utf-8-sig")
