"""Signs that a table was cut up wrongly, and rows and columns that are not data."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from fasttree._types import Rows
from fasttree._wording import counted, listed, option, option_list, quoted
from fasttree.io.kinds import FEW_LEVELS
from fasttree.io.source import Source
from fasttree.schema.file_column import LARGEST_EXACT, FileColumn, tidy
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS, PLAIN, is_value

_ENOUGH_ROWS = 10  # in fewer, any column may be all different, or count up, by chance
_MAX_HEADER_ROWS = 5
_TOP_ROWS = 1000  # long codes and counters fill their column, so its top shows them
_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|no|nr|row|index))\.?|.*[a-z]I[dD]")


def check_shape(source: Source, filled: dict[int, FileColumn], n_rows: int) -> None:
    """Stop unless the columns that are not empty look like a table that was cut up rightly."""
    if len(source.names) == 1 or (len(filled) == 1 and not any(source.titles[1:])):
        top = source.first_row[0]
        spaces = (
            f"add {option('sep', 'whitespace')} if spaces separate them; otherwise "
            if " " in top
            else ""
        )
        flags = (
            f"{spaces}see {option('sep')}, {option('skip')} (for lines above the table) and "
            f"{option('quote')}"
        )
        raise ValueError(
            f"found only one column, {quoted(top)}, but a target and a feature are needed"
            + (f"; {flags}" if source.sep else " ".join([".", *source.notes]))
        )
    if not n_rows:
        cause = f"; add {option('header', False)} if its one line is data" if source.header else ""
        raise ValueError(f"the table has no rows{cause}")
    own = {
        i: column for i, column in filled.items() if i < len(source.names) - source.n_key_columns
    }
    check_separator(source, list(own.values()))
    if own and not (source.typed or source.options.skip_after_header):
        _check_header(source, own)


def default_target(source: Source, free: Sequence[int]) -> int:
    """The last of the file's own columns. Neither pandas' index nor a folder's key is one."""
    n_own = len(source.names) - source.n_key_columns
    own = [index for index in free if index < n_own and index not in source.index_columns]
    own = [index for index in own if source.titles[index] or not source.typed]
    if not own:
        raise ValueError(f"no column is left to be the target; see {option('drop')}")
    return own[-1]


def check_separator(source: Source, columns: Sequence[FileColumn]) -> None:
    if not source.sep or source.options.sep is not None:
        return
    for column in columns:
        for mark, sep in ((";", ";"), ("\t", "tab"), ("|", "|")):
            if (
                column.levels
                and mark != source.sep
                and all(mark in level for level in column.levels)
            ):
                raise ValueError(
                    f"every cell of column {quoted(column.name)} holds {mark!r}, as in "
                    f"{quoted(column.levels[0])}; add {option('sep', sep)} if that separates the "
                    f"columns, or {option('sep', source.sep)} if not"
                )


def _check_header(source: Source, columns: dict[int, FileColumn]) -> None:
    """Stop where the guess about the first row is in doubt. No column is empty."""
    if source.options.header is not None:
        return
    first = {index: tidy(source.first_row[index]) for index in columns}
    say_which = (
        f"add {option('header', True)} if it holds names, or {option('header', False)} if it is "
        "data"
    )
    if len(columns) > max(_ENOUGH_ROWS, *(len(column.cells) for column in columns.values())):
        say_which = (
            f"add {option('transpose', True)} if each column is a sample; otherwise {say_which}"
        )
    if not source.header:
        title, *others = first.values()
        if title and not any(others) and _stands_alone(next(iter(columns.values()))):
            raise ValueError(
                f"the first row holds only {quoted(title)}, like a title; pass the lines above the "
                f"table with {option('skip')}, or add {option('header', False)} if it is data"
            )
        if _looks_like_names(first, columns):
            raise ValueError(
                f"the first row, {listed(first.values(), 4)}, is unlike the rest; {say_which}"
            )
        return
    all_text = all(column.is_text for column in columns.values())  # else the names stand out
    for index, name in first.items():
        if is_value(name) or (all_text and name in columns[index].levels):
            what = "is a number or a date" if is_value(name) else "recurs in its column"
            raise ValueError(
                f"{quoted(name)} in the first row {what}; {say_which} (or {option('skip')}, if it "
                "is a title)"
            )
    later = list(first.values())[1:]
    if later and 2 * later.count("") >= len(later):
        title = max(first.values(), key=len)
        raise ValueError(
            f"the first row, with {quoted(title)}, leaves most columns unnamed, like a title; pass "
            f"the lines above the header with {option('skip')}, or add {option('header', True)}"
        )


