"""MySQL, SQL Server, BigQuery, Snowflake and Spark, each mostly a table of facts."""

import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from fasttree.export.dialects.base import SqlDialect, enclosed, with_exponent
from fasttree.export.inputs import Input
from fasttree.schema.columns import Level

# The text that every one of them reads rightly, in lower case.
_NUMBER = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"
_CLOCK = "([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_PLAIN_TEXT = {
    "number": _NUMBER,
    "boolean": f"true|t|yes|y|false|f|no|n|{_NUMBER}",
    "time": _CLOCK,
    "date": f"[0-9]{{4}}-[0-9][0-9]-[0-9][0-9]([ t]{_CLOCK})?",
}
_ROOM_FOR_A_QUERY = 0.98  # of a limit on a statement, what the expression may take


class Warehouse(SqlDialect):
    """It takes typed columns or plain text, and stops on a file's own spellings, such as $1,250."""

    exact = "{}"
    to_text = "CAST({} AS STRING)"
    text_prefix = ""
    # These go by their numbers, since what a backslash means can depend on a setting.
    unquotable = re.compile(r"(['\\\n\r])")
    concat = "CONCAT({})"
    float_literal = "{}"
    to_whole = "CAST({} AS DECIMAL(38, 0))"
    since_1970: str  # microseconds
    since_midnight: str | None = None  # if the text of a time will not do
    checks: ClassVar[Mapping[str, str]] = {}  # by type of value, the text that it would misread
    stop: str  # the query, with a message
    has_infinity, smallest = True, math.ulp(0)

    def identity(self, name: str) -> object:
        return name.lower()

    def text(self, value: str) -> str:
        parts = self.unquotable.split(value)
        written = [
            self.character.format(ord(part)) if k % 2 else self.text_prefix + enclosed(part, "'")
            for k, part in enumerate(parts)
            if part or not value
        ]
        return written[0] if len(parts) == 1 else self.concat.format(", ".join(written))

    def literal(self, value: Level) -> str:
        if isinstance(value, float) and not self.can_hold(value):
            raise ValueError(
                f"this model needs the number {value!r}, which the database cannot hold: rescale "
                "the columns or the target, and fit again"
            )
        return super().literal(value)

    def finite(self, value: float) -> str:
        return self.float_literal.format(with_exponent(value))

    def infinite(self, value: float) -> str:
        return self.as_double(f"'{value}'")

    def can_hold(self, value: float) -> bool:
        if isinstance(value, int):
            return abs(value) < 10**38
        return self.has_infinity if math.isinf(value) else not 0 < abs(value) < self.smallest

    def comparison(self, is_below: bool, threshold: float) -> str:
        """A threshold that it cannot hold gives way to the next one below that it can."""
        if self.can_hold(threshold):
            return super().comparison(is_below, threshold)
        if threshold == -math.inf:
            return f"{'<' if is_below else '>='} {self.literal(-sys.float_info.max)}"
        held = (-self.smallest, 0.0, sys.float_info.max)
        return super().comparison(is_below, max(each for each in held if each < threshold))

    def as_text(self, column: str) -> str:
        return self.to_text.format(column)

    def whole_number(self, column: str) -> str:
        return self.to_whole.format(column)

    def microseconds(self, column: str) -> str:
        return self.as_double(self.since_1970.format(column))

    def microseconds_of_day(self, column: str) -> str:
        if self.since_midnight:
            return self.as_double(self.since_midnight.format(column))
        return self.microseconds(f"CONCAT('1970-01-01 ', trim({self.as_text(column)}))")

    def misread(self, column: str, source: Input, reading: str) -> str | None:
        if source.has_text_levels:
            return None
        kind = source.value_type or "number"
        checks = [self.checks[kind]] if kind in self.checks else []
        if source.text_format == ",":  # where 1.250 is more than a thousand
            checks.append("{is_text} AND {bare} LIKE '%.%'")
        if not checks:
            return None
        return f"({' OR '.join(checks)})".format(
            is_text=self.holds_text(column),
            bare=f"lower(trim({self.as_text(column)}))",
            pattern=f"'^({_PLAIN_TEXT[kind]})$'",
        )

    def failure(self, message: str, column: str) -> str:
        return self.stop.format(f"CONCAT({self.text(message)}, {self.as_text(column)})")


