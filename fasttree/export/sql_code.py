"""The tree as one SQL expression."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from fasttree.data.schema import Level
from fasttree.data.wording import quoted
from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.dialects import DIALECTS, Dialect
from fasttree.export.inputs import Input, inputs_of
from fasttree.export.outline import Outline
from fasttree.export.outputs import OutputKind, leaf_outputs, positive_index


def sql(
    model: Any, dialect: str = "duckdb", output: OutputKind = "label", *, positive: Any = None
) -> str:
    """An expression over the model's columns that gives the model's answer for each row.

    `dialect` is "duckdb", "sqlite" or "postgres". `output` is "label" for `predict`'s answer,
    "probability" for that of the class `positive` (by default the last), or "leaf" for `apply`'s.
    """
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    outline, spell = Outline(model), DIALECTS[dialect]
    tree = outline.single_tree("SQL")
    results = leaf_outputs(tree, output, positive_index(outline, output, positive))
    _check_names(outline, spell, dialect)
    if dialect == "duckdb" and _had_no_header(outline):
        warnings.warn(
            "the model counts its columns from column1, but DuckDB counts those of a file without "
            "a header from column0: load it with read_csv(..., names=['column1', 'column2', ...])",
            stacklevel=2,
        )
    inputs = inputs_of(outline, "DuckDB" if dialect == "duckdb" else None)
    columns = {feature: _SqlColumn(each, spell) for feature, each in inputs.items()}

    lines = ["CASE"]
    for step in steps(tree):
        if step.level >= spell.max_nesting:
            raise ValueError(
                f"this tree needs more than the {spell.max_nesting} nested CASE expressions that "
                f"{dialect} can parse: prune it, or choose another dialect"
            )
        indent = "  " * step.level
        result = "CASE" if step.opens_chain else spell.literal(results[step.node])
        if step.condition:
            test = columns[step.condition.feature].test(step.condition)
            lines.append(f"{indent}  WHEN {test} THEN {result}")
        else:
            lines += [f"{indent}  ELSE {result}", f"{indent}END"]
    expression = spell.literal(results[0]) if tree.is_leaf(0) else "\n".join(lines)
    is_float = output == "probability" or (output == "label" and not outline.classes)
    return spell.as_double(expression) if is_float else expression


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


def _had_no_header(outline: Outline) -> bool:
    names = map(str, outline.columns.names)
    is_from_text_file = bool(outline.columns.file_style.sep)
    return is_from_text_file and all(re.fullmatch(r"column\d+", name) for name in names)


class _SqlColumn:
    """Writes the tests on one column."""

    def __init__(self, source: Input, spell: Dialect) -> None:
        if source.value_type == "duration" and not source.has_text_levels:
            raise ValueError(
                f"column {quoted(source.column.name)} holds durations, which databases load in "
                "units of their own: turn it into a number of seconds and fit again, or export "
                "to Python"
            )
        self.source, self.spell = source, spell
        self.name = spell.name(str(source.column.name))

    def test(self, condition: Condition) -> str:
        """A comparison is never true of a missing value, so its negation takes them."""
        compare = self._membership if condition.is_categorical else self._comparison
        test = compare(condition)
        return f"({test}) IS NOT {self.spell.true}" if condition.takes_missing else test

    def _comparison(self, condition: Condition) -> str:
        spell, threshold = self.spell, condition.threshold
        value = self._value(threshold.may_be_boolean)
        if condition.compares_below:
            return f"{value} <= {spell.literal(threshold.value)}"
        return f"{spell.without_nan(value)} > {spell.literal(threshold.value)}"

    def _membership(self, condition: Condition) -> str:
        source, spell = self.source, self.spell
        if not source.has_text_levels:
            return self._value_among(condition)
        text = spell.as_text(self.name)
        texts = [each for code in sorted(condition.codes) for each in source.texts(code)]
        if source.is_trimmed:
            spaces = " \t\u00a0" if source.column.is_padded else " "
            text, texts = f"trim({text}, '{spaces}')", [each.strip(spaces) for each in texts]
        by_text = self._among(f"{text} COLLATE {spell.exact_collation}", texts)
        if source.value_type in (None, "duration"):
            return by_text
        # The levels spell values, so the column may have been loaded with those values' type.
        if source.alike_levels:
            by_value = spell.failure(f"load the column {source.column.name} as text")
        else:
            by_value = self._value_among(condition)
        return f"CASE WHEN {spell.holds_text(self.name)} THEN {by_text} ELSE {by_value} END"

    def _value_among(self, condition: Condition) -> str:
        values = [each for code in sorted(condition.codes) for each in self.source.values(code)]
        if not values:
            return self.spell.false
        if any(type(value) is int and abs(value) >= 2**53 for value in values):
            return self._among(self._unless_marked(self.spell.whole_number(self.name)), values)
        return self._among(self._value(), map(float, values))

    def _among(self, value: str, items: Iterable[Level]) -> str:
        return f"{value} IN ({', '.join(map(self.spell.literal, items))})"

    def _value(self, may_be_boolean: bool = False) -> str:
        """The number that the tree sees."""
        source, spell, name = self.source, self.spell, self.name
        if source.value_type == "boolean":
            value = spell.boolean(name)
        elif source.value_type == "time":
            value = f"{spell.microseconds_of_day(name)} / 3.6e9"
        elif source.value_type == "date" and (source.is_from_file or source.column.levels):
            value = spell.microseconds_of_any(name, source.text_format)
        elif source.value_type == "date":
            value = spell.microseconds(name)
        elif may_be_boolean and not source.text_format:
            value = spell.number_or_boolean(name)
        else:
            value = spell.number(name, source.text_format)
        for number in source.missing_values:
            value = f"NULLIF({value}, {spell.literal(number)})"
        return self._unless_marked(value)

    def _unless_marked(self, value: str) -> str:
        """A column with text such as NA in it is loaded as text."""
        if not (marks := self.source.column.missing_text):
            return value
        is_marked = self._among(f"trim({self.spell.as_text(self.name)})", ["", *marks])
        return f"CASE WHEN {is_marked} THEN NULL ELSE {value} END"