def _looks_like_names(first: dict[int, str], columns: dict[int, FileColumn]) -> bool:
    """Whether a row that parses as data is a header all the same, such as 0,1,2,label."""
    numeric = [index for index, column in columns.items() if not column.is_text]
    tops = np.array([PLAIN.read(first[index]) for index in numeric], float)
    if len(tops) >= 3 and (np.diff(tops) == 1).all():
        return True
    if any(map(_count_text_on_top, columns.values())):
        return True
    if all(map(_stands_alone, columns.values())):
        return True
    # A first cell that never recurs, in columns whose other levels recur often.
    counts = [
        (column.counts(), column.cells[0]) for column in columns.values() if len(column.levels) > 1
    ]
    return bool(counts) and all(
        top >= 0 and count[top] == 1 and np.delete(count, top).min() >= _ENOUGH_ROWS
        for count, top in counts
    )


def _stands_alone(column: FileColumn) -> bool:
    """Whether a column starts with a word that it never repeats."""
    top = column.cells[0]
    if not column.is_text or top < 0:
        return False
    return not is_value(column.levels[top]) and top not in column.cells[1:]


def _count_text_on_top(column: FileColumn) -> int:
    """How many rows of words, at most a few, stand above a column of numbers or dates."""
    if not column.is_text:
        return 0
    top = column.cells[:_MAX_HEADER_ROWS].tolist()
    texts = [column.levels[code] if code >= 0 else "" for code in top]
    words = [at for at, text in enumerate(texts) if not _is_value_or_missing(text)]
    n_rows = max(words, default=-1) + 1
    codes = {top[row] for row in words}
    if not words or len(codes) == len(column.levels):
        return 0
    are_values = all(
        _is_value_or_missing(level) for code, level in enumerate(column.levels) if code not in codes
    )
    is_on_top = all(code < 0 or code in codes for code in top[:n_rows])
    is_alone = are_values and is_on_top and not np.isin(column.cells[n_rows:], list(codes)).any()
    return n_rows if is_alone else 0


def _is_value_or_missing(text: str) -> bool:
    return text in MARKERS_AMONG_NUMBERS or is_value(text)


def check_rows_under_header(source: Source, columns: Sequence[FileColumn], rows: Rows) -> None:
    """Stop at rows of units or questions above numbers, however few their levels are."""
    if source.typed or len(rows) <= FEW_LEVELS:
        return
    topped = [(column, count) for column in columns if (count := _count_text_on_top(column))]
    if len(topped) > 1 or any(len(column.levels) > FEW_LEVELS for column, _ in topped):
        column, count = max(topped, key=lambda pair: pair[1])
        row = int((column.cells >= 0).argmax())
        cell, n_lines = column.levels[column.cells[row]], int(rows[count - 1]) + 1
        total = n_lines + (source.options.skip_after_header or 0)
        skip = option("skip_after_header", total) if source.header else option("skip")
        title = f"; add {option('skip')} if the header lies below a title" if source.header else ""
        raise ValueError(
            f"column {quoted(column.name)}, {source.locate(int(rows[row]), cell)}: {quoted(cell)} "
            "does not read as a number or a date like the rest; mend it, see "
            f"{option_list('missing', 'categorical')}, or add {skip} to pass over "
            f"{counted(n_lines, 'row')} of descriptions" + title
        )


def decimal_marks(columns: Iterable[FileColumn]) -> set[str]:
    """The decimal marks that some column shows beyond doubt."""
    formats = {column.text_format for column in columns if not column.may_have_thousands}
    return {mark for mark in ".," if mark in formats}


