"""What most databases share: how to spell names and values, and turn a column into a float64."""

import math
import re
import string
from collections.abc import Iterable, Sequence

from fasttree.export.inputs import Input
from fasttree.schema.columns import Level

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# A day, a month and a full year in digits, and perhaps a time of day.
_DIGIT_DATE = re.compile(r"%([dmY])([-/.]?)%([dmY])\2%([dmY])(?: %[HI]:%M[:%Sf. p]*)?")


def digit_date(date_format: str | None) -> tuple[str, str] | None:
    """The order of the fields, such as "dmY", and the mark between them."""
    parts = _DIGIT_DATE.fullmatch(date_format or "")
    return parts and (parts[1] + parts[3] + parts[4], parts[2])


def enclosed(text: str, marks: str) -> str:
    """Between one mark or a pair, with the closing one doubled inside."""
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return marks[0] + text.replace(marks[-1], marks[-1] * 2) + marks[-1]


def with_exponent(value: float) -> str:
    """Without one, many databases would read a decimal, and round it a second time."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


class SqlDialect:
    """A `column` is an SQL expression of any type. A fact with braces is a template."""

    double = "DOUBLE"
    false, true, never = "FALSE", "TRUE", "FALSE"  # two values, and a condition
    name_marks = '"'
    character = "chr({})"
    least, greatest = "LEAST", "GREATEST"
    # Text in place of a column's own collation, which may ignore case.
    exact = '{} COLLATE "C"'
    trim = "trim({text}, {spaces})"
    is_text: str
    without_nan = "NULLIF({}, 'NaN')"  # which would sort above infinity, where we want it missing
    is_not_true = "({}) IS NOT TRUE"
    either = "CASE WHEN {} THEN {} ELSE {} END"  # of two conditions
    # The label whose number is the last two digits of the highest score.
    best = "CASE MOD(GREATEST({scores}), 100) {branches} END"

    max_nesting = 100  # of CASE expressions around a plain test: more than any tree needs
    max_size, size_unit = math.inf, "bytes"
    max_forest_leaves = 20_000  # planning grows faster than they do: DuckDB then takes seconds

    def size(self, sql: str) -> int:
        return len(sql.encode())

    def name(self, name: str) -> str:
        if not name:
            raise ValueError("SQL cannot refer to a column with an empty name: give it one")
        return enclosed(name, self.name_marks)

    def identity(self, name: str) -> object:
        """What the database looks at to tell two columns apart."""
        return name.translate(_ASCII_LOWER)

    def literal(self, value: Level) -> str:
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, float):
            return self.finite(value) if math.isfinite(value) else self.infinite(value)
        return str(value) if isinstance(value, int) else self.text(value)

    def can_hold(self, value: float) -> bool:
        """Whether a column can have this number."""
        return True

    def comparison(self, is_below: bool, threshold: float) -> str:
        return f"{'<=' if is_below else '>'} {self.literal(threshold)}"

    def among(self, value: str, items: Iterable[Level]) -> str:
        return f"{value} IN ({', '.join(map(self.literal, items))})"

    def text_among(self, text: str, texts: Iterable[str], is_trimmed: bool) -> str:
        """Letter for letter, if `text` is `exact`."""
        return self.among(text, texts)

    def trimmed(self, text: str, spaces: str) -> str:
        return self.trim.format(text=text, spaces=self.text(spaces))

    def total(self, terms: Sequence[str]) -> str:
        """Added from left to right."""
        return "(" + "\n+ ".join(terms) + ")"

    def label_of_best(self, scores: Sequence[str], labels: Sequence[Level]) -> str:
        """Each score is worked out once, though some databases repeat the operand of a CASE."""
        literals = list(map(self.literal, labels))
        return self.best.format(
            scores=",\n".join(scores),
            rows=",\n".join(f"({score})" for score in scores),
            labels=", ".join(literals),
            branches=" ".join(f"WHEN {k} THEN {label}" for k, label in enumerate(literals)),
        )

    def text(self, value: str) -> str:
        return enclosed(value, "'")

    def finite(self, value: float) -> str:
        return repr(value)

    def infinite(self, value: float) -> str:
        return self.as_double("'Infinity'" if value > 0 else "'-Infinity'")

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS {self.double})"

    def held(self, number: str, low: float, high: float) -> str:
        """`number` must not be NULL, on which the databases differ."""
        return f"{self.least}({self.greatest}({number}, {self.literal(low)}), {self.literal(high)})"

    def invisible(self, text: str) -> str:
        """An unusual space is written by its number, which survives copying."""
        return self.text(text) if text.isascii() else self.character.format(ord(text))

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT)"

    def holds_text(self, column: str) -> str:
        return self.is_text.format(column)

    def number(self, column: str, decimal_mark: str | None = None) -> str:
        """With `decimal_mark`, the model was fitted on text such as `$1,250.50`."""
        return self.as_double(column)

    def number_or_boolean(self, column: str) -> str:
        """For a split between 0 and 1, which serves both types."""
        return self.number(column)

    def _through_text(self, column: str) -> str:
        """Where a boolean cannot be cast to a float."""
        return self.as_double(
            f"replace(replace({self.as_text(column)}, 'false', '0'), 'true', '1')"
        )

    def boolean(self, column: str) -> str:
        """0 or 1, from a boolean, a number or a word."""
        return f"CASE {self._truth_words(column)} ELSE {self._other_truth(column)} END"

    def _truth_words(self, column: str) -> str:
        word = f"lower(trim({self.as_text(column)}))"
        return (
            f"WHEN {word} IN ('true', 't', 'yes', 'y') THEN 1 "
            f"WHEN {word} IN ('false', 'f', 'no', 'n') THEN 0"
        )

    def _other_truth(self, column: str) -> str:
        return self.number_or_boolean(column)

    def whole_number(self, column: str) -> str:
        """Exact beyond 2**53."""
        return f"CAST({self.as_text(column)} AS NUMERIC)"

    def microseconds(self, column: str) -> str:
        """Of a date, since 1970."""
        raise NotImplementedError

    def microseconds_of_any(self, column: str, date_format: str | None = None) -> str:
        """The same for a column that may have been loaded as text."""
        return self.microseconds(column)

    def microseconds_of_day(self, column: str) -> str:
        return self.microseconds(f"CAST({column} AS TIME)")

    def reads_dates(self, date_format: str) -> bool:
        """Whether it can take a file's dates as it would usually load them."""
        return True

    def misread(self, column: str, source: Input, reading: str) -> str | None:
        """True of a cell that `reading` gets wrong, unless the database would stop on it itself."""
        return None

    def failure(self, message: str, column: str) -> str:
        """A number that stops the query with `message`, unless the cell is NULL."""
        raise NotImplementedError
