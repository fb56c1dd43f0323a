"""The fast way through a column of text: plain numbers and ISO dates skip the parsing rules."""

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.plain_text import Found, parse_dates, parse_numbers
from fasttree.io.kinds import FEW_LEVELS
from fasttree.io.options import Options
from fasttree.schema.file_column import FileColumn, text_column
from fasttree.schema.spellings import USUAL_MARKERS, are_versions
from fasttree.schema.texts import Texts

_INFINITIES = frozenset(["inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"])
# As plain integers, which are far quicker to test than the enum's members.
_POINT, _COMMA, _NOT_THOUSANDS, _LEADING_ZERO, _OTHER_TEXT = map(int, Found)
_TRIAL_ROWS = 1000  # show at little cost that a column is text


class ColumnDecoder:
    """Decodes one column's batches. After the first that needs the rules, all stay text."""

    def __init__(self, name: str, options: Options, sep: str, as_text: bool) -> None:
        self._name, self._options, self._sep = name, options, sep
        self._markers = USUAL_MARKERS | options.markers
        self._found = 0
        self._written: set[str] = set()  # the numbers' texts, while they are few
        self._attempts = [] if as_text else [self._numbers]
        if not (as_text or options.date_format or options.presumed.date_format):
            self._attempts.append(self._dates)

    def decode(self, texts: Texts, is_typed: bool) -> FileColumn:
        """Where the format `is_typed`, text that spells a number is still text."""
        for attempt in self._attempts:
            if is_typed and attempt == self._numbers:
                continue
            if len(texts) > _TRIAL_ROWS and not attempt(texts[:_TRIAL_ROWS]):
                continue
            if (column := attempt(texts)) and not (is_typed and column.is_empty):
                return column
        self._attempts = []
        return text_column(*texts.factorize(), name=self._name)

    def _numbers(self, texts: Texts) -> FileColumn | None:
        numbers = np.empty(len(texts))
        found = parse_numbers(texts.data, texts.offsets, numbers)
        self._found |= found
        mark = "," if self._found & _COMMA else "." if self._found & _POINT else None
        if mark and not self._is_decimal_mark(mark):
            return None
        if mark == "." and self._may_be_versions(texts):
            return None
        markers = self._other_cells(texts, numbers) if found & _OTHER_TEXT else frozenset()
        if markers is None:
            return None
        return FileColumn(
            numbers,
            name=self._name,
            text_format=mark,
            source_type="text" if mark == "," else "number",
            missing_text=markers,
            has_leading_zeros=bool(found & _LEADING_ZERO),
            may_have_thousands=mark == "." and not self._found & _NOT_THOUSANDS,
        )

    def _may_be_versions(self, texts: Texts) -> bool:
        for part in texts[: FEW_LEVELS + 10], texts[:_TRIAL_ROWS], texts:
            if len(self._written) <= FEW_LEVELS:
                self._written |= set(map(str.strip, part.factorize()[0])) - self._markers
        return len(self._written) <= FEW_LEVELS and are_versions(self._written)

    def _is_decimal_mark(self, mark: str) -> bool:
        given, presumed = self._options.decimal, self._options.presumed.decimal
        if mark == ".":
            return "," not in (given, presumed)
        if self._found & _POINT or given == ".":
            return False
        return given == "," or (self._sep != "," and bool(self._found & _NOT_THOUSANDS))

    def _dates(self, texts: Texts) -> FileColumn | None:
        moments = np.empty(len(texts))
        parse_dates(texts.data, texts.offsets, moments)
        markers = self._other_cells(texts, moments)
        if markers is None or np.isinf(moments).any():
            return None
        return FileColumn(
            moments, "date", source_type="date", name=self._name, missing_text=markers
        )

    def _other_cells(self, texts: Texts, values: NDArray[np.float64]) -> frozenset[str] | None:
        """The markers in the cells that were left as NaN, or None if there is other text."""
        others, codes = texts.factorize(among=np.isnan(values))
        others = [text.strip() for text in others]
        if not (self._markers | _INFINITIES).issuperset(others):
            return None
        for code, text in enumerate(others):
            if text not in self._markers:
                values[codes == code] = float(text)
        return self._markers.intersection(others)
