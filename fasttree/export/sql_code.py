"""The tree as one SQL expression."""

from collections import defaultdict
from typing import Any

from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.dialects import DIALECTS, Dialect
from fasttree.export.outline import Outline


def sql(model: Any, dialect: str = "duckdb") -> str:
    """An expression over the model's columns that gives `predict`'s answer for each row.

    `dialect` is "duckdb", "sqlite" or "postgres".
    """
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    outline, spell = Outline(model), DIALECTS[dialect]
    _check_names(outline, spell, dialect)
    expression = "\n".join(_lines(outline, spell, dialect))
    return expression if outline.classes else spell.number(expression)


def _lines(outline: Outline, spell: Dialect, dialect: str) -> list[str]:
    if outline.is_leaf(0):
        return [spell.literal(outline.prediction(0))]
    lines = ["CASE"]
    for step in steps(outline):
        if step.level >= spell.max_nesting:
            raise ValueError(
                f"this tree needs more than the {spell.max_nesting} nested CASE expressions that "
                f"{dialect} can parse: prune it, or choose another dialect"
            )
        indent = "  " * step.level
        result = "CASE" if step.opens_chain else spell.literal(outline.prediction(step.node))
        if step.condition:
            lines.append(f"{indent}  WHEN {_test(step.condition, spell)} THEN {result}")
        else:
            lines += [f"{indent}  ELSE {result}", f"{indent}END"]
    return lines


def _check_names(outline: Outline, spell: Dialect, dialect: str) -> None:
    alike = defaultdict(list)
    for column in outline.columns:
        alike[spell.identity(str(column.name))].append(column.name)
    for feature in outline.used_features:
        first, *others = alike[spell.identity(str(outline.columns[feature].name))]
        if others:
            raise ValueError(
                f"{dialect} cannot tell the columns {first!r} and {others[0]!r} apart: rename one"
            )


def _test(condition: Condition, spell: Dialect) -> str:
    """A comparison is never true of a missing value, so its negation takes them."""
    column = spell.name(str(condition.column.name))
    compare = _membership if condition.is_categorical else _comparison
    test = compare(condition, column, spell)
    return f"({test}) IS NOT {spell.true}" if condition.takes_missing else test


def _membership(condition: Condition, column: str, spell: Dialect) -> str:
    levels = condition.levels
    if any(isinstance(level, str) for level in condition.column.levels):
        column, levels = f"CAST({column} AS TEXT)", [str(level) for level in levels]
    elif any(isinstance(level, float) for level in condition.column.levels):
        column = spell.number(column)
    return f"{column} IN ({', '.join(map(spell.literal, levels))})"


def _comparison(condition: Condition, column: str, spell: Dialect) -> str:
    cut = condition.cut
    if cut.is_date:
        value = spell.microseconds(column)
    else:
        value = spell.flag(column) if cut.may_be_boolean else spell.number(column)
    if condition.compares_below:
        return f"{value} <= {spell.literal(cut.threshold)}"
    return f"{spell.without_nan(value)} > {spell.literal(cut.threshold)}"
