"""Columns that were read as written, but may not be what the user means."""

from collections.abc import Iterator

import numpy as np

from fasttree._wording import listed, option, quoted
from fasttree.io.checks import is_shuffled_counter, look_alikes
from fasttree.io.kinds import FEW_LEVELS
from fasttree.schema.file_column import FileColumn

_MOST_CODED_CLASSES = 100


def of_target(column: FileColumn) -> Iterator[str]:
    if _seldom_repeats(column):
        yield (
            f"The target, {quoted(column.name)}, has {len(column.levels):,} classes in "
            f"{len(column.cells):,} rows; if it is the wrong column, see {option('target')}."
        )


def of_regression(column: FileColumn) -> Iterator[str]:
    if column.is_whole() and (n_values := len(np.unique(column.cells))) <= _MOST_CODED_CLASSES:
        yield (
            f"The target has {n_values} distinct whole numbers; if they stand for classes, add "
            f"{option('task', 'classification')}."
        )


def of_feature(column: FileColumn, typed: bool) -> Iterator[str]:
    name = quoted(column.name)
    if _seldom_repeats(column) and not column.orders:
        yield (
            f"Column {name} has {len(column.levels):,} levels in {len(column.cells):,} rows, so a "
            f"tree can learn it by heart; {option('drop')} may raise the scores."
        )
    elif twins := look_alikes(column):
        yield f"Column {name} has levels that look alike but count as different: {listed(twins)}."
    if is_shuffled_counter(column, typed):
        yield f"Column {name} numbers the rows, out of order; if it is an id, add {option('drop')}."
    if column.has_leading_zeros:
        yield (
            f"Column {name} has numbers with leading zeros; if they are codes, add "
            f"{option('categorical')}."
        )


def _seldom_repeats(column: FileColumn) -> bool:
    n_levels = len(column.levels)
    return n_levels > FEW_LEVELS and 2 * n_levels > len(column.cells) - column.n_missing
