"""Delimited text. A line that does not fit the table stops the reading.

pyarrow parses each block of lines, unless it is so plain that `split_lines` can.
"""

import codecs
import itertools
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO, NoReturn

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fasttree._core.data.plain_text import split_lines
from fasttree._wording import counted, option, option_list, quoted
from fasttree.io import layout
from fasttree.io.dialect import MAX_ROW_BYTES, Dialect, find_dialect, has_backslash_quotes
from fasttree.io.options import Options
from fasttree.io.quotes import QuoteChecker, StrayQuoteError
from fasttree.io.source import Chunks, Request, Source, read_ahead
from fasttree.schema import arrow
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS

_SAMPLE_LINES, _SAMPLE_BYTES = 300, 2**17  # that decide the dialect and the layout
_MAX_PREAMBLE_LINES = 5000  # of comments, which do not count among those
_BLOCK_BYTES = 2**22  # smaller ones are slower, at 50 µs a column; larger ones take more memory
_HASH_CELL = re.compile(r"#(?:\d+|[#A-Z][^a-z\s]*)")  # such as #5, ##### and #WERT!
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # as Excel reads it


class EmptyFileError(ValueError):
    """A file holds nothing but white space."""


def wrong_encoding(what: str, encoding: str | None = None) -> ValueError:
    return ValueError(
        f"{what} is not {encoding or 'UTF-8'} text; name its encoding with {option('encoding')}, "
        "such as cp1252, latin-1 or utf-16"
    )