class MySQL(Warehouse):
    """MySQL 8.0.17 or later, and MariaDB. Any text is a number to them, mostly 0."""

    name_marks = "`"
    text_prefix = "_utf8mb4"  # whatever the connection's character set
    unquotable = re.compile(r"([\\\r])")  # its client drops a carriage return before a line feed
    character = "CHAR({} USING utf8mb4)"
    to_text = "CAST({} AS CHAR CHARACTER SET utf8mb4)"
    is_text = "CHARSET({}) <> 'binary'"
    without_nan, has_infinity = "{}", False
    since_1970 = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {})"
    checks = dict.fromkeys(_PLAIN_TEXT, "{is_text} AND {bare} NOT REGEXP {pattern}")
    stop = "EXP(1000 + LENGTH({}))"  # the message of an overflow quotes the expression
    max_size = int(2**24 * _ROOM_FOR_A_QUERY)  # MariaDB's max_allowed_packet; MySQL's is larger

    def invisible(self, text: str) -> str:
        """CHAR takes the bytes of a character, as one number."""
        if text.isascii():
            return self.text(text)
        return self.character.format(int.from_bytes(text.encode()))

    def trimmed(self, text: str, spaces: str) -> str:
        if spaces == " ":  # TRIM takes no set of characters
            return f"trim({text})"
        return f"REGEXP_REPLACE({text}, {self.text(f'^[{spaces}]+|[{spaces}]+(?!(?s:.))')}, '')"

    def text_among(self, text: str, texts: Iterable[str], is_trimmed: bool) -> str:
        return self.among(f"CAST({text} AS BINARY)", texts)  # even utf8mb4_bin pads with spaces

    def number(self, column: str, decimal_mark: str | None = None) -> str:
        return self.as_double(f"COALESCE({column})")  # or an ENUM would give its index


class SqlServer(Warehouse):
    """SQL Server 2017 or later; the LEAST and GREATEST of formulas came in 2022."""

    double = "DOUBLE PRECISION"
    false, true, never = "CAST(0 AS BIT)", "CAST(1 AS BIT)", "1 = 0"
    name_marks = "[]"
    text_prefix = "N"
    unquotable = re.compile(r"(\\)(?=[\r\n])")  # which would continue the line
    character = "NCHAR({})"
    concat = "CONCAT(CAST(N'' AS NVARCHAR(MAX)), {})"  # or it would cut at 4,000 characters
    to_text = "CAST({} AS NVARCHAR(MAX))"
    exact = "{} COLLATE Latin1_General_100_BIN2"
    trim = "TRIM({spaces} FROM {text})"
    # Only text has the bytes of its own text. SQL_VARIANT_PROPERTY refuses a VARCHAR(MAX).
    is_text = (
        "CAST({0} AS VARBINARY(MAX)) IN (CAST(CAST({0} AS VARCHAR(MAX)) AS VARBINARY(MAX)), "
        "CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX)))"
    )
    without_nan, has_infinity, smallest = "{}", False, sys.float_info.min
    # A condition is not a value here.
    is_not_true = "IIF({}, 1, 0) = 0"
    either = "IIF({}, IIF({}, 1, 0), IIF({}, 1, 0)) = 1"
    best = "(SELECT CASE MAX(score) % 100 {branches} END FROM (VALUES {rows}) AS scores (score))"
    since_1970 = (
        "DATEDIFF_BIG(MICROSECOND, '1970-01-01', SWITCHOFFSET(CAST({} AS DATETIMEOFFSET), 0))"
    )
    since_midnight = "DATEDIFF_BIG(MICROSECOND, CAST('00:00:00' AS TIME), CAST({} AS TIME))"
    # A blank would be 0, and the order of a day and a month depends on the session's language.
    checks = dict.fromkeys(_PLAIN_TEXT, "{bare} = ''") | {
        "date": "{is_text} AND {bare} NOT LIKE '____-__-__%'"
    }
    stop = "CAST({} AS INT)"
    # CASE nests 10 deep. IIF, NULLIF and COALESCE count too, and a plain test takes up to 2.
    max_nesting = 8
    max_size, size_unit = int(65_535 * _ROOM_FOR_A_QUERY), "names and constants"

    def size(self, sql: str) -> int:
        return len(re.findall(r"\[(?:[^]]|]])*]|'(?:[^']|'')*'|\b\d[\d.]*(?:e-?\+?\d+)?|\w\(", sql))

    def identity(self, name: str) -> object:
        return name.lower().rstrip(" ")

    def text_among(self, text: str, texts: Iterable[str], is_trimmed: bool) -> str:
        if is_trimmed:
            return self.among(text, texts)
        # Every collation pads with spaces, so both sides get an end.
        return self.among(f"{text} + N'|'", (f"{each}|" for each in texts))


