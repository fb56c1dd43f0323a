"""Chooses an oblique forest's `min_samples_split`, from how its first trees do on left-out rows.

A lone tree gains from large nodes, which calm its noise, but a forest averages that noise away.
Two trees that left out the same rows tell the two apart: the mean product of their errors is the
squared error of endlessly many such trees.

Rows that are near copies of one another, unknown to the fit, flatter small nodes. So the worst that
they can do is to keep the trees as large as a random forest's.
"""

from collections.abc import Sequence

import numpy as np

from fasttree._types import Floats, Rows
from fasttree.models.tenths import N_TURNS, TREES_PER_TURN
from fasttree.schema.target import Target, Task
from fasttree.tree.ensemble import Blocks
from fasttree.tree.flat import Tree
from fasttree.tree.training import spread_rows

_MIN_ROWS = 100  # fewer would choose by chance
# The rows that are scored, by all pairs together. Errors in numbers have no bound, and need more.
_WANTED_ROWS = {"classification": 4000, "regression": 12_000}
_MAX_TRIAL_SHARE = 0.5  # of the trees
_MAX_CELLS = 1 << 18  # of one tree's scored rows times classes
_LEAD = 0.5  # standard errors by which a larger size must win
_STEP_CREDIT = 0.005  # of the error, for each step up: it halves the time and the memory


def sizes_for(target: Target, n_rows: int) -> tuple[int, ...]:
    """Ascending. Splitting two rows of classes adds many nodes, and no accuracy."""
    if n_rows < _MIN_ROWS:
        return (2,)
    return (2 if target.is_regression else 3, 6, 15, 40, 100)


def n_trial_trees(n_trees: int, n_rows: int, task: Task) -> int:
    """How many trees are grown to the smallest size, and scored. A large table needs only two."""
    affordable = max(int(n_trees * _MAX_TRIAL_SHARE), min(n_trees, TREES_PER_TURN))
    n_pairs = min(-(-_WANTED_ROWS[task] * N_TURNS // n_rows), N_TURNS, affordable // TREES_PER_TURN)
    return n_pairs * TREES_PER_TURN


def errors_by_size(
    tree: Tree, sizes: Sequence[int], blocks: Blocks, target: Target, rows: Rows
) -> Floats:
    """On some of the rows, as (sizes, rows, values), and times the root of each row's weight."""
    n_wanted = min(_WANTED_ROWS[target.task], _MAX_CELLS // tree.n_values)
    rows = rows[spread_rows(len(rows), n_wanted)]
    errors = tree.replace().values_if_cut(sizes, blocks, rows)  # a copy, for the derived arrays
    if target.is_regression:
        errors = errors / 2 - target.values[rows, np.newaxis] / 2  # whole ones may overflow
    else:
        errors[:, np.arange(len(rows)), target.values[rows]] -= 1
    if target.weights is None:
        return errors
    return errors * np.sqrt(target.weights[rows] / target.weights.max())[:, np.newaxis]


def best_size(sizes: Sequence[int], errors: Sequence[Floats], n_trees: int) -> int:
    """For a forest of `n_trees`, from `errors_by_size` of its first trees."""
    ones, others = np.concatenate(errors[::2], axis=1), np.concatenate(errors[1::2], axis=1)
    unit = max(np.abs(ones).max(), np.abs(others).max()) or 1.0
    ones, others = ones / unit, others / unit
    losses = (ones * others + np.square(ones - others) / (2 * n_trees)).sum(axis=2)
    losses *= 1 - _STEP_CREDIT * np.arange(len(sizes))[:, np.newaxis]
    excess = losses - losses[losses.sum(axis=1).argmin()]
    is_level = excess.mean(axis=1) <= _LEAD * excess.std(axis=1) / np.sqrt(excess.shape[1])
    return sizes[int(is_level.argmax())]
