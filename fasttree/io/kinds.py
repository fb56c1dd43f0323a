"""Deciding what a column of text really holds, from its distinct levels."""

from fasttree._types import Rows
from fasttree._wording import option_list, quoted
from fasttree.schema import spellings
from fasttree.schema.columns import Kind
from fasttree.schema.file_column import FileColumn
from fasttree.schema.parsing import TextParser
from fasttree.schema.spellings import (
    HOURS,
    MARKERS_AMONG_NUMBERS,
    SECONDS,
    USUAL_MARKERS,
    ZERO_DATES,
)

FEW_LEVELS = 20
_MOST_CELLS = 0.9
_SAMPLED_CELLS = 1000
_FEW_STRAYS = 3  # words that may all stand for a missing value, such as "unknown" and "refused"
_MOST_CODES = 30  # numbers that recur beside words, as chromosomes 1 to 22 do beside X and Y
_NEVER_LEVELS = USUAL_MARKERS | ZERO_DATES


def guess_kind(column: FileColumn, parser: TextParser, rows: Rows, is_typed: bool) -> FileColumn:
    """Make a cleaned column numeric or a date if that is what its text spells."""
    values = [level for level in column.levels if level not in MARKERS_AMONG_NUMBERS]
    if len(values) <= FEW_LEVELS:  # then `None` beside 1 and 2 is a level
        values = [level for level in column.levels if level not in _NEVER_LEVELS]
    if not values or _is_evidently_text(column, parser):
        return column
    dates = set(filter(parser.is_date, values))
    if len(dates) == len(values):
        return parser.convert(column, "date", rows)
    if is_typed:
        if len(values) > FEW_LEVELS and all(map(spellings.is_number, values)):
            parser.remark(column, "as categories, because the source holds the numbers as text")
        return column
    numbers = set(filter(spellings.is_number, values))
    if len(values) <= FEW_LEVELS and all(level[0] == "(" for level in values):
        return column  # (1) and (2) are more likely answers than debts
    if len(values) <= min(FEW_LEVELS, len(rows) / 2) and spellings.are_versions(values):
        parser.remark(column, "as categories, because numbers such as 2.4 and 2.40 both occur")
        return column
    if len(numbers) == len(values) or any(
        all(spelling.read(level) is not None for level in values) for spelling in (HOURS, SECONDS)
    ):
        return parser.convert(column, "numeric", rows)
    marked = set(filter(spellings.NUMBER_LIKE.fullmatch, values))
    counts, either = column.counts(), numbers | dates
    kind: Kind = "date" if len(dates) > len(numbers) else "numeric"
    good = dates if kind == "date" else numbers
    share = counts[[level in either or level in marked for level in column.levels]].sum()
    are_codes = len(either) <= min(_MOST_CODES, len(rows) / 4)
    has_few_strays = len(values) - len(either) <= _FEW_STRAYS and not are_codes
    are_all_dates = kind == "date" and all(level[0].isdigit() for level in values)
    has_one_unit = len({level.lstrip("+-0123456789., ") for level in values}) == 1
    is_varied = len(either) > max(FEW_LEVELS / 2, min(FEW_LEVELS, len(rows) / 2))
    if is_varied and (has_few_strays or are_all_dates or share > _MOST_CELLS * counts.sum()):
        parser.refuse(column, kind, set(values) - good, rows, ("missing", "skip", "categorical"))
    if has_one_unit and len(marked) == len(values) > FEW_LEVELS and len(rows) > len(values):
        raise ValueError(
            f"column {quoted(column.name)} holds numbers with a unit, such as {quoted(values[0])}; "
            f"write them without it, or see {option_list('categorical', 'drop')}"
        )
    if either or (len(marked) == len(values) > FEW_LEVELS):
        other = next(level for level in values if level not in good)
        noun = "date" if kind == "date" else "number"
        parser.remark(column, f"as categories, because {quoted(other)} is not a {noun}")
    return column


def _is_evidently_text(column: FileColumn, parser: TextParser) -> bool:
    """Whether a sample of very many levels has only words, so that the rest need no look."""
    if len(column.levels) < 10 * _SAMPLED_CELLS:
        return False
    sample = column.levels[:: len(column.levels) // _SAMPLED_CELLS]
    commonest = column.levels[int(column.counts().argmax())]
    return not any(
        level[0].isdigit() or spellings.is_number(level) or parser.is_date(level)
        for level in (*sample, commonest)
    )
