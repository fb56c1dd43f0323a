"""How SQL reads one column."""

from collections.abc import Sequence

from fasttree._wording import quoted
from fasttree.export.conditions import Condition
from fasttree.export.dialects.base import SqlDialect
from fasttree.export.inputs import Input
from fasttree.export.sums import Term
from fasttree.schema.levels import typed_value


class SqlColumn:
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
        n_respellings = (len(self._replacements) > 1) + bool(source.twins)
        is_text_or_value = source.has_text_levels and source.value_type is not None
        return 2 * (is_reordered + is_text_or_value) + n_marks + n_respellings

    def guard(self) -> str | None:
        """A branch that stops the query on a value that the database would misread in silence."""
        spell, name = self.spell, self.name
        if not (is_misread := spell.misread(name, self.source, self._reading())):
            return None
        if self._marks:
            is_misread += f" AND NOT {self._is_marked}"
        failure = spell.failure(f"column {self.source.column.name} cannot be read: ", name)
        # As a result, the failure would give its type to the labels.
        return f"WHEN CASE WHEN {is_misread} THEN {failure} END = 0 THEN NULL"

    def test(self, condition: Condition) -> str:
        """True on the side of the split that missing values avoid."""
        if condition.column.has_levels:
            return self._membership(condition.listed_codes)
        return self._comparison(condition)

    def operand(self, term: Term) -> str:
        """Never NULL, and a float64, so that a weight beside it is no decimal either."""
        spell = self.spell
        if term.level is None:
            value = spell.without_nan.format(self._value())
            return f"COALESCE({value}, {spell.literal(term.fill)})"
        return spell.as_double(f"CASE WHEN {self._membership([term.level])} THEN 1 ELSE 0 END")

    def _comparison(self, condition: Condition) -> str:
        spell, threshold = self.spell, condition.threshold
        value = self._value(threshold.may_be_boolean)
        if not condition.compares_below:
            value = spell.without_nan.format(value)
        return f"{value} {spell.comparison(condition.compares_below, threshold.value)}"

    def _membership(self, codes: Sequence[int]) -> str:
        source, spell = self.source, self.spell
        if not source.has_text_levels:
            return self._value_among(codes)
        by_text = self._text_among(codes)
        if source.value_type in (None, "duration"):
            return by_text
        # The levels spell values, so the column may have been loaded with those values' type.
        if source.alike_levels:
            message = f"load the column {source.column.name} as text, since it holds "
            by_value = f"{spell.failure(message, self.name)} = 0"
        else:
            by_value = self._value_among(codes)
        return spell.either.format(spell.holds_text(self.name), by_text, by_value)

    def _text_among(self, codes: Sequence[int]) -> str:
        source, spell = self.source, self.spell
        text = exact = spell.exact.format(spell.as_text(self.name))
        texts = [each for code in codes if code not in source.twins for each in source.texts(code)]
        for old, new in self._replacements:
            text = f"replace({text}, {spell.invisible(old)}, '{new}')"
            texts = [each.replace(old, new) for each in texts]
        spaces = " \t\u00a0" if source.column.is_padded else " "
        texts = list(dict.fromkeys(each.strip(spaces) for each in texts))
        by_trimmed = spell.text_among(spell.trimmed(text, spaces), texts, is_trimmed=True)
        twins = [str(source.column.levels[code]) for code in codes if code in source.twins]
        if not twins:
            return by_trimmed
        by_exact = spell.text_among(exact, twins, is_trimmed=False)
        return f"({by_trimmed} OR {by_exact})" if texts else by_exact

    @property
    def _replacements(self) -> list[tuple[str, str]]:
        """The rarer spaces lengthen every test, so only a column that was untidy looks for them."""
        source = self.source
        if not (source.has_text_levels and source.column.is_checked):
            return []
        rarer = [("\u202f", " "), ("\u200b", ""), ("  ", " ")] if source.column.is_padded else []
        return [("\u00a0", " "), *rarer]

    def _value_among(self, codes: Sequence[int]) -> str:
        spell = self.spell
        values = [v for code in codes for v in self.source.values(code) if spell.can_hold(v)]
        if not values:
            return spell.never
        if any(type(value) is int and abs(value) >= 2**53 for value in values):
            return spell.among(self._unless_marked(spell.whole_number(self.name)), values)
        return spell.among(self._value(), map(float, values))

    def _value(self, may_be_boolean: bool = False) -> str:
        """The number that the tree sees."""
        value = self._reading(may_be_boolean)
        for number in filter(self.spell.can_hold, self.source.missing_values):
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
        text = f"trim({self.spell.as_text(self.name)})"
        return self.spell.among(text, sorted({"", *self._marks}))
