"""How each database spells names and values, and turns a column into a float64."""

import math
import re
import string

from fasttree.schema.columns import Level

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

# A day, a month and a full year in digits, and perhaps a time of day.
_DIGIT_DATE = re.compile(r"%([dmY])([-/.]?)%([dmY])\2%([dmY])(?: %[HI]:%M[:%Sf. p]*)?")


def digit_date(date_format: str | None) -> tuple[str, str] | None:
    """The order of the fields, such as "dmY", and the mark between them."""
    parts = _DIGIT_DATE.fullmatch(date_format or "")
    return parts and (parts[1] + parts[3] + parts[4], parts[2])


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark


class SqlDialect:
    """What the databases share. A `column` is an SQL expression of any type."""

    double = "DOUBLE"
    false, true = "FALSE", "TRUE"
    exact_collation = '"C"'  # in place of a column's own, which may ignore case
    character = "chr"
    least, greatest = "LEAST", "GREATEST"
    max_nesting = 100  # more than any tree that fits in memory needs
    stops_on_bad_text = True  # otherwise, the value of text that cannot be read is NULL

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

    def held(self, number: str, low: float, high: float) -> str:
        """`number` must not be NULL, on which the databases differ."""
        return f"{self.least}({self.greatest}({number}, {self.literal(low)}), {self.literal(high)})"

    def invisible(self, text: str) -> str:
        """An unusual space is written by its number, which survives copying."""
        return self.text(text) if text.isascii() else f"{self.character}({ord(text)})"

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
        return f"CASE {self._truth_words(column)} ELSE {self._number_of_text(column)} END"

    def _truth_words(self, column: str) -> str:
        word = f"lower(trim({self.as_text(column)}))"
        return (
            f"WHEN {word} IN ('true', 't', 'yes', 'y') THEN 1 "
            f"WHEN {word} IN ('false', 'f', 'no', 'n') THEN 0"
        )

    def _number_of_text(self, column: str) -> str:
        return self.number(column)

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

    def failure(self, message: str, column: str) -> str:
        """A number that stops the query with `message`, unless the cell is NULL."""
        raise NotImplementedError

    def without_nan(self, number: str) -> str:
        """The database sorts NaN above infinity, where we want it missing."""
        return f"NULLIF({number}, 'NaN')"


class DuckDB(SqlDialect):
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

    def failure(self, message: str, column: str) -> str:
        return f"error({self.text(message)} || {self.as_text(column)})"


class Postgres(SqlDialect):
    """The text of a date or a float depends on the session's settings, so no answer rests on it."""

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
        # With a low extra_float_digits, floats on both sides of the threshold print as 0.5.
        is_float = f"pg_typeof({column}) IN ('real', 'float8')"
        return (
            f"CASE WHEN {is_float} AND {self.as_text(column)} = '0.5' "
            f"THEN CAST({column} AS INTEGER) ELSE {self._number_of_text(column)} END"
        )

    def _number_of_text(self, column: str) -> str:
        # A boolean cannot be cast to a float, but any type can go through text.
        return self.as_double(
            f"replace(replace({self.as_text(column)}, 'false', '0'), 'true', '1')"
        )

    def microseconds(self, column: str) -> str:
        return self.as_double(f"EXTRACT(EPOCH FROM {column}) * 1000000")

    def microseconds_of_any(self, column: str, date_format: str | None = None) -> str:
        text, moment = f"trim(to_jsonb({column}) #>> '{{}}')", column  # JSON's dates are ISO 8601
        if digits := digit_date(date_format):
            fields, mark = digits
            day = re.escape(mark).join("([0-9]{4})" if f == "Y" else "([0-9]{1,2})" for f in fields)
            year_first = "-".join(f"\\{fields.index(field) + 1}" for field in "Ymd")
            reordered = f"regexp_replace({text}, {self.text('^' + day)}, {self.text(year_first)})"
            text = moment = f"CASE WHEN {self.holds_text(column)} THEN {reordered} ELSE {text} END"
        zoned, plain = (self.microseconds(f"CAST({moment} AS TIMESTAMP{z})") for z in ("TZ", ""))
        return (
            f"CASE WHEN {text} !~* '^[0-9]{{4}}|[a-z]{{3}}.*[0-9]{{4}}|infinity' "
            f"THEN {self.failure('the order of day, month and year is unclear in ', column)} "
            f"WHEN {text} ~ ':.*[-+ZU]' THEN {zoned} ELSE {plain} END"
        )

    def failure(self, message: str, column: str) -> str:
        return self.as_double(f"{self.text(message)} || {self.as_text(column)}")


