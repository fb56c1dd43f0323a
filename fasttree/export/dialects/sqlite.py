"""SQLite, which has no types to rely on."""

import re

from fasttree.export.dialects.base import SqlDialect, digit_date
from fasttree.export.inputs import Input
from fasttree.schema.spellings import ZERO_DATES


class SQLite(SqlDialect):
    """It reads any text as a number, mostly 0. So each value here is NULL unless the text fits."""

    double = "REAL"
    false, true, never = "0", "1", "0"
    name_marks = "`"  # in double quotes, a column that the table lacks would be read as text
    character = "char({})"
    least, greatest = "min", "max"
    exact = "{} COLLATE BINARY"
    is_text = "typeof({}) = 'text'"
    without_nan = "{}"  # it stores NaN as NULL
    is_not_true = "({}) IS NOT 1"
    best = "CASE max({scores}) % 100 {branches} END"
    max_nesting = 11  # before version 3.46, its parser's stack has 100 entries

    def finite(self, value: float) -> str:
        # Its parser can miss the last bit, given fewer than 17 digits or a tiny exponent.
        if 0 < abs(value) < 1e-250:
            return f"({self.finite(value * 2.0**300)} / {self.finite(2.0**300)})"
        text = f"{value:.17g}"
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def infinite(self, value: float) -> str:
        return "9e999" if value > 0 else "-9e999"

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

    def misread(self, column: str, source: Input, reading: str) -> str | None:
        """Text with no digit but 0, such as NA or 0000-00-00, is a marker, and so is day 0."""
        if source.column.has_levels:
            return None
        day_0 = sorted(text for text in ZERO_DATES if re.search("[1-9]", text))
        return f"{reading} IS NULL AND {column} GLOB '*[1-9]*' AND NOT {self.among(column, day_0)}"

    def failure(self, message: str, column: str) -> str:
        # It has no function that raises an error, but this one quotes a path that it cannot read.
        return f"json_extract('0', {self.text(message)} || {column})"
