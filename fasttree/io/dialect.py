"""Which separator and quotes make a table of a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fasttree.io.layout import Row, is_blank, is_comment, names_values
from fasttree.io.options import Options
from fasttree.schema.spellings import is_number, is_value

MAX_ROW_BYTES = 2**26  # beyond it, a quote counts as left open
_SEPARATORS = ",;\t|"
_MIN_SHARE = 0.5  # of the rows that must have one width, for a table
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
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        reader = csv.reader(
            lines,
            delimiter=sep,
            quotechar=self.quote or None,
            escapechar=None if self.escape == self.quote else self.escape or None,
            skipinitialspace=self.sep != " ",
        )
        return ((reader.line_num, row) for row in reader)


@dataclass(frozen=True)
class _Trial:
    """What a dialect makes of the first lines."""

    dialect: Dialect
    first_row: Row
    width: int
    share: float  # of the rows that have this width, from the first that has
    n_fitting: int
    has_header: bool
    cells: list[str]  # of a few rows of this width

    @property
    def rank(self) -> tuple[bool, bool, int, float]:
        values = sum(map(is_value, self.cells)) / len(self.cells)
        return self.share >= _MIN_SHARE, self.has_header, self.n_fitting, values


def find_dialect(lines: Sequence[str], options: Options, escape: str | None) -> tuple[Dialect, int]:
    """The dialect under which most lines have one number of cells, and that number."""
    text = "".join(lines)
    quotes = ['"'] if options.quote is None else [options.quote]
    if options.quote is None and re.search(r"(?m)(?:^|[,;\t| ])'", text):
        quotes.append("'")

    def best_of(seps: Iterable[str]) -> _Trial | None:
        trials = (_try(Dialect(s, quote, escape or quote), lines) for s in seps for quote in quotes)
        return max(filter(None, trials), key=lambda trial: trial.rank, default=None)

    best = best_of([options.sep] if options.sep else (sep for sep in _SEPARATORS if sep in text))
    if not options.sep and (spaced := best_of(["whitespace"])) and _is_aligned(spaced, best):
        best = spaced
    if best is None:
        return Dialect(options.sep or ",", quotes[0], escape or quotes[0]), 1
    return best.dialect, best.width


def _try(dialect: Dialect, lines: Sequence[str]) -> _Trial | None:
    """None if the lines make one column."""
    rows = [row for _, row in dialect.split(lines) if not is_blank(row)]
    rows = [row for row in rows if not (is_comment(row) and len(row) == 1)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return None
    [(width, n_fitting)] = widths.most_common(1)
    fitting = [row for row in rows if len(row) == width]
    share = n_fitting / (len(rows) - rows.index(fitting[0]))
    if share < _MIN_SHARE:  # a ragged file is split as its first line is, to name the fault
        width = len(rows[0])
    has_header = share >= _MIN_SHARE and names_values(fitting[0], fitting[1:12])
    cells = [cell.strip() for row in fitting[-3:] for cell in row[:100]]
    return (
        _Trial(dialect, rows[0], width, share, n_fitting, has_header, cells) if width > 1 else None
    )


def _is_aligned(spaced: _Trial, other: _Trial | None) -> bool:
    """Whether spaces separate the cells, rather than the words of a cell."""
    has_numbers = any(map(is_number, spaced.cells))
    has_separators = any(cell.endswith(tuple(_SEPARATORS)) for cell in spaced.cells)
    is_wide = spaced.width > 2 or len(spaced.first_row) == 2
    if spaced.share < 0.8 or has_separators or not (has_numbers and is_wide):
        return False
    if other is None or other.share < _MIN_SHARE:
        return True
    if other.has_header:
        return False
    hides_numbers = any(_SPACED_NUMBERS.search(cell) and not is_value(cell) for cell in other.cells)
    return hides_numbers or (spaced.has_header and len(other.first_row) == 1)


def has_backslash_quotes(text: bytes) -> bool:
    """Whether the first lines with \\" are well formed only if a backslash escapes the quote."""
    if b"\\" not in text:
        return False
    lines = [line.decode(errors="replace") for line in text.splitlines() if b'\\"' in line][:20]

    def fits(cell: re.Pattern[str]) -> bool:
        return not any('"' in cell.sub("", line[:10_000]) for line in lines)

    return fits(_BACKSLASHED) and not fits(_DOUBLED)
