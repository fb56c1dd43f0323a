"""Columns that were read as written, but may not be what the user means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fasttree.data.reading.cells import Cells
from fasttree.data.reading.columns import FEW_LEVELS
from fasttree.data.reading.layout import is_shuffled_counter
from fasttree.data.wording import listed, quoted

_MOST_CODED_CLASSES = 100
_TOP_ROWS = 1000  # long codes fill their column, so its top shows them


def of_target(cells: Cells, typed: bool) -> Iterator[str]:
    if twins := _twins(cells):
        yield (
            f"Warning: the labels {listed(twins)} differ only in their letters' case or form, or "
            "in a final period, and count as different classes."
        )
    if _seldom_repeats(cells):
        yield (
            f"Warning: the target, {quoted(cells.name)}, has {len(cells.levels):,} classes in "
            f"{len(cells.values):,} rows; if it is the wrong column, see --target."
        )
    yield from _of_long_codes(cells, typed)


def of_regression(cells: Cells) -> Iterator[str]:
    if cells.is_whole() and (n_values := len(np.unique(cells.values))) <= _MOST_CODED_CLASSES:
        yield (
            f"The target has {n_values} distinct whole numbers; if they stand for classes, "
            "add --task classification."
        )


def of_feature(cells: Cells, typed: bool) -> Iterator[str]:
    name = quoted(cells.name)
    if _seldom_repeats(cells):
        yield (
            f"Column {name} has {len(cells.levels):,} levels in {len(cells.values):,} rows, so a "
            "tree can learn it by heart; --drop may raise the scores."
        )
    elif twins := _twins(cells):
        yield f"Column {name} has levels that look alike but count as different: {listed(twins)}."
    if is_shuffled_counter(cells, typed):
        yield f"Column {name} numbers the rows, out of order; if it is an id, add --drop."
    yield from _of_long_codes(cells, typed)


def _twins(cells: Cells) -> list[str]:
    alike = defaultdict(list)
    for level in cells.levels:
        alike[unicodedata.normalize("NFKC", level).casefold().removesuffix(".")].append(level)
    return [level for group in alike.values() if len(group) > 1 for level in group]


def _seldom_repeats(cells: Cells) -> bool:
    n_levels = len(cells.levels)
    return n_levels > FEW_LEVELS and 2 * n_levels > len(cells.values) - cells.n_gaps


def _of_long_codes(cells: Cells, typed: bool) -> Iterator[str]:
    if typed or cells.kind != "numeric":
        return
    top = cells.values[:_TOP_ROWS]
    if np.mean((top > 2.0**53) & (top < 2.0**64)) > 0.5:
        yield (
            f"Column {quoted(cells.name)} has numbers too long to be held exactly; "
            "if they are codes, add --categorical."
        )
