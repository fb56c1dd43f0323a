"""The tree as one SQL expression."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from fasttree._wording import option, quoted
from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.dialects import DIALECTS, SqlDialect
from fasttree.export.inputs import Input, inputs_of
from fasttree.export.outline import Outline
from fasttree.export.outputs import OutputKind, leaf_outputs, positive_index
from fasttree.export.sums import Sum, Term
from fasttree.schema.columns import Level
from fasttree.schema.levels import typed_value
from fasttree.schema.spellings import ZERO_DATES

# What each takes of a parser's stack beyond a test of its columns, in nested CASE expressions.
_SUM_NESTING, _FORMULA_NESTING = 2, 3


def sql(
    model: Any, dialect: str = "duckdb", output: OutputKind = "label", *, positive: Any = None
) -> str:
    """Writes a tree as one SQL expression over its columns, which gives the model's own answers.

    A missing value is NULL or NaN, and a date without a zone counts as UTC. The deeper child of a
    split continues its parent's CASE, so n leaves nest at most log2(n) deep.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    dialect : {"duckdb", "sqlite", "postgres"}, default="duckdb"
        The database.
    output : {"label", "probability", "leaf"}, default="label"
        What `predict` gives, the probability of the class `positive`, or what `apply` gives.
    positive : label, default=None
        For "probability". None takes the model's `positive_`, or the last of more than two classes.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the database could not give the model's answers. The message names the remedy.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> print(ft.export.sql(model))
    CASE
      WHEN NULLIF(CAST("age" AS DOUBLE), 'NaN') > 40.0e0 THEN 'keep'
      ELSE 'fell'
    END
    """
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    outline, spell = Outline(model), DIALECTS[dialect]
    tree = outline.single_tree("SQL")
    results = leaf_outputs(tree, output, positive_index(outline, output, positive))
    _check_names(outline, spell, dialect)
    if dialect == "duckdb":
        _check_header(outline)
    inputs = inputs_of(outline, "DuckDB" if dialect == "duckdb" else None)
    columns = {feature: _SqlColumn(each, spell) for feature, each in inputs.items()}

    guards = [f"  {guard}" for each in columns.values() if (guard := each.guard())]
    lines = ["CASE", *guards]
    for step in steps(tree):
        test, taken = _test(step.condition, columns, spell) if step.condition else (None, 0)
        result, more = (
            ("CASE", 0) if step.opens_chain else _result(results[step.node], columns, spell)
        )
        if step.level >= (room := spell.max_nesting - max(taken, more)):
            raise ValueError(
                f"this tree needs more than the {room} nested CASE expressions that "
                f"{dialect} can parse: prune it, or choose another dialect"
            )
        indent = "  " * step.level
        if test:
            lines.append(f"{indent}  WHEN {test} THEN {result}")
        else:
            lines += [f"{indent}  ELSE {result}", f"{indent}END"]
    expression = result if tree.is_leaf(0) and not guards else "\n".join(lines)
    is_float = output == "probability" or (output == "label" and not outline.classes)
    return spell.as_double(expression) if is_float else expression


def _test(condition: Condition, columns: "_SqlColumns", spell: SqlDialect) -> tuple[str, int]:
    """With its nesting. No comparison is true of a missing value, so its negation takes them."""
    if condition.sum:
        value, nesting = _sum(condition.sum, columns, spell)
        test = f"{value} <= {spell.literal(condition.threshold.value)}"
    else:
        column = columns[condition.feature]
        test, nesting = column.test(condition), column.nesting
    return f"({test}) IS NOT {spell.true}" if condition.takes_missing else test, nesting


def _result(result: Level | Sum, columns: "_SqlColumns", spell: SqlDialect) -> tuple[str, int]:
    return _sum(result, columns, spell) if isinstance(result, Sum) else (spell.literal(result), 0)


def _sum(terms: Sum, columns: "_SqlColumns", spell: SqlDialect) -> tuple[str, int]:
    text = terms.written(
        lambda term: columns[term.feature].operand(term), spell.literal, spell.held
    )
    deepest = max(columns[term.feature].nesting for term in terms.terms)
    return text, deepest + (_FORMULA_NESTING if terms.held_to else _SUM_NESTING)


def _check_names(outline: Outline, spell: SqlDialect, dialect: str) -> None:
    alike = defaultdict(list)
    for column in outline.columns:
        alike[spell.identity(str(column.name))].append(column.name)
    for feature in outline.used_features:
        first, *others = alike[spell.identity(str(outline.columns[feature].name))]
        if others:
            raise ValueError(
                f"{dialect} cannot tell the columns {first!r} and {others[0]!r} apart: rename one"
            )


def _check_header(outline: Outline) -> None:
    """We count a file's unnamed columns from 1 and DuckDB from 0, so SQL would read the next one.

    DuckDB's names cannot be written instead: their padding depends on the width of the file.
    """
    names = list(map(str, outline.columns.names))
    made_up = {name for name in names if re.fullmatch(r"column\d+", name)}
    target = outline.target_name or "column1"
    is_users_series = "column0" in made_up or (
        len(made_up) == len(names) and not re.fullmatch(r"column\d+", target)
    )
    used = [names[feature] for feature in outline.used_features if names[feature] in made_up]
    if outline.columns.file_style.sep and used and not is_users_series:
        raise ValueError(
            f"{quoted(used[0])} is our name for a column without a header, and DuckDB gives it to "
            f"the next one: give the columns other names, with {option('names')}, and fit again"
        )


class _SqlColumn:
    """Writes the tests on one column, and its part in sums."""

    def __init__(self, source: Input, spell: SqlDialect) -> None:
        if source.value_type == "duration" and not source.has_text_levels:
            raise ValueError(
                f"column {quoted(source.column.name)} holds durations, which databases load in "
                "units of their own: turn it into a number of seconds and fit again, or export "
                "to Python"
            )
        if source.value_type == "date" and not spell.reads_dates(source.text_format or "%Y-%m-%d"):
            raise ValueError(
                f"column {quoted(source.column.name)} holds dates like {source.text_format}, which "
                "this database cannot read: write them as 2024-01-31, and fit again"
            )
        self.source, self.spell = source, spell
        self.name = spell.name(str(source.column.name))

    @property
    def nesting(self) -> int:
        """How many more levels of a parser's stack its tests take than those of a plain number."""
        source = self.source
        is_reordered = source.value_type == "date" and source.text_format is not None
        n_marks = bool(self._marks) + len(source.missing_values)
        return 2 * is_reordered + n_marks + (len(self._replacements) > 1)

    def guard(self) -> str | None:
        """A branch that stops the query on a value that the database would take for missing.

        Text with no digit but 0, such as NA or 0000-00-00, is a marker and passes, and so does a
        spreadsheet's day 0.
        """
        spell, name, column = self.spell, self.name, self.source.column
        if spell.stops_on_bad_text or column.has_levels:
            return None
        is_unread = f"{self._reading()} IS NULL AND {name} GLOB '*[1-9]*'"
        day_0 = sorted(text for text in ZERO_DATES if re.search("[1-9]", text))
        is_unread += f" AND NOT {self._among(name, day_0)}"
        if self._marks:
            is_unread += f" AND NOT {self._is_marked}"
        failure = spell.failure(f"column {column.name} cannot be read: ", name)
        return f"WHEN {is_unread} THEN {failure}"

    def test(self, condition: Condition) -> str:
        """True on the side of the split that missing values avoid."""
        if condition.column.has_levels:
            return self._membership(condition.listed_codes)
        return self._comparison(condition)

    def operand(self, term: Term) -> str:
        """Never NULL, and a float64, so that a weight beside it is no decimal either."""
        spell = self.spell
        if term.level is None:
            return f"COALESCE({spell.without_nan(self._value())}, {spell.literal(term.fill)})"
        return spell.as_double(f"CASE WHEN {self._membership([term.level])} THEN 1 ELSE 0 END")

    def _comparison(self, condition: Condition) -> str:
        spell, threshold = self.spell, condition.threshold
        value = self._value(threshold.may_be_boolean)
        if condition.compares_below:
            return f"{value} <= {spell.literal(threshold.value)}"
        return f"{spell.without_nan(value)} > {spell.literal(threshold.value)}"

    def _membership(self, codes: Sequence[int]) -> str:
        source, spell = self.source, self.spell
        if not source.has_text_levels:
            return self._value_among(codes)
        text = f"{spell.as_text(self.name)} COLLATE {spell.exact_collation}"
        texts = [each for code in codes for each in source.texts(code)]
        for old, new in self._replacements:
            text = f"replace({text}, {spell.invisible(old)}, '{new}')"
            texts = [each.replace(old, new) for each in texts]
        if source.is_trimmed:
            spaces = " \t\u00a0" if source.column.is_padded else " "
            text, texts = f"trim({text}, '{spaces}')", [each.strip(spaces) for each in texts]
        by_text = self._among(text, dict.fromkeys(texts))
        if source.value_type in (None, "duration"):
            return by_text
        # The levels spell values, so the column may have been loaded with those values' type.
        if source.alike_levels:
            message = f"load the column {source.column.name} as text, since it holds "
            by_value = f"{spell.failure(message, self.name)} = 0"
        else:
            by_value = self._value_among(codes)
        return f"CASE WHEN {spell.holds_text(self.name)} THEN {by_text} ELSE {by_value} END"

    @property
    def _replacements(self) -> list[tuple[str, str]]:
        """The rarer spaces lengthen every test, so only a column that was untidy looks for them."""
        source = self.source
        if not (source.has_text_levels and source.is_single_spaced):
            return []
        rarer = [("\u202f", " "), ("\u200b", ""), ("  ", " ")] if source.column.is_padded else []
        return [("\u00a0", " "), *rarer]

    def _value_among(self, codes: Sequence[int]) -> str:
        values = [each for code in codes for each in self.source.values(code)]
        if not values:
            return self.spell.false
        if any(type(value) is int and abs(value) >= 2**53 for value in values):
            return self._among(self._unless_marked(self.spell.whole_number(self.name)), values)
        return self._among(self._value(), map(float, values))

    def _among(self, value: str, items: Iterable[Level]) -> str:
        return f"{value} IN ({', '.join(map(self.spell.literal, items))})"

    def _value(self, may_be_boolean: bool = False) -> str:
        """The number that the tree sees."""
        value = self._reading(may_be_boolean)
        for number in self.source.missing_values:
            value = f"NULLIF({value}, {self.spell.literal(number)})"
        return self._unless_marked(value)

    def _reading(self, may_be_boolean: bool = False) -> str:
        source, spell, name = self.source, self.spell, self.name
        if source.value_type == "boolean":
            return spell.boolean(name)
        if source.value_type == "time":
            return f"{spell.microseconds_of_day(name)} / 3.6e9"
        if source.value_type == "date" and (source.is_from_file or source.column.levels):
            return spell.microseconds_of_any(name, source.text_format)
        if source.value_type == "date":
            return spell.microseconds(name)
        if may_be_boolean and not source.text_format:
            return spell.number_or_boolean(name)
        return spell.number(name, source.text_format)

    def _unless_marked(self, value: str) -> str:
        """A column with text such as NA in it is loaded as text."""
        return f"CASE WHEN {self._is_marked} THEN NULL ELSE {value} END" if self._marks else value

    @property
    def _marks(self) -> set[str]:
        given = self.source.file_style.missing or ()
        return {*self.source.column.missing_text, *(m for m in given if typed_value(m) is None)}

    @property
    def _is_marked(self) -> str:
        return self._among(f"trim({self.spell.as_text(self.name)})", sorted({"", *self._marks}))


_SqlColumns = dict[int, _SqlColumn]
