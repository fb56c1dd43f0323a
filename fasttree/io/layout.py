"""Where the table lies among a file's rows: titles above it, its header, and remarks below it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fasttree._wording import counted, quoted
from fasttree.io import totals
from fasttree.io.options import Options
from fasttree.schema.file_column import tidy
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS, PLAIN, USUAL_MARKERS, is_value

Row = Sequence[str]

PADDING = " \t\r\n\x1a"
_RULE = re.compile(r"[ +]*[-=_*`]{3}[-=_*` +]*")
_JUDGED_ROWS = 30  # below a row, that say whether it is a header
_MAX_FOOTER_ROWS = 30


@dataclass
class Layout:
    n_above: int  # rows above the header, or above the data if there is none
    n_under_header: int  # rows between the header and the data
    first_row: list[str]  # with a cell for each column
    header: bool
    is_header_certain: bool
    value_columns: list[int]  # those that hold numbers or dates
    markers: frozenset[str]  # of a missing value, which such a column may hold too
    notes: list[str] = field(default_factory=list)

    @property
    def starts_with_values(self) -> bool:
        return 0 in self.value_columns


def find_layout(rows: Sequence[Row], width: int, options: Options, unit: str) -> Layout:
    """The layout of a table of `width` columns, from the first rows, which are not all blank."""
    n_above = _count_above(rows, width, options)
    first = list(rows[n_above])
    is_underlined = any(map(_is_rule, rows[n_above + 1 : n_above + 2]))
    n_under = options.skip_after_header
    if n_under is None:
        n_under = int(is_underlined and options.header is not False)
    below = rows[n_above + 1 + n_under :]
    body = [row for row in below if len(row) == width and not is_blank(row)]
    notes = []
    if above := [row for row in rows[:n_above] if not is_blank(row)]:
        notes.append(left_out(above, unit, "above"))
    if n_under and options.skip_after_header is None:
        notes.append(f"Left out the {unit} of dashes under the header.")
    is_header_odd = len(first) != width
    if not any(_filled(first[width:])):
        first = first[:width]
    if len(first) == width - 1 and body and not any(row[-1].strip() for row in body):
        first.append("")  # a separator ends each line of data
    elif len(first) == width - 1 > 1 and _has_row_names(first, body):
        first.insert(0, "")
        notes.append("The header is one cell short, as R writes it: each line starts with a name.")
    is_certain = names_values(first, body)
    header = options.header
    if header is None:
        header = bool(n_under) or is_header_odd or is_certain
        header = header or _is_header(first, body)
    values, markers = _value_columns(body[:_JUDGED_ROWS], width), options.markers
    return Layout(n_above, n_under, first, header, is_certain, values, markers, notes)


def count_below(last_rows: Iterable[Row], layout: Layout) -> int:
    """How many of a file's rows, given from the last one up, are blank or a footer."""
    width, n_below, n_filled = len(layout.first_row), 0, 0
    has_footer = False
    for n_seen, row in enumerate(last_rows, 1):
        if is_blank(row):
            n_below = n_seen  # a blank row also sets apart the doubtful rows after it
            continue
        cells, n_filled = _filled(row), n_filled + 1
        is_remark = len(row) != width and (is_comment(row) or _is_rule(row))
        if width == 1 or n_filled > _MAX_FOOTER_ROWS or is_value(cells[0]):
            break
        is_text = bool(row[0].strip()) and cells[0] not in USUAL_MARKERS
        is_sentence = is_text and len(cells) == 1 and " " in cells[0]
        is_stray = is_text and layout.starts_with_values and not cells[0][0].isdigit()
        is_stray &= (
            len(cells) == 1 or (len(row) != width and " " in cells[0]) or totals.is_label(cells[0])
        )
        is_labelled = len(row) < width and ": " in cells[0]  # such as "Source: a survey, 2024"
        is_jotted = len(row) == width >= 2 * len(cells) and not any(map(_is_cell, cells))
        is_jotted &= width > 2 and layout.markers.isdisjoint(cells)
        if is_jotted:  # words where values belong end the table, as do the words next to them
            is_misplaced = any(row[index].strip() for index in layout.value_columns)
            is_below = is_misplaced or (has_footer and n_below == n_seen - 1)
            n_below, has_footer = (n_seen, True) if is_below else (n_below, has_footer)
        elif is_remark or is_stray or is_labelled or (is_sentence and len(row) == 1):
            n_below += n_below == n_seen - 1
        elif len(row) == width and not (is_sentence and width > 2):
            break
    return n_below


