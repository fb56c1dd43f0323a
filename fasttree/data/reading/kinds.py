"""Deciding what a column of text really holds, from its distinct levels."""

from fasttree.data import spellings
from fasttree.data.file_column import FileColumn
from fasttree.data.parsing import Rows, TextParser
from fasttree.data.schema import Kind
from fasttree.data.spellings import HOURS, MARKERS_AMONG_NUMBERS, SECONDS, USUAL_MARKERS
from fasttree.data.wording import quoted

FEW_LEVELS = 20
FLAGS_FOR_STRAYS = ("--missing", "--skip", "--categorical")
_MOST_CELLS = 0.9
_SAMPLED_CELLS = 1000


def judge(column: FileColumn, parser: TextParser, rows: Rows, is_typed: bool) -> FileColumn:
    """Make a cleaned column numeric or a date if that is what its text spells."""
    values = [level for level in column.levels if level not in MARKERS_AMONG_NUMBERS]
    if len(values) <= FEW_LEVELS:  # then `None` beside 1 and 2 is a level
        values = [level for level in column.levels if level not in USUAL_MARKERS]
    if not values or _is_evidently_text(column, parser):
        return column
    dates = set(filter(parser.is_date, values))
    if len(dates) == len(values):
        return parser.convert(column, "date", rows)
    if is_typed:
        return column
    numbers = set(filter(spellings.is_number, values))
    if len(values) <= FEW_LEVELS and all(level[0] == "(" for level in values):
        return column  # (1) and (2) are more likely answers than debts
    if len(numbers) == len(values) or any(
        all(spelling.read(level) is not None for level in values) for spelling in (HOURS, SECONDS)
    ):
        return parser.convert(column, "numeric", rows)
    marked = set(filter(spellings.NUMBER_LIKE.fullmatch, values))
    known: list[tuple[Kind, set[str], set[str]]] = [
        ("date", dates, dates),
        ("numeric", numbers, numbers | marked),
    ]
    for kind, good, alike in known:
        counts = column.counts()
        share = counts[[level in alike for level in column.levels]].sum() / counts.sum()
        if len(good) > FEW_LEVELS and share > _MOST_CELLS:
            parser.refuse(column, kind, set(values) - good, rows, FLAGS_FOR_STRAYS)
    if numbers or dates or (len(marked) == len(values) > FEW_LEVELS):
        other = next(level for level in values if level not in numbers and level not in dates)
        noun = "date" if len(dates) > len(numbers) else "number"
        is_lone = len(values) - 1 == len(numbers | dates) > FEW_LEVELS
        hint = "; if it marks a missing value, add --missing" if is_lone else ""
        parser.remark(column, f"as categories, because {quoted(other)} is not a {noun}{hint}")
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
