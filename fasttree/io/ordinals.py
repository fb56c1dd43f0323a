"""A file's ordinal columns, whose order the user gave or the format holds."""

from collections.abc import Sequence
from dataclasses import replace

from fasttree._types import Rows
from fasttree._wording import listed, option
from fasttree.io.names import find
from fasttree.io.options import Options
from fasttree.schema.coding import recode
from fasttree.schema.columns import Column
from fasttree.schema.file_column import FileColumn, plainest, tidy
from fasttree.schema.matching import LevelIndex
from fasttree.schema.ordinals import as_ranks, shared_order
from fasttree.schema.parsing import TextParser


def given_orders(options: Options, names: Sequence[str]) -> dict[int, tuple[str, ...]]:
    """The levels that `ordered` lists, by their column's index."""
    orders: dict[int, tuple[str, ...]] = {}
    for reference, given in (options.ordered or {}).items():
        index = find(reference, names)
        setting = f"{option('ordered')} for {names[index]!r}"
        if isinstance(given, str | set | frozenset):
            raise TypeError(f"{setting} takes a list of levels, not {given!r:.60}")
        levels = tuple(tidy(str(level)) for level in given)
        if len(levels) < 2 or "" in levels:
            raise ValueError(f"{setting} needs two or more levels, none of them empty")
        if len(set(map(plainest, levels))) < len(levels):
            raise ValueError(f"{setting} lists a level twice: {listed(levels, 20)}")
        if markers := sorted(options.markers.intersection(levels)):
            raise ValueError(f"{setting} lists {listed(markers)}, and so does {option('missing')}")
        if orders.setdefault(index, levels) != levels:
            raise ValueError(f"{setting} gives two orders")
    return orders


def ranked(column: FileColumn, parser: TextParser, rows: Rows) -> FileColumn:
    """A cleaned column of text that has `orders`, to learn from. Each cell must be in the order."""
    orders = (_cleaned(order, parser) for order in column.orders)
    levels = shared_order(orders, column.name, f"see {option('ordered')}")
    if not levels and column.is_empty:  # it declares only markers of a missing value
        return column
    index = LevelIndex(Column(column.name, "ordinal", levels, is_complete=True))
    codes = [index.code(level, column.source_type) for level in column.levels]
    if strays := {level for level, code in zip(column.levels, codes, strict=True) if code < 0}:
        raise ValueError(
            f"{parser.where(column, strays, rows)} is not among the ordered levels "
            f"{listed(levels)}; list it in {option('ordered')}, or see {option('missing')}"
        )
    cells = as_ranks(recode(column.cells, codes))
    return replace(column, cells=cells, kind="ordinal", levels=tuple(map(str, levels)))


def _cleaned(order: Sequence[str | None], parser: TextParser) -> tuple[str, ...]:
    """As the cells were cleaned. Of a level's spellings, the first stands for all."""
    levels: dict[str, str] = {}
    for level in map(tidy, filter(None, order)):
        if level and level not in parser.given_markers:
            levels.setdefault(plainest(level), level)
    return tuple(levels.values())
