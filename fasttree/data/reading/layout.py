"""Signs that a table was cut up wrongly, and rows and columns that are not data."""

import re
from collections.abc import Sequence

import numpy as np

from fasttree.data.reading.cells import Cells, tidy
from fasttree.data.reading.source import Source
from fasttree.data.reading.spellings import PLAIN, is_number, is_value
from fasttree.data.wording import listed, quoted

_ENOUGH_ROWS = 10  # in fewer, any column may be all different, or count up, by chance
_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|no|nr|row|index))\.?|.*[a-z]I[dD]")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)


def check_separator(source: Source, columns: Sequence[Cells]) -> None:
    if source.typed or source.options.sep is not None:
        return
    for cells in columns:
        for mark, flag in ((";", "';'"), ("\t", "tab"), ("|", "'|'")):
            if cells.levels and mark != source.sep and all(mark in level for level in cells.levels):
                raise ValueError(
                    f"every cell of column {quoted(cells.name)} holds {mark!r}, as in "
                    f"{quoted(cells.levels[0])}; add --sep {flag} if that separates the columns, "
                    f"or --sep {source.sep!r} if not"
                )


def check_header(source: Source, columns: dict[int, Cells]) -> None:
    """Stop where the parser's guess about the first row is in doubt. No column is empty."""
    if source.typed or source.options.header is not None:
        return
    first = {index: tidy(source.first_row[index]) for index in columns}
    say_which = "add --header if it holds names, or --no-header if it is data"
    if len(columns) > max(_ENOUGH_ROWS, *(len(cells.values) for cells in columns.values())):
        say_which = f"add --transpose if each column is a sample; otherwise {say_which}"
    if not source.header:
        title, *others = first.values()
        if title and not any(others) and _stands_alone(next(iter(columns.values()))):
            raise ValueError(
                f"the first row holds only {quoted(title)}, like a title; pass the lines above "
                "the table with --skip N, or add --no-header if it is data"
            )
        if _looks_like_names(first, columns):
            raise ValueError(
                f"the first row, {listed(first.values(), 4)}, is unlike the rest; {say_which}"
            )
        return
    all_text = all(cells.is_text for cells in columns.values())  # else the names stand out
    for index, name in first.items():
        if is_value(name) or (all_text and name in columns[index].levels):
            what = "is a number or a date" if is_value(name) else "recurs in its column"
            raise ValueError(
                f"{quoted(name)} in the first row {what}; {say_which} (or --skip, if it is a title)"
            )
    later = list(first.values())[1:]
    if later and 2 * later.count("") >= len(later):
        title = max(first.values(), key=len)
        raise ValueError(
            f"the first row, with {quoted(title)}, leaves most columns unnamed, like a title; "
            "pass the lines above the header with --skip N, or add --header"
        )


def _looks_like_names(first: dict[int, str], columns: dict[int, Cells]) -> bool:
    """Whether a row that parses as data is a header all the same, such as 0,1,2,label."""
    numeric = [index for index, cells in columns.items() if not cells.is_text]
    tops = np.array([PLAIN.read(first[index]) for index in numeric], float)
    if len(tops) >= 3 and (np.diff(tops) == 1).all():
        return True
    if any(map(has_text_only_on_top, columns.values())):
        return True
    if all(map(_stands_alone, columns.values())):
        return True
    # A first cell that never recurs, in columns whose other levels recur often.
    counts = [
        (cells.counts(), cells.values[0]) for cells in columns.values() if len(cells.levels) > 1
    ]
    return bool(counts) and all(
        top >= 0 and count[top] == 1 and np.delete(count, top).min() >= _ENOUGH_ROWS
        for count, top in counts
    )


def _stands_alone(cells: Cells) -> bool:
    """Whether a column starts with a word that it never repeats."""
    top = cells.values[0]
    if not cells.is_text or top < 0:
        return False
    return not is_value(cells.levels[top]) and top not in cells.values[1:]


def has_text_only_on_top(cells: Cells) -> bool:
    if not _stands_alone(cells) or len(cells.levels) < 2:
        return False
    top = cells.levels[cells.values[0]]
    return all(is_number(level) != (level == top) for level in cells.levels)


def ends_with_totals(columns: Sequence[Cells]) -> bool:
    """Whether the last row sums two columns above it, or sums one and is called a total."""
    signs = 0
    for cells in columns:
        last, above = cells.values[-1], cells.values[:-1]
        if cells.is_text:
            signs += bool(last >= 0 and _TOTAL.fullmatch(cells.levels[last]) and last not in above)
        elif cells.kind == "numeric" and len(above) >= _ENOUGH_ROWS and not (above >= last).any():
            total = np.nansum(above, dtype=np.float64, where=np.isfinite(above))
            signs += bool(total > 0 and np.isclose(last, total, rtol=1e-4, atol=0))
    return signs >= 2


def why_an_id(cells: Cells, unnamed: bool, typed: bool) -> str | None:
    """Why a column only tells rows apart, if so. `unnamed` is for a gap in a header."""
    n_known = len(cells.values) - cells.n_gaps
    if cells.is_text and len(cells.levels) == n_known >= (2 if unnamed else _ENOUGH_ROWS):
        return "row names" if unnamed else "all-different text"
    if not _may_count(cells, typed) or n_known < (2 if unnamed else _ENOUGH_ROWS):
        return None
    if unnamed and len(np.unique(cells.values)) == n_known:
        return "row names"
    starts_a_count = cells.values[0] in (0, 1) or _ID_NAME.fullmatch(cells.name)
    if starts_a_count and (np.diff(cells.values.astype(np.float64)) == 1).all():
        return "a row counter"
    return None


def is_shuffled_counter(cells: Cells, typed: bool) -> bool:
    n_rows = len(cells.values)
    if n_rows < _ENOUGH_ROWS or not _may_count(cells, typed) or cells.values.min() not in (0, 1):
        return False
    return (
        int(cells.values.max()) - int(cells.values.min()) + 1
        == n_rows
        == len(np.unique(cells.values))
    )


def _may_count(cells: Cells, typed: bool) -> bool:
    if cells.kind != "numeric" or (typed and cells.values.dtype.kind == "f"):
        return False
    return (
        bool(cells.values[0] == np.floor(float(cells.values[0])))
        and cells.is_whole()
        and not cells.n_gaps
    )