class SQLite(SqlDialect):
    """It reads any text as a number, mostly 0. So each value here is NULL unless the text fits."""

    double = "REAL"
    false, true = "0", "1"
    exact_collation = "BINARY"
    character = "char"
    least, greatest = "min", "max"
    max_nesting = 12  # before version 3.46, its parser's stack has 100 entries
    stops_on_bad_text = False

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
        return f"CASE {self._numbers(column, decimal_mark)} END"

    def number_or_boolean(self, column: str) -> str:
        return self.boolean(column)

    def boolean(self, column: str) -> str:
        return f"CASE {self._numbers(column)} {self._truth_words(column)} END"

    def whole_number(self, column: str) -> str:
        return f"CASE WHEN {self._is_number(column)} THEN CAST({column} AS NUMERIC) END"

    def _is_number(self, value: str) -> str:
        return f"CAST({value} AS NUMERIC) = {value}"  # `=` converts only text that is all number

    def _numbers(self, column: str, decimal_mark: str | None = None) -> str:
        """The branches of a CASE."""
        is_plain, marked, unless = self._is_number(column), "", ""
        if decimal_mark:
            bare = f"trim({column}, '$€£¥₹%()+-\u2212 \u00a0\u202f')"
            bare = f"replace({bare}, '{'.' if decimal_mark == ',' else ','}', '')"
            if decimal_mark == ",":
                bare = f"replace({bare}, ',', '.')"
                unless = f" AND {column} NOT GLOB '0*.*'"  # as in the marker 00.01.1900
                is_grouped = f"{column} GLOB '*[1-9]*.[0-9][0-9][0-9]'"
                is_plain += f" AND NOT ({self.holds_text(column)} AND {is_grouped})"
            is_negative = f"{column} GLOB '*[-(\u2212]*' AND {column} NOT LIKE '%e%'"
            marked = (
                f" WHEN {self._is_number(bare)}{unless} THEN "
                f"CAST({bare} || 'e-' || (2 * (instr({column}, '%') > 0)) AS REAL) "
                f"* (1 - 2 * ({is_negative}))"
            )
        return (
            f"WHEN {is_plain} THEN {self.as_double(column)}{marked} "
            f"WHEN ltrim(lower({column}), '+-') IN ('inf', 'infinity') "
            f"THEN (1 - 2 * ({column} LIKE '-%')) * 9e999"
        )

    def reads_dates(self, date_format: str) -> bool:
        digits = digit_date(date_format)
        return bool(digits and digits[1])

    def microseconds_of_any(self, column: str, date_format: str | None = None) -> str:
        if not (digits := digit_date(date_format)):
            return self.microseconds(column)
        fields, mark = digits
        shape = mark.join("[0-9]" * 4 if field == "Y" else "[0-9]*" for field in fields)
        second = f"substr({column}, instr({column}, '{mark}') + 1)"
        third = f"substr(ltrim({second}, '0123456789'), 2)"
        parts = dict(zip(fields, (column, second, third), strict=True))
        day = f"printf('%04d-%02d-%02d', {parts['Y']}, {parts['m']}, {parts['d']})"
        clock = f"ltrim({column}, '0123456789{mark}')"
        fits = f"{column} GLOB '{shape}*' AND {clock} NOT GLOB '*[^0-9:. APMapm]*'"
        moment = f"strftime('%s', {day}) * 1000000 + {self._since_midnight(clock)}"
        return f"coalesce({self._only_if(fits, moment)}, {self.microseconds(column)})"

    def microseconds(self, column: str) -> str:
        # Its date functions round to milliseconds, and do not know zones such as +02 or +0200.
        zone = f"ltrim(substr({column}, 17), ':.0123456789 ')"
        zone_minutes = f"substr({zone}, 1, 1) || ltrim(substr({zone}, 4, 3), ':')"
        return self._only_if(
            f"{column} LIKE '____-__-__%' AND {column} NOT LIKE '%m'",
            f"(({zone_minutes}) * -60 - substr({zone}, 1, 3) * 3600 "
            f"+ strftime('%s', substr({column}, 1, 16))) * 1000000 "
            f"+ round((substr({column}, 17, 1) = ':') * substr({column}, 18, 9) * 1e6)",
        )

    def microseconds_of_day(self, column: str) -> str:
        is_clock = f"{column} GLOB '*[0-9]:[0-5][0-9]*' AND instr({column}, ':') <= 4"
        return self._only_if(is_clock, self._since_midnight(column))

    def _only_if(self, condition: str, number: str) -> str:
        return f"({number} + nullif(NOT ({condition}), 1))"  # a CASE takes more of the stack

    def _since_midnight(self, clock: str) -> str:
        """Arithmetic reads the number at the start of text, and 0 for none."""
        colon = f"instr({clock}, ':')"
        return (
            f"{clock} % (24 - 12 * ({clock} LIKE '%m')) * 3600000000 "
            f"+ ({clock} LIKE '%pm') * 43200000000 + substr({clock}, {colon} + 1, 2) * 60000000 "
            f"+ ({clock} LIKE '%:%:%') * round(substr({clock}, {colon} + 4, 9) * 1e6)"
        )

    def failure(self, message: str, column: str) -> str:
        # It has no function that raises an error, but this one quotes a path that it cannot read.
        return f"json_extract('0', {self.text(message)} || {column})"

    def without_nan(self, number: str) -> str:
        return number  # it stores NaN as NULL


DIALECTS = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgres": Postgres()}