class BigQuery(Warehouse):
    double = "FLOAT64"
    to_text = "COLLATE(CAST({} AS STRING), '')"
    to_whole = "CAST({} AS BIGNUMERIC)"
    is_text = "TYPEOF({}) = 'STRING'"
    without_nan = "IF(IS_NAN({0}), NULL, {0})"
    # A plain cast would take the rest in the default time zone, which can be set.
    since_1970 = (
        "UNIX_MICROS(IF(TYPEOF({0}) = 'TIMESTAMP', CAST({0} AS TIMESTAMP), "
        "TIMESTAMP(CAST({0} AS DATETIME), 'UTC')))"
    )
    since_midnight = "TIME_DIFF(CAST({} AS TIME), TIME '00:00:00', MICROSECOND)"
    stop = "ERROR({})"
    max_size = int(10**6 * _ROOM_FOR_A_QUERY)

    def name(self, name: str) -> str:
        super().name(name)  # for its refusals
        return "`" + re.sub(r"[`\\\n\r]", lambda odd: f"\\x{ord(odd[0]):02x}", name) + "`"

    def literal(self, value: Level) -> str:
        is_long = isinstance(value, int) and abs(value) >= 2**63
        return self.whole_number(f"'{value}'") if is_long else super().literal(value)

    def number_or_boolean(self, column: str) -> str:
        return self._through_text(column)


class Snowflake(Warehouse):
    to_text = "COLLATE(CAST({} AS VARCHAR), '')"
    float_literal = "'{}'::DOUBLE"  # even with an exponent, a number would be a decimal
    is_text = "SYSTEM$TYPEOF({}) LIKE 'VARCHAR%'"
    is_not_true = "NOT COALESCE({}, FALSE)"
    # DATEADD makes a date a timestamp without a zone, and keeps the type of any timestamp.
    since_1970 = "DATE_PART(EPOCH_MICROSECOND, DATEADD(MICROSECOND, 0, {}))"
    since_midnight = "DATEDIFF(MICROSECOND, CAST('00:00:00' AS TIME), CAST({} AS TIME))"
    checks = dict.fromkeys(["date"], "{is_text} AND NOT REGEXP_LIKE({bare}, {pattern})")
    stop = "CAST({} AS DOUBLE)"
    max_size = int(10**6 * _ROOM_FOR_A_QUERY)  # a longer statement cannot be retried

    def identity(self, name: str) -> object:
        return name

    def number_or_boolean(self, column: str) -> str:
        return self.as_double(f"TO_VARIANT({column})")  # a boolean cannot be cast directly


class Spark(Warehouse):
    """Spark 3.4 or later. Outside its ANSI mode, text that it cannot read is NULL."""

    name_marks = "`"
    unquotable = re.compile(r"(['\\]|\$(?=\{))")  # it replaces ${...} before it parses
    trim = "trim({spaces} FROM {text})"
    float_literal = "{}D"
    is_text = "typeof({}) LIKE 'string%'"
    without_nan = "nanvl({}, NULL)"
    best = "array({labels})[CAST(MOD(GREATEST({scores}), 100) AS INT)]"
    # A plain cast would take the rest in the session's time zone.
    since_1970 = (
        "unix_micros(IF(typeof({0}) = 'timestamp', CAST({0} AS TIMESTAMP), "
        "CAST(CONCAT(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING), 'Z') AS TIMESTAMP)))"
    )
    checks = dict.fromkeys(_PLAIN_TEXT, "{is_text} AND {bare} NOT RLIKE {pattern}")
    stop = "CAST(raise_error({}) AS INT)"
    max_forest_leaves = 5_000  # at 20,000, compiling them overflows the default driver's memory

    def name(self, name: str) -> str:
        if "${" in name:
            raise ValueError(f"Spark would take the name {name!r} for a variable: rename it")
        return super().name(name)

    def invisible(self, text: str) -> str:
        return super().invisible(text) if max(text) <= "\xff" else self.text(text)  # chr's range

    def total(self, terms: Sequence[str]) -> str:
        # At each +, it would copy the code of all the earlier terms, and run out of memory.
        return "aggregate(array(" + ",\n".join(terms[1:]) + f"), {terms[0]}, (a, b) -> a + b)"