class Delimited(Source):
    """`path` holds UTF-8."""

    decodes_ahead = True

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(options)
        self._path = path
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
        data = rows[found.n_above + 1 :]
        self._has_hash_cells = any(layout.is_comment(row) for row in data if len(row) == width)
        self.n_rows = int(1.2 * len(lines) * path.stat().st_size / sum(map(len, lines)))
        self._quotes = QuoteChecker(self.dialect)
        if len(self.first_row) != width:
            line = self._line_ends[0] + 1
            count = "more" if len(self.first_row) > width else "fewer"
            raise ValueError(
                f"line {line}, {quoted(lines[line - 1 - self._n_skipped].strip())}, has {count} "
                f"cells than the lines below it, split at {self.sep!r}; add {option('skip', line)} "
                f"if the table starts below it, or see {option_list('sep', 'quote')}"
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
            past = f" after {option('skip', self.options.skip)}" if self.options.skip else ""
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
        indexes = list(dict.fromkeys(index for index, _ in requests))
        with ThreadPoolExecutor(2) as threads:  # parsing may take twice as long as what follows it
            parsed = (threads.submit(self._parse, *block, indexes) for block in self._checked())
            for block in read_ahead(parsed):
                for batch in block.result():
                    columns = dict(zip(indexes, batch, strict=True))
                    yield [columns[index] for index, _ in requests]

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

    def _checked(self) -> Iterator[tuple[bytes, range]]:
        """Blocks of whole rows that pyarrow can parse, each with the numbers of its lines."""
        line, rest = self._n_lines_above_data() + 1, b""
        with open(self._path, "rb") as file:
            file.seek(len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0)
            start = file.tell() + sum(map(len, itertools.islice(file, line - 1)))
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                end = self._end_of_data(content, start)
            for block in self._without_comments(_blocks(file, start, end)):
                try:
                    rows, rest = self._quotes.whole_rows(rest + block)
                    _ = rows.isascii() or rows.decode()
                except StrayQuoteError as error:
                    self._refuse(line, error.text, error.at)
                except UnicodeDecodeError as error:
                    line += rows.count(b"\n", 0, error.start)
                    raise wrong_encoding(f"line {line}") from None
                lines = range(line, line := line + _count(rows, b"\n"))
                if rows:
                    yield rows, lines
                if len(rest) > MAX_ROW_BYTES:
                    break
        if rest:
            self._refuse(line, rest, 0)

    def _parse(self, rows: bytes, lines: range, indexes: list[int]) -> list[list[pa.Array]]:
        """All is read as text, so that one pass serves whatever a column turns out to be."""
        width, sep, misfits = len(self.first_row), self._quotes.sep, []
        is_plain = b"\r" not in rows and (self.dialect.quote or "\r").encode() not in rows
        if is_plain and (split := split_lines(rows, ord(sep), len(lines), width, indexes)):
            return [[arrow.from_buffers(split[0], offsets) for offsets in split[1]]]

        def skip_if_blank(row: csv.InvalidRow) -> str:
            if not row.text.replace(sep, "").strip(layout.PADDING):
                return "skip"
            misfits.append(row)
            return "error"

        all_names, names = list(map(str, range(width))), list(map(str, indexes))
        reading = csv.ReadOptions(
            use_threads=False, block_size=len(rows) + 1, column_names=all_names
        )
        parsing = csv.ParseOptions(
            delimiter=sep,
            quote_char=self.dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=width > 1,  # in a lone column they are missing values
            invalid_row_handler=skip_if_blank,
        )
        as_text = dict.fromkeys(names, pa.string())
        converting = csv.ConvertOptions(
            check_utf8=False, column_types=as_text, include_columns=names
        )
        try:
            table = csv.read_csv(pa.py_buffer(rows), reading, parsing, converting)
            return [batch.columns for batch in table.to_batches()]
        except pa.ArrowInvalid:
            if not misfits:
                raise
        found = re.search(rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(misfits[0].text.encode()), rows)
        self._refuse(lines.start, rows, found.start() if found else 0, misfits[0].actual_columns)

    def _without_comments(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The blocks, with a blank line for each comment, so that the lines' numbers hold."""
        comments, is_in_cell = [], False
        for block in blocks:
            has_hash_line = b"#" in block and (block[:1] == b"#" or b"\n#" in block)  # fast first
            lines = block.splitlines(keepends=True) if has_hash_line else [block]
            for at, line in enumerate(lines):
                if line[:1] == b"#" and not is_in_cell and self._is_comment(text := line.decode()):
                    comments.append([text])
                    lines[at] = line[len(line.rstrip(b"\r\n")) :]
                elif (quote := self.dialect.quote.encode()) and quote in line:
                    unescaped = re.sub(rb"\\.", b"", line) if self.dialect.escape == "\\" else line
                    is_in_cell ^= _count(unescaped, quote) % 2 == 1
            yield b"".join(lines)
        if comments:
            self.notes.append(layout.left_out(comments, "comment line", "inside"))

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
            self.notes.append(layout.left_out(footer, "line", "below"))
        elif n_empty := sum(len(row) > 1 or len(self.first_row) == 1 for row in below):
            self.notes.append(f"Left out {counted(n_empty, 'empty row')} at the end.")
        return ends[n_below]

    def _refuse(self, line: int, block: bytes, at: int, n_cells: int | None = None) -> NoReturn:
        """For a row of `n_cells`, or else a stray quote, `at` an offset of a block of lines.

        `line` is the number of the block's first.
        """
        line += block.count(b"\n", 0, at)
        text = block[block.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0].decode(errors="replace")
        text = text.replace(self._quotes.sep, " " if self.sep == "whitespace" else self.sep)
        where, width = f"line {line}, {quoted(text.strip())},", len(self.first_row)
        if "\0" in text:
            raise wrong_encoding(f"line {line}")
        if '\\"' in text and self.dialect.escape != "\\":
            escape = option("escape", "\\")
            raise ValueError(f"{where} has a backslash before a quote; add {escape}")
        if n_cells is None:
            raise ValueError(
                f"{where} has a quote that does not enclose a cell; mend it, or name the quote "
                f"character with {option('quote')} ('' for none)"
            )
        count = "more" if n_cells > width else "fewer"
        split = "" if self.options.sep else f", split at {self.sep!r}"
        raise ValueError(
            f"{where} has {count} cells than the table's {width}{split}; mend it, or see "
            f"{option_list('sep', 'quote', 'skip')}"
        )


def _blocks(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """A range of a file's bytes, in blocks that end with a line."""
    while start < end:
        file.seek(min(start + _BLOCK_BYTES, end))
        stop = file.tell() + len(file.readline(end - file.tell()))
        file.seek(start)
        yield file.read(stop - start)
        start = stop


def _count(block: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == byte[0]))