def point_in_doubt(column: FileColumn) -> ValueError:
    example = column.cells[~column.missing()].min()
    return ValueError(
        f"column {quoted(column.name)} holds {example:.3f} where other columns have a decimal "
        f"comma, so its point may separate thousands; add {option('decimal', ',')} or "
        f"{option('decimal', '.')}"
    )


def check_labels(column: FileColumn) -> None:
    """Stop at one class in two spellings. Single letters, such as A and a, may be meant."""
    if twins := [level for level in look_alikes(column) if len(level) > 1]:
        raise ValueError(
            f"the labels {listed(twins)} of {quoted(column.name)} differ only in their letters' "
            f"case or form, or in a final period; spell them alike, or add {option('force', True)} "
            "to keep both"
        )


def may_code_na(column: FileColumn) -> bool:
    """Among codes of two capitals, NA may be Namibia or North America."""
    codes = [level for level in column.levels if level]
    return "NA" in codes and len(codes) > 2 and all(len(c) == 2 and c.isupper() for c in codes)


def check_na(column: FileColumn, is_target: bool) -> str:
    """Stop where such an NA would lose its rows, or merge with empty cells; else give a note."""
    if is_target or "" in column.missing_text:
        raise ValueError(
            f"NA in column {quoted(column.name)} could be a code like {quoted(column.levels[0])}; "
            f"add {option('missing', '')} if it is, or {option('missing', 'NA')} if it marks a "
            "missing value"
        )
    return (
        f"Read NA in {quoted(column.name)} as a missing value; if it is a level, add "
        f"{option('missing', '')}."
    )


def has_long_numbers(column: FileColumn) -> bool:
    return column.kind == "numeric" and bool((column.cells[:_TOP_ROWS] > LARGEST_EXACT).any())


def look_alikes(column: FileColumn) -> list[str]:
    alike = defaultdict(list)
    for level in column.levels:
        alike[unicodedata.normalize("NFKC", level).casefold().removesuffix(".")].append(level)
    return [level for group in alike.values() if len(group) > 1 for level in group]


def why_an_id(
    column: FileColumn, rows: Rows, unnamed: bool, source: Source, index: int
) -> str | None:
    """Why a column only tells rows apart, if so. `unnamed` is for a blank in a header."""
    n_known, typed = len(column.cells) - column.n_missing, source.is_typed(index)
    if column.is_text and len(column.levels) == n_known >= (2 if unnamed else _ENOUGH_ROWS):
        return "row names" if unnamed else "all-different text"
    if column.kind != "numeric" or n_known < (2 if unnamed else _ENOUGH_ROWS):
        return None
    if _ID_NAME.fullmatch(column.name) and is_shuffled_counter(column, typed):
        return "a row counter"
    top = column.cells[:_TOP_ROWS]
    if not (unnamed or (top[1:] > top[:-1]).all()) or not _may_count(column, typed):
        return None
    if unnamed and len(np.unique(column.cells)) == n_known:
        return "row names"
    starts_a_count = 0 <= column.cells[0] <= rows[0] + 1 or _ID_NAME.fullmatch(column.name)
    if starts_a_count:
        steps = np.diff(column.cells.astype(np.float64))
        n_jumps = np.count_nonzero(steps > np.diff(rows))  # it may count the rows left out
        # A sample skips the end of each part.
        if steps.min() >= 1 and n_jumps < max(source.n_sampled_parts, 1):
            return "a row counter"
    return None


def is_shuffled_counter(column: FileColumn, typed: bool) -> bool:
    cells, top = column.cells, column.cells[:_TOP_ROWS].tolist()
    if len(cells) < _ENOUGH_ROWS or len(set(top)) < len(top) or not _may_count(column, typed):
        return False
    low, high = int(cells.min()), int(cells.max())
    return low in (0, 1) and high - low + 1 == len(cells) == len(np.unique(cells))


def _may_count(column: FileColumn, typed: bool) -> bool:
    if column.kind != "numeric" or (typed and column.cells.dtype.kind == "f"):
        return False
    return (
        bool(column.cells[0] == np.floor(float(column.cells[0])))
        and column.is_whole()
        and not column.n_missing
    )
