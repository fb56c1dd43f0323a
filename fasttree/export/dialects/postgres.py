"""PostgreSQL."""

import re

from fasttree.export.dialects.base import SqlDialect, digit_date


class Postgres(SqlDialect):
    """The text of a date or a float depends on the session's settings, so no answer rests on it."""

    double = "DOUBLE PRECISION"
    is_text = "pg_typeof({}) IN ('text', 'varchar', 'bpchar')"

    def identity(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def text(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings says.
        escaped = value.replace("\\", "\\\\")
        return super().text(value) if escaped == value else "E" + super().text(escaped)

    def number_or_boolean(self, column: str) -> str:
        # With a low extra_float_digits, floats on both sides of the threshold print as 0.5.
        is_float = f"pg_typeof({column}) IN ('real', 'float8')"
        return (
            f"CASE WHEN {is_float} AND {self.as_text(column)} = '0.5' "
            f"THEN CAST({column} AS INTEGER) ELSE {self._through_text(column)} END"
        )

    def _other_truth(self, column: str) -> str:
        return self._through_text(column)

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
