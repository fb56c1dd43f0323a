"""Sums of columns in plain Python.

Which directions and cuts are worth trying is a heuristic, so the kernels propose them. All that
follows is done here again: a sum's values, its exact threshold, the choice, and each prediction.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttree._core.linear.cuts import FormulaCuts
from fasttree._core.linear.directions import Directions
from fasttree._tolerances import REGRESSION_SPLIT_TIE
from fasttree.reference.criteria import ClassImpurity, Criterion
from fasttree.reference.splits import (
    Cell,
    LevelSet,
    Rules,
    ScoredSplit,
    Threshold,
    best_split,
    effective_rows,
    is_enough,
    rule_as_given,
)
from fasttree.tree.flat import Tree
from fasttree.tree.formulas import linear_tools
from fasttree.tree.linear import NO_LEVEL, LinearSettings, Terms
from fasttree.tree.requests import Request
from fasttree.tree.splits import GivenSplit
from fasttree.tree.training import TrainingTable

Term = tuple[int, int, float, float]  # the column, the level, the weight and the share
ByColumn = Sequence[Sequence[Cell]] | Mapping[int, Sequence[Cell]]  # a node's cells


class LinearNode(NamedTuple):
    """A node that has a best split of one column, which a sum or a cut may replace."""

    table: TrainingTable
    request: Request  # with the node's rows
    linear: LinearSettings
    cells: ByColumn
    searched: Sequence[int]
    criterion: Criterion
    rules: Rules

    def improved(self, split: ScoredSplit) -> ScoredSplit | None:
        if self.linear.split_columns > 1 and len(self.cells[0]) >= self.linear.MIN_SUM_ROWS:
            split = self._best_sum(split)
        return self._best_cut(split) if self.linear.leaf_columns else split

    def _best_sum(self, best: ScoredSplit) -> ScoredSplit:
        here, linear, column = self.criterion, self.linear, len(self.cells)
        unit = 1 if isinstance(here, ClassImpurity) else here.impurity - best.gain
        charge = linear.TERM_CHARGE * unit / effective_rows(here) + here.tie
        directions = Directions(*linear_tools(*self[:3]), linear.split_columns)
        rules, to_beat = self.rules._replace(monotonic_cst=[0] * (column + 1)), best.gain
        for terms, size in directions.of_all_rows(*self._columns_and_sides(best)):
            values = sum_cells(terms, self.cells, linear.fills.tolist())
            keys = [value + size * linear.SUM_ROUNDING for value in values]
            found = best_split({column: keys}, [False] * (column + 1), here, rules)
            if found and (net := found.gain - charge * (len(terms) - 1)) > to_beat:
                sides = zip(values, found.rule.sides(keys), strict=True)
                rule = rule_as_given(
                    GivenSplit(column, max(v for v, left in sides if left)), values
                )
                assert isinstance(rule, Threshold)
                best, to_beat = ScoredSplit(found.gain, column, rule, terms), net + here.tie
        return best

    def _best_cut(self, split: ScoredSplit) -> ScoredSplit | None:
        cuts = FormulaCuts(*linear_tools(*self[:3]), self.linear.leaf_columns)
        arguments = *self._columns_and_sides(split), self.rules.min_rows
        whole_error, error, cut, keys = cuts.of_all_rows(*arguments)
        if whole_error <= REGRESSION_SPLIT_TIE:
            return None
        if (column := cut["column"]) >= 0:
            rule = self._rule_of(cut, keys)
            sides = rule.sides(self.cells[column])
            members = ([i for i, left in enumerate(sides) if left == side] for side in (0, 1))
            if all(
                is_enough(self.criterion.sum_up(own), self.criterion, self.rules) for own in members
            ):
                split, error = ScoredSplit(0, column, rule), cut["error"]
        return split._replace(gain=min(max(whole_error - error, 0), 1) * self.criterion.impurity)

    def _rule_of(self, cut: dict[str, Any], keys: Sequence[float]) -> Threshold | LevelSet:
        cells, missing_left = self.cells[cut["column"]], cut["missing_left"]
        if not self.table.n_levels[cut["column"]]:
            rule = rule_as_given(GivenSplit(cut["column"], cut["threshold"], missing_left), cells)
            assert isinstance(rule, Threshold)
            return rule

        def goes_left(level: Cell) -> bool:
            key = math.nan if level is None else keys[int(level)]
            return bool(missing_left if math.isnan(key) else key <= cut["threshold"])

        levels = sorted(set(cells), key=goes_left, reverse=True)
        return LevelSet(levels, sum(map(goes_left, levels)))

    def _columns_and_sides(self, split: ScoredSplit) -> tuple[Any, Any]:
        """As the kernels take them: the sides are in order of class."""
        sides = np.array(split.rule.sides(tested_cells(split, self.cells, self.linear)))
        if not (target := self.request.target).is_regression:
            sides = sides[target.values[self.request.rows].argsort(kind="stable")]
        return np.array(self.searched, np.int32), sides


def tested_cells(
    split: ScoredSplit, cells: ByColumn, linear: LinearSettings | None
) -> Sequence[Cell]:
    """The values that the split tests."""
    if split.terms and linear:
        return sum_cells(split.terms, cells, linear.fills.tolist())
    return cells[split.column]


def sum_cells(terms: Sequence[Term], cells: ByColumn, fills: Sequence[float]) -> list[float]:
    sums = [0.0] * len(cells[terms[0][0]])
    for column, level, weight, _ in terms:
        values = (term_value(cell, level, fills[column]) for cell in cells[column])
        sums = [total + weight * value for total, value in zip(sums, values, strict=True)]
    return [math.inf if math.isnan(total) else total for total in sums]


def term_value(cell: Cell, level: int, fill: float) -> float:
    if level != NO_LEVEL:
        return float(cell == level)
    return fill if cell is None or math.isnan(cell) else cell


def as_terms(by_node: Sequence[Sequence[Term]]) -> Terms:
    flat = np.array([term for terms in by_node for term in terms]).reshape(-1, 4)
    offsets = np.cumsum([0, *map(len, by_node)], dtype=np.intp)
    kinds = np.int32, np.int32, np.float64, np.float32
    return Terms(offsets, *(own.astype(kind) for own, kind in zip(flat.T, kinds, strict=True)))


def sum_at(tree: Tree, node: int, row: Sequence[float]) -> float:
    """The weighted sum that a node tests."""
    assert tree.sums
    total = 0.0
    for term in tree.sums.of(node):
        total += float(tree.sums.weight[term]) * _value_at(tree, tree.sums, term, row)
    return total


def formula_at(tree: Tree, node: int, row: Sequence[float]) -> float:
    formulas = tree.formulas
    assert formulas
    total = float(formulas.intercept[node])
    for term in formulas.terms.of(node):
        value = _value_at(tree, formulas.terms, term, row)
        value = min(max(value, formulas.low[term]), formulas.high[term])
        total += formulas.terms.weight[term] * value
    return float(min(max(total, formulas.lowest[node]), formulas.highest[node]))


def with_slopes(tree: Tree, leaf: int, row: Sequence[float]) -> float:
    """What a tree of an oblique regression forest predicts for a row that reaches the leaf."""
    assert tree.slopes
    path, added = [leaf], 0.0
    while path[-1]:
        path.append(int(tree.parents[path[-1]]))
    for node in reversed(path[1:]):
        split = tree.split_nodes.searchsorted(node)
        weight, centre, low, high = tree.slopes.by_split[split].tolist()
        is_sum = tree.feature[node] == len(row)
        value = sum_at(tree, node, row) if is_sum else row[tree.feature[node]]
        if is_sum or not math.isnan(value):
            held = high if math.isnan(value) else min(max(value, low), high)
            added += weight * (held - centre)
    return min(max(float(tree.value[leaf, 0, 0]) + added, tree.slopes.lowest), tree.slopes.highest)


def _value_at(tree: Tree, terms: Terms, term: int, row: Sequence[float]) -> float:
    assert tree.fills is not None
    column = terms.feature[term]
    return term_value(row[column], terms.level[term], float(tree.fills[column]))
