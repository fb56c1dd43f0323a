"""How each database spells names and values, and turns a column into a float64."""

import math
import string

from fasttree.data.schema import Level

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_CLOCK_FORMATS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    ":%H:%M:%S",
)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark


class Dialect:
    """What the databases share. A `column` is an SQL expression of any type."""

    double = "DOUBLE"
    false, true = "FALSE", "TRUE"
    exact_collation = '"C"'  # in place of a column's own, which may ignore case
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
        return repr(value)

    def infinite(self, value: float) -> str:
        return self.as_double("'Infinity'" if value > 0 else "'-Infinity'")

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS {self.double})"

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT)"

    def holds_text(self, column: str) -> str:
        raise NotImplementedError

    def number(self, column: str, decimal_mark: str | None = None) -> str:
        """With `decimal_mark`, the model was fitted on text such as `$1,250.50`."""
        return self.as_double(column)

    def number_or_boolean(self, column: str) -> str:
        """For a split between 0 and 1, which serves both types."""
        return self.number(column)

    def boolean(self, column: str) -> str:
        """0 or 1, from a boolean, a number or a word."""
        word = f"lower({self.as_text(column)})"
        return (
            f"CASE WHEN {word} IN ('true', 't', 'yes', 'y') THEN 1 WHEN {word} IN "
            f"('false', 'f', 'no', 'n') THEN 0 ELSE {self.number_or_boolean(column)} END"
        )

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

    def failure(self, message: str) -> str:
        """An expression that stops the query, in a database that has one."""
        return "NULL"

    def without_nan(self, number: str) -> str:
        """The database sorts NaN above infinity, where we want it missing."""
        return f"NULLIF({number}, 'NaN')"


class DuckDB(Dialect):
    def finite(self, value: float) -> str:
        # Without an exponent it would be read as a decimal, and rounded a second time.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def holds_text(self, column: str) -> str:
        return f"typeof({column}) SIMILAR TO '(?s)VARCHAR.*|ENUM.*'"

    def number(self, column: str, decimal_mark: str | None = None) -> str:
        if decimal_mark is None:
            return self.as_double(column)
        text = self.as_text(column)
        marks = self.text(
            f"[{'.' if decimal_mark == ',' else ','}$€£¥₹%)'\\s\u00a0\u202f\u2009\u2019]"
        )
        digits = f"translate(regexp_replace({text}, {marks}, '', 'g'), ',(\u2212', '.--')"
        digits = f"regexp_replace({digits}, '(.+)-$', '-\\1')"
        parsed = f"{digits} || CASE WHEN contains({text}, '%') THEN 'e-2' ELSE '' END"
        return (
            f"CASE WHEN {self.holds_text(column)} THEN {self.as_double(parsed)} "
            f"ELSE {self.as_double(column)} END"
        )

    def whole_number(self, column: str) -> str:
        return f"TRY_CAST({column} AS HUGEINT)"

    def microseconds(self, column: str) -> str:
        return self.as_double(f"epoch_us({column})")

    def microseconds_of_any(self, column: str, date_format: str | None = None) -> str:
        # A cast between the two types of timestamp would depend on the session's time zone.
        text, holds_text = self.as_text(column), self.holds_text(column)
        has_zone = f"typeof({column}) LIKE '%ZONE' OR {holds_text} AND {text} ~ '.*:.*[-+ZU].*'"
        value = f"CAST({column} AS TIMESTAMP)"
        if date_format:
            formats = ", ".join(self.text(date_format + clock) for clock in _CLOCK_FORMATS)
            parsed = f"CASE WHEN {holds_text} THEN try_strptime(trim({text}), [{formats}]) END"
            value = f"COALESCE({parsed}, {value})"
        zoned = self.microseconds(f"CAST({column} AS TIMESTAMPTZ)")
        return f"CASE WHEN {has_zone} THEN {zoned} ELSE {self.microseconds(value)} END"

    def failure(self, message: str) -> str:
        return f"error({self.text(message)})"


class Postgres(Dialect):
    double = "DOUBLE PRECISION"

    def identity(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def text(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings says.
        escaped = value.replace("\\", "\\\\")
        return super().text(value) if escaped == value else "E" + super().text(escaped)

    def holds_text(self, column: str) -> str:
        return f"pg_typeof({column}) IN ('text', 'varchar', 'bpchar')"

    def number_or_boolean(self, column: str) -> str:
        # A boolean cannot be cast to a float, but any type can go through text.
        return self.as_double(
            f"replace(replace({self.as_text(column)}, 'false', '0'), 'true', '1')"
        )

    def microseconds(self, column: str) -> str:
        return self.as_double(f"EXTRACT(EPOCH FROM {column}) * 1000000")

    def microseconds_of_any(self, column: str, date_format: str | None = None) -> str:
        zoned, plain = (self.microseconds(f"CAST({column} AS TIMESTAMP{z})") for z in ("TZ", ""))
        return f"CASE WHEN {self.as_text(column)} ~ ':.*[-+ZU]' THEN {zoned} ELSE {plain} END"


class SQLite(Dialect):
    double = "REAL"
    false, true = "0", "1"
    exact_collation = "BINARY"
    max_nesting = 12  # before version 3.46, its parser's stack has 100 entries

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

    def holds_text(self, column: str) -> str:
        return f"typeof({column}) = 'text'"

    def number(self, column: str, decimal_mark: str | None = None) -> str:
        return self.as_double(f"NULLIF({column}, '')")  # its CSV import keeps empty cells as text

    def microseconds(self, column: str) -> str:
        # Its date functions round to milliseconds, and do not know zones such as +02 or +0200.
        zone = f"ltrim(substr({column}, 17), ':.0123456789 ')"
        zone_minutes = f"substr({zone}, 1, 1) || ltrim(substr({zone}, 4, 3), ':')"
        return (
            f"(({zone_minutes}) * -60 - substr({zone}, 1, 3) * 3600 "
            f"+ strftime('%s', substr({column}, 1, 16))) * 1000000 "
            f"+ round((substr({column}, 17, 1) = ':') * substr({column}, 18, 9) * 1e6)"
        )

    def microseconds_of_day(self, column: str) -> str:
        padded = f"substr('0', instr({column}, ':') - 1) || {column}"  # 9:05 becomes 09:05
        minutes = f"strftime('%s', '1970-01-01 ' || substr({padded}, 1, 5))"
        return f"({minutes} * 1000000 + round(substr({padded}, 7, 9) * 1e6))"

    def without_nan(self, number: str) -> str:
        return number  # it stores NaN as NULL


DIALECTS = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgres": Postgres()}
