"""How each database spells names and values, and turns a column into a float64."""

import math
import string

from fasttree.data.schema import Level

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark


class Dialect:
    """DuckDB's spelling, from which the others differ."""

    double = "DOUBLE"
    false, true = "FALSE", "TRUE"
    max_nesting = 100  # more than any tree that fits in memory needs

    def name(self, name: str) -> str:
        if not name:
            raise ValueError("SQL cannot refer to a column with an empty name: give it one")
        return _quoted(name, '"')

    def identity(self, name: str) -> object:
        """What the database looks at to tell two columns apart."""
        return name.translate(_ASCII_LOWER)

    def literal(self, value: Level) -> str:
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, float):
            return self.finite(value) if math.isfinite(value) else self.infinite(value)
        return str(value) if isinstance(value, int) else self.text(value)

    def text(self, value: str) -> str:
        return _quoted(value, "'")

    def finite(self, value: float) -> str:
        # Without an exponent it would be read as a decimal, and rounded a second time.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def infinite(self, value: float) -> str:
        return self.number("'Infinity'" if value > 0 else "'-Infinity'")

    def number(self, expression: str) -> str:
        return f"CAST({expression} AS {self.double})"

    def flag(self, column: str) -> str:
        """A column that may hold booleans or numbers, to be compared with 0.5 or infinity."""
        return self.number(column)

    def microseconds(self, column: str) -> str:
        return self.number(f"epoch_us({column})")

    def without_nan(self, number: str) -> str:
        """The database sorts NaN above infinity, where we want it missing."""
        return f"NULLIF({number}, 'NaN')"


class Postgres(Dialect):
    double = "DOUBLE PRECISION"

    def identity(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def text(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings says.
        escaped = value.replace("\\", "\\\\")
        return super().text(value) if escaped == value else "E" + super().text(escaped)

    def finite(self, value: float) -> str:
        return repr(value)

    def flag(self, column: str) -> str:
        # A boolean cannot be cast to a float, but any type can go through text.
        text = f"CAST({column} AS TEXT)"
        return self.number(f"replace(replace({text}, 'false', '0'), 'true', '1')")

    def microseconds(self, column: str) -> str:
        return self.number(f"EXTRACT(EPOCH FROM {column}) * 1000000")


class SQLite(Dialect):
    double = "REAL"
    false, true = "0", "1"
    max_nesting = 12  # before version 3.46, its parser's stack has 100 places

    def name(self, name: str) -> str:
        # In double quotes, a column that the table lacks would silently be read as text.
        return _quoted(name, "`")

    def finite(self, value: float) -> str:
        # Its parser can miss the last bit, given fewer than 17 digits or a tiny exponent.
        if 0 < abs(value) < 1e-250:
            return f"({self.finite(value * 2.0**300)} / {self.finite(2.0**300)})"
        text = f"{value:.17g}"
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def infinite(self, value: float) -> str:
        return "9e999" if value > 0 else "-9e999"

    def microseconds(self, column: str) -> str:
        # Its date functions round to milliseconds, so the fraction of ISO text is read apart.
        rest = f"substr({column}, 20)"
        seconds = f"strftime('%s', substr({column}, 1, 19) || ltrim({rest}, '.0123456789'))"
        return f"({seconds} * 1000000 + round(('0' || {rest}) * 1e6))"

    def without_nan(self, number: str) -> str:
        return number  # it stores NaN as NULL


DIALECTS = {"duckdb": Dialect(), "sqlite": SQLite(), "postgres": Postgres()}
