"""Delimited text, as DuckDB parses it. A line that does not fit the table stops the reading."""

import codecs
import csv
import itertools
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from fasttree._wording import counted, quoted
from fasttree.io import layout
from fasttree.io.database import literal, n_threads_of, path_literal, plain_errors
from fasttree.io.dialect import (
    MAX_LINE_BYTES,
    Dialect,
    find_dialect,
    has_backslash_quotes,
)
from fasttree.io.options import Options
from fasttree.io.source import Chunks, Request, Source
from fasttree.schema.arrow import read_chunks
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NOT_UTF8 = "name its encoding with --encoding, such as cp1252, latin-1 or utf-16"
_SAMPLE_LINES, _SAMPLE_BYTES = 300, 2**17  # that decide the dialect and the layout
_MAX_PREAMBLE_LINES = 5000  # of comments, which do not count among those
_BLOCK_BYTES = 2**22
_MAX_REJECTS = 100_000
_MANY_COLUMNS = 200  # each of DuckDB's threads takes over 32 kB for each column
_HASH_CELL = re.compile(r"#(?:\d+|[#A-Z][^a-z\s]*)")  # such as #5, ##### and #WERT!
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # as Excel reads it


class EmptyFileError(ValueError):
    """A file holds nothing but white space."""


class Delimited(Source):
    """`path` holds UTF-8, `label` names it in messages, and `folder` takes temporary files."""

    def __init__(
        self, database: "DuckDBPyConnection", path: Path, options: Options, label: str, folder: Path
    ) -> None:
        super().__init__(options)
        self._database, self._path, self._label, self._folder = database, path, label, folder
        lines = self._read_top()
        self.dialect, width = self._find_dialect(lines)
        self.sep = self.dialect.sep
        ends, rows = zip(*self.dialect.split(lines), strict=True)
        if all(map(layout.is_blank, rows)):
            raise ValueError("the table has no rows")
        self._layout = found = layout.find_layout(rows, width, options, "line")
        self._line_ends = [self._n_skipped + end for end in (0, *ends)][found.n_above :]
        self.first_row, self.header = found.first_row, found.header
        self.is_header_certain = found.is_header_certain
        self.notes += found.notes
        self._is_header_whole = len(rows[found.n_above]) == width
        data = rows[found.n_above + 1 :]
        self._has_hash_cells = any(layout.is_comment(row) for row in data if len(row) == width)
        self._line_bytes = max(MAX_LINE_BYTES, 4 * max(map(len, lines)))
        self.n_rows = int(1.2 * len(lines) * path.stat().st_size / sum(map(len, lines)))
        if len(self.first_row) != width:
            line = self._line_ends[0] + 1
            count = "more" if len(self.first_row) > width else "fewer"
            raise ValueError(
                f"line {line}, {quoted(lines[line - 1 - self._n_skipped].strip())}, has {count} "
                f"cells than the lines below it, split at {self.sep!r}; add --skip {line} if the "
                "table starts below it, or see --sep and --quote"
            )

    def _read_top(self) -> list[str]:
        """The first lines after those to skip."""
        self._n_skipped, n_lines, n_bytes = self.options.skip or 0, 0, 0
        lines: list[str] = []
        with open(self._path, encoding="utf-8-sig", newline="\n") as text:
            for line in itertools.islice(text, self._n_skipped, None):
                if not (lines or line.strip(layout.PADDING)):
                    self._n_skipped += 1
                    continue
                lines.append(line)
                if line[0] != "#" or len(lines) > _MAX_PREAMBLE_LINES:
                    n_lines, n_bytes = n_lines + 1, n_bytes + len(line)
                if n_lines == _SAMPLE_LINES or (n_bytes > _SAMPLE_BYTES and n_lines > 12):
                    break
        if not lines:
            past = f" after --skip {self.options.skip}" if self.options.skip else ""
            raise EmptyFileError(f"the file is empty{past}")
        if 10 * lines[0].count("\0") > len(lines[0]):  # UTF-16 can pass for UTF-8
            raise UnicodeError
        return lines

    def _find_dialect(self, lines: list[str]) -> tuple[Dialect, int]:
        options, escape = self.options, self.options.escape
        if len(lines) > 1 and (declared := _SEP_LINE.fullmatch(lines[0])):
            self.notes.append(f"Took the separator {declared[1]!r} from the first line.")
            options = replace(options, sep=options.sep or declared[1])
            self._n_skipped += 1
            del lines[0]
        if escape is None and options.quote in (None, '"'):
            with open(self._path, "rb") as file:
                escape = "\\" if has_backslash_quotes(file.read(_BLOCK_BYTES)) else None
        dialect, width = find_dialect(lines, options, escape)
        for is_found, how in (
            (dialect.sep == "whitespace" and not options.sep, "spaces separate the columns"),
            (dialect.quote == "'" and not options.quote, "single quotes enclose cells"),
            (escape and not options.escape, "a backslash escapes a quote"),
        ):
            if is_found:
                self.notes.append(f"In this file, {how}.")
        return dialect, width

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        path, settings = self._body()
        settings |= {
            # All is read as text, so that one pass serves whatever a column turns out to be.
            "columns": {f"c{index}": "VARCHAR" for index in range(len(self.first_row))},
            # With '', a line could end in extra empty cells. A lone column's blank lines need it.
            "nullstr": "\x01" if len(self.first_row) > 1 else "",
            "auto_detect": False,
            "hive_partitioning": False,
            "compression": "none",
            "comment": "",
            "max_line_size": self._line_bytes,
            "store_rejects": True,
            "rejects_limit": _MAX_REJECTS,
        }
        if is_wide := len(self.first_row) > _MANY_COLUMNS:
            settings["buffer_size"] = 2 * self._line_bytes
        arguments = ", ".join(f'"{name}" = {literal(value)}' for name, value in settings.items())
        listing = ", ".join(f"c{index} AS a{at}" for at, (index, _) in enumerate(requests))
        query = f"SELECT {listing} FROM read_csv({path_literal(path)}, {arguments})"
        with plain_errors(f"{self._label} cannot be read"), self._database.cursor() as cursor:
            # On one thread DuckDB's batches have 131,072 rows, however wide; on more, one buffer.
            cursor.execute(f"SET threads = {2 if is_wide else max(2, n_threads_of(cursor))}")
            yield from read_chunks(cursor.sql(query))  # type: ignore[misc]
            self._check_rejects(cursor, path)

    def rows(self) -> Iterator[list[str]]:
        """Every row from the first of the table on, as Python splits them."""
        with open(self._path, encoding="utf-8-sig") as text:
            lines = itertools.islice(text, self._line_ends[0], None)
            yield from (row for _, row in self.dialect.split(lines) if not layout.is_blank(row))

    def locate(self, row: int, cell: str) -> str:
        # Blank lines and line breaks in cells put a row further down than its index says.
        earliest = self._n_lines_above_data() + row
        with open(self._path, encoding="utf-8-sig") as lines:
            later = itertools.islice(enumerate(lines), earliest, None)
            index = next((index for index, line in later if cell in line), earliest)
        return f"line {index + 1}"

    def _n_lines_above_data(self) -> int:
        n_rows = bool(self.header) + self._layout.n_under_header
        return self._line_ends[min(n_rows, len(self._line_ends) - 1)]

    def _body(self) -> tuple[Path, dict[str, Any]]:
        """A file of the rows of data alone, or of a plain header and them, and its dialect."""
        dialect, n_above = self.dialect, self._n_lines_above_data()
        settings = {"delim": dialect.sep, "quote": dialect.quote, "escape": dialect.escape}
        copy = self._folder / "body.csv"
        with open(self._path, "rb") as file:
            file.seek(len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0)
            start = file.tell() + sum(map(len, itertools.islice(file, n_above)))
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                end = self._end_of_data(content, start)
                is_plain = end == len(content) and n_above <= self._is_header_whole
            has_comments = any(map(_has_hash_line, _blocks(file, start, end)))
            if is_plain and not has_comments and dialect.sep != "whitespace":
                self._n_lines_cut = 0
                return self._path, settings | {"header": n_above == 1}
            self._n_lines_cut = n_above
            with open(copy, "wb") as body:
                blocks = _blocks(file, start, end)
                body.writelines(self._without_comments(blocks) if has_comments else blocks)
        if dialect.sep != "whitespace":
            return copy, settings | {"header": False}
        tabbed = self._folder / "tabbed.csv"
        with open(copy, encoding="utf-8") as text, open(tabbed, "w", encoding="utf-8") as out:
            writer = csv.writer(out, delimiter="\t", lineterminator="\n")
            writer.writerows(row for _, row in dialect.split(text))
        return tabbed, {"delim": "\t", "quote": '"', "escape": '"', "header": False}

    def _without_comments(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The lines, with a blank one for each comment, so that their numbers hold."""
        quote, comments, is_in_cell = self.dialect.quote.encode(), [], False
        for line in (line for block in blocks for line in block.splitlines(keepends=True)):
            if line[:1] == b"#" and not is_in_cell and self._is_comment(text := line.decode()):
                comments.append([text])
                yield line[len(line.rstrip(b"\r\n")) :]
                continue
            unescaped = line.replace(b'\\"', b"") if self.dialect.escape == "\\" else line
            is_in_cell ^= bool(quote) and unescaped.count(quote) % 2 == 1
            yield line
        if comments:
            self._note(layout.left_out(comments, "comment line", "inside"))

    def _is_comment(self, line: str) -> bool:
        """Whether a line that starts with # cannot be a row."""
        row, width = next(self.dialect.split([line]))[1], len(self.first_row)
        if width == 1 or row[0] in MARKERS_AMONG_NUMBERS | self.options.markers:
            return False
        if len(row) != width:
            return self._layout.starts_with_values or not self._has_hash_cells
        return self._layout.starts_with_values and not _HASH_CELL.fullmatch(row[0])

    def _end_of_data(self, content: mmap.mmap, start: int) -> int:
        """The offset at which empty rows and a footer begin."""
        ends, rows = [len(content)], []

        def last_rows() -> Iterator[list[str]]:
            while ends[-1] > start:
                begin = max(content.rfind(b"\n", start, ends[-1] - 1) + 1, start)
                line = content[begin : ends[-1]].decode().rstrip("\r\n")
                if line.count(self.dialect.quote or "\n") % 2 or "\r" in line:
                    return  # perhaps the end of a cell of several lines
                ends.append(begin)
                rows.append(next(self.dialect.split([line]))[1])
                yield rows[-1]

        n_below = layout.count_below(last_rows(), self._layout)
        below = rows[:n_below][::-1]
        if footer := [row for row in below if not layout.is_blank(row)]:
            self._note(layout.left_out(footer, "line", "below"))
        elif n_empty := sum(len(row) > 1 or len(self.first_row) == 1 for row in below):
            self._note(f"Left out {counted(n_empty, 'empty row')} at the end.")
        return ends[n_below]

    def _note(self, note: str) -> None:
        if note not in self.notes:  # the file may be read twice
            self.notes.append(note)

    def _check_rejects(self, cursor: "DuckDBPyConnection", path: Path) -> None:
        """Of the lines that DuckDB has passed over, only blank ones may be."""
        rejects = cursor.execute(
            "SELECT line_byte_position, error_type::VARCHAR, csv_line, error_message "
            "FROM reject_errors ORDER BY 1"
        ).fetchall()
        for position, fault, text, message in rejects:
            if text.replace(self.sep, "").strip(layout.PADDING) or len(rejects) >= _MAX_REJECTS:
                with open(path, "rb") as file:
                    n_above = sum(block.count(b"\n") for block in _blocks(file, 0, position - 1))
                n_above += text[: len(text) - len(text.lstrip("\r\n"))].count("\n")
                self._refuse(self._n_lines_cut + n_above + 1, fault, text.strip(), message)

    def _refuse(self, line: int, fault: str, text: str, message: str) -> NoReturn:
        where = f"line {line}, {quoted(text)},"
        if fault == "INVALID ENCODING" or "\0" in text:
            raise ValueError(f"line {line} is not UTF-8 text; {NOT_UTF8}")
        if '\\"' in text and self.dialect.escape != "\\":
            raise ValueError(f"{where} has a backslash before a quote; add --escape '\\'")
        if fault == "UNQUOTED VALUE":
            raise ValueError(
                f"{where} has a quote that does not enclose a cell; mend it, or name the "
                "quote character with --quote ('' for none)"
            )
        if fault not in ("TOO MANY COLUMNS", "MISSING COLUMNS"):
            raise ValueError(f"{where} cannot be read: {message.splitlines()[0]}")
        count = "more" if fault == "TOO MANY COLUMNS" else "fewer"
        split = "" if self.options.sep else f", split at {self.sep!r}"
        raise ValueError(
            f"{where} has {count} cells than the table's {len(self.first_row)}{split}; "
            "mend it, or see --sep, --quote and --skip"
        )


def _blocks(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """A range of a file's bytes, in blocks that end with a line."""
    file.seek(start)
    while file.tell() < end and (block := file.read(min(_BLOCK_BYTES, end - file.tell()))):
        yield block + file.readline(end - file.tell())


def _has_hash_line(block: bytes) -> bool:
    return b"#" in block and (block[:1] == b"#" or b"\n#" in block)  # the first test is the fastest