def left_out(rows: Sequence[Row], unit: str, where: str) -> str:
    text = quoted(" ".join(_filled(rows[0])))
    more = ", from" if len(rows) > 1 else ":"
    return f"Left out {counted(len(rows), unit)} {where} the table{more} {text}."


def is_blank(row: Row) -> bool:
    return not "".join(row).strip(PADDING)


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith("#")


def names_values(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has text above the columns of numbers and dates, as only a header does."""
    tops = [tidy(row[index]) for index in _value_columns(body[:_JUDGED_ROWS], len(row))]
    return not USUAL_MARKERS.issuperset(tops) and not any(map(is_value, tops))


def _count_above(rows: Sequence[Row], width: int, options: Options) -> int:
    start = next(index for index, row in enumerate(rows) if not is_blank(row))
    if options.skip is not None:
        return start
    n_used = max(len(_filled(row)) for row in rows[: start + _JUDGED_ROWS])

    def may_be_above(row: Row) -> bool:
        is_sparse = options.header is None and 2 * len(_filled(row)) <= n_used
        return len(row) != width or is_blank(row) or is_comment(row) or is_sparse

    end = next((i for i in range(start, len(rows)) if not may_be_above(rows[i])), start)
    body = [row for row in rows[end + 1 : end + _JUDGED_ROWS] if len(row) == width]
    if end == start or (options.header is not False and names_values(rows[end], body)):
        return end
    # With no certain header below them, only rows that cannot be part of the table are left out.
    for index in range(start, end):
        row, after = rows[index], rows[index + 1 : end]
        cells = _filled(row)
        is_title = len(cells) == 1 and not is_value(cells[0]) and n_used > 2
        if len(row) != width:
            is_above = is_title or is_comment(row) or any(map(is_blank, after))
        else:
            is_above = is_title and (any(map(is_blank, after)) or " " in cells[0])
        if cells and not is_above:
            return index
    return end


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    """The likelier answer where it is not certain. `checks` stops if the data cast doubt on it."""
    tops = list(map(tidy, row))
    if value_columns := _value_columns(body[:_JUDGED_ROWS], len(row)):
        return any(
            not _is_number_or_missing(tops[index])
            and not is_value(tops[index])
            and all(_is_number_or_missing(other[index]) for other in body)
            for index in value_columns
        )
    if not body:
        return not any(map(is_value, tops))
    others = [other for other in body if list(other) != list(row)]
    return not all(any(other[index] == top for other in others) for index, top in enumerate(row))


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    names = {tidy(row[0]) for row in body}
    are_names = all(name.isdecimal() or not is_value(name) for name in names)
    return are_names and len(names) == len(body) > 1 and not any(map(is_value, header))


def _value_columns(body: Sequence[Row], width: int) -> list[int]:
    """The columns, among the first hundred, in which most cells are numbers or dates."""
    found = []
    for index, column in zip(range(min(width, 100)), zip(*body, strict=False), strict=False):
        cells = Counter(cell for cell in map(tidy, column) if cell not in USUAL_MARKERS)
        if 2 * sum(n for cell, n in cells.items() if is_value(cell)) > cells.total():
            found.append(index)
    return found


def _is_cell(text: str) -> bool:
    return text in MARKERS_AMONG_NUMBERS or is_value(text) or PLAIN.read(text) is not None


def _is_rule(row: Row) -> bool:
    """Whether a row is a drawn line. Dashes that stand alone in their cells may be values."""
    return bool(_RULE.fullmatch("".join(row))) and all(row[1:-1]) and max(map(len, row)) > 2


def _is_number_or_missing(cell: str) -> bool:
    return PLAIN.read(cell) is not None or cell.strip() in USUAL_MARKERS


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip(PADDING))]
