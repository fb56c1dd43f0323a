"""Which separator and quotes make a table of a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fasttree.data.reading.layout import Row, is_blank, is_comment, names_values
from fasttree.data.reading.options import Options
from fasttree.data.spellings import PLAIN, is_value

MAX_LINE_BYTES = 2_000_000
_SEPARATORS = ",;\t|"
_CELL_END = r"\s*(?:[,;\t|]|$)"
_DOUBLED = re.compile(rf'"(?:[^"]|"")*"{_CELL_END}')
_BACKSLASHED = re.compile(rf'"(?:[^"\\]|\\.)*"{_CELL_END}')
_SPACED_NUMBERS = re.compile(r"(?:[-+.\d]+ +){2}[-+.\d]")


@dataclass(frozen=True)
class Dialect:
    sep: str
    quote: str
    escape: str  # what stands before a quote inside a quoted cell

    def split(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row, after the number of lines up to its end."""
        sep = " " if self.sep == "whitespace" else self.sep
        if self.sep == "whitespace":
            lines = (line.replace("\t", " ").strip() for line in lines)
        elif len(sep) > 1:  # Python's reader takes one character
            lines, sep = (line.replace(self.sep, "\x1f") for line in lines), "\x1f"
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader(
            lines,
            delimiter=sep,
            quotechar=self.quote or None,
            escapechar=None if self.escape == self.quote else self.escape or None,
            skipinitialspace=self.sep != " ",
        )
        return ((reader.line_num, row) for row in reader)


def find_dialect(lines: Sequence[str], options: Options, escape: str | None) -> tuple[Dialect, int]:
    """The dialect under which most lines have one number of cells, and that number."""
    text = "".join(lines)
    quotes = ['"'] if options.quote is None else [options.quote]
    if options.quote is None and re.search(r"(?m)(?:^|[,;\t| ])'", text):
        quotes.append("'")
    seps = [options.sep] if options.sep else [*(s for s in _SEPARATORS if s in text), "whitespace"]
    ranked: list[tuple[tuple[Any, ...], Dialect, int]] = []
    other_cells: list[str] = []  # as the other separators split them
    for dialect in (Dialect(sep, quote, escape or quote) for sep in seps for quote in quotes):
        rows = [row for _, row in dialect.split(lines) if not is_blank(row)]
        rows = [row for row in rows if not (is_comment(row) and len(row) == 1)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        [(width, n_fitting)] = widths.most_common(1)
        fitting = [row for row in rows if len(row) == width]
        is_table = 2 * n_fitting >= len(rows) - rows.index(fitting[0])
        if not is_table:  # a ragged file is still split as its first line is, to name the fault
            width = len(rows[0])
        cells = [cell.strip() for row in fitting[-3:] for cell in row[:100]]
        values = sum(map(is_value, cells)) / len(cells)
        if dialect.sep == "whitespace" and not options.sep:
            if not (is_table and _may_be_aligned(rows[0], cells, width)):
                continue
            is_hidden = any(_SPACED_NUMBERS.search(c) and not is_value(c) for c in other_cells)
            values = values if is_hidden else -1
        else:
            other_cells += cells
        if width > 1:
            has_header = is_table and names_values(fitting[0], fitting[1:12])
            ranked.append(((is_table, has_header, n_fitting, values), dialect, width))
    if not ranked:
        return Dialect(options.sep or ",", quotes[0], escape or quotes[0]), 1
    return max(ranked, key=lambda one: one[0])[1:]


def _may_be_aligned(first: Row, cells: list[str], width: int) -> bool:
    """Whether spaces may separate the cells, rather than the words of a cell."""
    has_numbers = any(PLAIN.read(cell) is not None for cell in cells)
    has_separators = any(cell.endswith(tuple(_SEPARATORS)) for cell in cells)
    return has_numbers and not has_separators and (width > 2 or len(first) == 2)


def has_backslash_quotes(text: bytes) -> bool:
    """Whether the first lines with \\" are well formed only if a backslash escapes the quote."""
    if b"\\" not in text:
        return False
    lines = [line.decode(errors="replace") for line in text.splitlines() if b'\\"' in line][:20]

    def fits(cell: re.Pattern[str]) -> bool:
        return not any('"' in cell.sub("", line[:10_000]) for line in lines)

    return fits(_BACKSLASHED) and not fits(_DOUBLED)
