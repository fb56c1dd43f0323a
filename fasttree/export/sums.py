"""The one description of a weighted sum of columns: a split's, or the formula of a leaf."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fasttree.export import spelling
from fasttree.schema.columns import Column
from fasttree.tree.flat import Tree
from fasttree.tree.linear import NO_LEVEL, Terms

Range = tuple[float, float]

_MAX_FILLS_SHOWN = 12


@dataclass(frozen=True)
class Term:
    """`weight` times a column's value, or times 1 if the column has `level` and otherwise 0."""

    weight: float
    feature: int
    level: int | None
    column: Column = field(compare=False)
    fill: float = field(compare=False)  # what a missing value counts as
    held_to: Range | None = None

    @property
    def name(self) -> str:
        """Such as `area` or `(town = b)`."""
        name = spelling.operand(self.column.name)
        if self.level is None:
            return name
        return f"({name} = {spelling.level(self.column.levels[self.level])})"

    def value(self, cell: float) -> float:
        """What the weight is multiplied by. `cell` is as the tree sees it."""
        if self.level is not None:
            return _held(float(cell == self.level), self.held_to)
        return _held(self.fill if math.isnan(cell) else cell, self.held_to)


@dataclass(frozen=True)
class Sum:
    """Terms that are added in their order, as prediction does. Only a formula has the rest."""

    terms: tuple[Term, ...]
    intercept: float = 0.0
    held_to: Range | None = None

    def __str__(self) -> str:
        return self.written(lambda term: term.name, spelling.number, lambda value, *_: value)

    def written(
        self,
        operand: Callable[[Term], str],
        literal: Callable[[float], str],
        hold: Callable[[str, float, float], str],
    ) -> str:
        """In any language that works from left to right. `operand` must give a filled float64.

        A sign, a weight of 1 and an intercept of 0 can be moved or left out without changing a bit.
        """
        text = literal(self.intercept) if self.intercept else ""
        for term in self.terms:
            value = hold(operand(term), *term.held_to) if term.held_to else operand(term)
            product = value if abs(term.weight) == 1 else f"{literal(abs(term.weight))} * {value}"
            sign = "-" if term.weight < 0 else "+"
            text += f" {sign} {product}" if text else sign.strip("+") + product
        return hold(text, *self.held_to) if self.held_to else text

    def total(self, cells: Mapping[int, float]) -> float:
        """For one row's cells, by column index, before the result is held to its range."""
        total = self.intercept
        for term in self.terms:  # the built-in `sum` rounds in a way of its own
            total += term.weight * term.value(cells[term.feature])
        return total

    def value(self, cells: Mapping[int, float]) -> float:
        return _held(self.total(cells), self.held_to)

    def ranges(self) -> str:
        """Of a formula, such as `area held to [20, 200] and the result to [15, 90]`."""
        held = [(term.name, term.held_to) for term in self.terms if not _is_yes_or_no(term)]
        parts = [
            f"{name}{'' if k else ' held'} to [{', '.join(map(spelling.number, ends or ()))}]"
            for k, (name, ends) in enumerate([*held, ("the result", self.held_to)])
        ]
        return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _held(value: float, ends: Range | None) -> float:
    return min(max(value, ends[0]), ends[1]) if ends else value


def _is_yes_or_no(term: Term) -> bool:
    """Whether its range goes without saying."""
    return term.held_to is None or (term.column.is_boolean and term.held_to == (0, 1))


def sum_at(tree: Tree, columns: Sequence[Column], node: int) -> Sum | None:
    """What the node's split tests; None if that is one column."""
    if not (tree.sums and (owned := tree.sums.of(node))):
        return None
    return Sum(tuple(_term(tree, tree.sums, k, columns) for k in owned))


def formula_at(tree: Tree, columns: Sequence[Column], node: int) -> Sum | None:
    """What the node predicts, if the tree has formulas. It may have no terms."""
    if not (formulas := tree.formulas):
        return None
    terms = []
    for k in formulas.terms.of(node):
        term = _term(tree, formulas.terms, k, columns)
        ends = float(formulas.low[k]), float(formulas.high[k])
        is_idle = term.level is not None and ends == (0, 1)
        terms.append(term if is_idle else replace(term, held_to=ends))
    ends = float(formulas.lowest[node]), float(formulas.highest[node])
    return Sum(tuple(terms), float(formulas.intercept[node]), ends)


def _term(tree: Tree, terms: Terms, index: int, columns: Sequence[Column]) -> Term:
    assert tree.fills is not None
    feature, level = int(terms.feature[index]), int(terms.level[index])
    weight, fill = float(terms.weight[index]), float(tree.fills[feature])
    return Term(weight, feature, None if level == NO_LEVEL else level, columns[feature], fill)


def sum_notes(sums: Iterable[Sum], *, compact: bool) -> list[str]:
    """What a reader needs to work out these sums and formulas. The compact form leaves some out."""
    sums = list(sums)
    kinds = dict.fromkeys("formula" if each.held_to else "sum" for each in sums)
    terms = [term for each in sums for term in each.terms]
    numbers = {term.feature: term for term in terms if term.level is None}
    notes = []
    if fills := [_fill(numbers[feature], compact) for feature in sorted(numbers)]:
        if compact and (n_more := len(fills) - _MAX_FILLS_SHOWN) > 1:
            fills[_MAX_FILLS_SHOWN:] = [f"and {n_more:,} more that the rules give"]
        where = " or ".join(sorted(kinds, reverse=True))
        notes.append(f"In a {where}, a missing value counts as: {', '.join(fills)}.")
    if level := next((term for term in terms if term.level is not None), None):
        notes.append(f"A term like {level.name} is 1 if true, and 0 if false or missing.")
    if any(term.column.is_boolean for term in numbers.values()):
        notes.append("True counts as 1, and False as 0.")
    if compact and "formula" in kinds:
        notes.append(
            "A formula's columns and result are held to the ranges that its leaf saw; "
            "the rules give them."
        )
    if not compact and "sum" in kinds:
        notes.append("A sum of opposite infinities counts as above every threshold.")
    return notes


def _fill(term: Term, compact: bool) -> str:
    exact = spelling.number(term.fill)
    short = spelling.rounded(term.fill, spelling.COMPACT_DIGITS)
    return f"{term.name} {f'about {short}' if compact and len(exact) > len(short) + 6 else exact}"
