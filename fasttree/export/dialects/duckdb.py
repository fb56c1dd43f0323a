"""DuckDB, which also reads a file's own spellings of numbers and dates."""

from collections.abc import Sequence

from fasttree.export.dialects.base import SqlDialect, with_exponent

_CLOCK_FORMATS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    ":%H:%M:%S",
)


class DuckDB(SqlDialect):
    is_text = "typeof({}) SIMILAR TO '(?s)VARCHAR.*|ENUM.*'"
    best = "[{labels}][1 + MOD(GREATEST({scores}), 100)]"

    def finite(self, value: float) -> str:
        return with_exponent(value)

    def total(self, terms: Sequence[str]) -> str:
        # Its planner would go through all the earlier terms again at each +.
        return "list_reduce([" + ",\n".join(terms) + "], lambda a, b: a + b)"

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
