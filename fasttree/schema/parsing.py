"""Text to numbers and dates, in the one spelling that fits a column. Fit and predict share it."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from fasttree._types import Rows
from fasttree._wording import listed, option, option_list, quoted
from fasttree.schema import spellings
from fasttree.schema.columns import Column, FileStyle, Kind
from fasttree.schema.file_column import FileColumn, plainest, tidy
from fasttree.schema.spellings import COMMA, HOURS, ISO, PLAIN, POINT, SECONDS, Spelling
from fasttree.schema.vectors import Vector, as_moments

Readings = dict[Spelling, list[float]]  # the levels' values under each spelling that fits

SIZEABLE = 30  # rows; fewer may all be missing, new or small by chance
_TEN_YEARS = 3653 * 86400e6
_YEAR_2000 = 946684800e6


class AmbiguousNumberError(ValueError):
    """A column reads as numbers with either decimal mark."""


class TextParser:
    """The rules for one table. They remember each column's spelling from one batch to the next.

    `given` holds the flags, and the table's separator. `presumed` is what a model remembers: it
    settles doubts in a table of the same style, but excludes no spelling. `locate` says where a
    user finds a cell, from its row and its text.
    """

    def __init__(
        self,
        given: FileStyle,
        presumed: FileStyle | None = None,
        locate: Callable[[int, str], str] = lambda row, _: f"row {row}",
        usual_markers: bool = True,
    ) -> None:
        self._given, self._presumed, self._locate = given, presumed or FileStyle(), locate
        self.given_markers = frozenset(given.missing or ())
        is_usual = usual_markers and given.missing is None
        self._markers = spellings.USUAL_MARKERS if is_usual else self.given_markers | {""}
        self._numbers = spellings.number_spellings(given.decimal, self._presumed.decimal)
        self._dates = spellings.date_spellings(given.date_format, self._presumed.date_format)
        self._missing_values = {
            "numeric": spellings.marker_values(
                self.given_markers, self._numbers[0], [POINT, COMMA]
            ),
            "date": spellings.marker_values(self.given_markers, self._dates[0], self._dates),
        }
        self._settled_doubt: str | None = None  # the first that a presumed spelling has settled
        self._is_other_style = given.sep != self._presumed.sep
        self._fitting: dict[str, list[Spelling]] = {}
        self._remarks: dict[str, dict[str, None]] = {}  # what was done, and to which columns

    def notes(self) -> list[str]:
        return [f"Read {listed(names)} {remark}." for remark, names in self._remarks.items()]

    @property
    def has_decimal_commas(self) -> bool:
        return COMMA.remark in self._remarks

    def remark(self, column: FileColumn, remark: str) -> None:
        self._remarks.setdefault(remark, {})[column.name] = None

    def clean(self, column: FileColumn) -> FileColumn:
        """Tidy the levels, and turn the markers of a missing value into missing values."""
        if column.is_text:
            tidied = {level: tidy(level) for level in column.levels}
            spelled: dict[str, str] = {}  # of a level's spellings, the shortest stands for all
            for level in sorted(sorted(tidied.values()), key=len):
                spelled.setdefault(plainest(level), level)
            if len(spelled) < len(tidied):
                tidied = {old: spelled[plainest(new)] for old, new in tidied.items()}
            # Only the user's own markers overrule an order that has NA as a level.
            markers = self._markers.difference(*column.orders) | self.given_markers | {""}
            return replace(
                column.respell(lambda old: None if tidied[old] in markers else tidied[old]),
                missing_text=column.missing_text | markers.intersection(tidied.values()),
                is_padded=any(old != new for old, new in tidied.items()),
            )
        if column.text_format in (".", ",") and column.name not in self._fitting:
            self._adopt(column, [COMMA] if column.text_format == "," else [PLAIN, POINT])
        cells = column.cells
        for number in self._missing_values[column.kind]:
            if (is_marker := cells == number).any():
                cells = cells.astype(np.promote_types(cells.dtype, np.float32))
                cells[is_marker] = np.nan
        return column if cells is column.cells else replace(column, cells=cells)

    def clean_level(self, level: str) -> str | None:
        level = tidy(level)
        return None if level in self._markers else level

    def is_date(self, level: str) -> bool:
        if self._given.date_format and self._dates[0].read(level) is not None:
            return True
        return spellings.DATE_LIKE.fullmatch(level) is not None

    def convert(
        self,
        column: FileColumn,
        kind: Kind,
        rows: Rows,
        fitted: Column | None = None,
        remedies: Sequence[str] = (),
    ) -> FileColumn:
        """Read cleaned text as numbers or dates, for training or for a model's `fitted` column.

        `remedies` are further options for a refusal to name.
        """
        typed = column.typed_cells
        if typed is not None and typed.kind == kind:  # they keep their values, whatever the text is
            column = replace(column, cells=np.where(typed.missing(), column.cells, -1))
        else:
            typed = None
        markers = spellings.MARKERS_AMONG_NUMBERS.intersection(column.levels)
        if unusual := markers - spellings.USUAL_MARKERS:
            self.remark(column, f"with {listed(sorted(unusual))} as a missing value")
        column = column.respell(lambda level: None if level in markers else level)
        texts = self._prepared(column, fitted) if kind == "numeric" else column.levels
        spelling, numbers = self._choose(column, texts, kind, rows, fitted, remedies)
        cells = column.look_up(numbers, math.nan, np.float64)
        source_type = spelling.source_type if texts == column.levels else "text"
        if typed is not None:
            cells = np.where(typed.missing(), cells, typed.cells)
            source_type = source_type if texts else typed.source_type
        is_percent = any(text[-1] == "%" for text in texts)
        converted = FileColumn(
            cells,
            kind,
            source_type=source_type,
            name=column.name,
            missing_text=column.missing_text | markers,
            has_leading_zeros=any(text[0] == "0" != text and text.isdecimal() for text in texts),
            is_percent=is_percent,
            file_scale=100 if is_percent and typed is None else 1,
        )
        converted = replace(self.clean(converted), text_format=spelling.text_format)
        if fitted is None or fitted.is_checked:
            if is_percent:
                self._check_percentages(column, converted, texts, rows)
            if kind == "date" and spelling.text_format:
                self._check_century(column, converted, rows, fitted)
                self._check_order(column, typed, spelling.text_format, rows)
        return converted

    def _check_percentages(
        self, text: FileColumn, numbers: FileColumn, texts: Sequence[str], rows: Rows
    ) -> None:
        has_sign = text.look_up([one[-1] == "%" for one in texts], False, bool)
        sizes = np.nan_to_num(np.abs(numbers.cells))
        bare = np.where(has_sign, 0, sizes)
        if spellings.is_other_scale(bare.max(), sizes[has_sign].max(), has_sign.sum() >= SIZEABLE):
            cell = f"{numbers.cells[bare.argmax()]:g}"
            raise ValueError(
                f"column {quoted(text.name)}, {self._locate(int(rows[bare.argmax()]), cell)}: "
                f"{cell} has no % like other cells, so it is on another scale; write all alike"
            )

    def _check_century(
        self, text: FileColumn, dates: FileColumn, rows: Rows, fitted: Column | None
    ) -> None:
        """Two digits stand for 1969 to 2068, which puts earlier years far in the future."""
        if "%y" not in str(dates.text_format):
            return
        horizon = max(time.time() * 1e6, (fitted and fitted.largest) or 0) + _TEN_YEARS
        is_late, is_early = (dates.cells > horizon) & ~text.missing(), dates.cells < _YEAR_2000
        is_given = self._given.date_format or self._presumed.date_format
        if is_late.any() and (is_early.any() or not is_given):
            at = int(np.where(is_late, dates.cells, 0).argmax())
            year = as_moments(dates.cells[at]).astype("M8[Y]")
            given = option("date_format", dates.text_format)
            remedy = "" if is_early.any() else f", or add {given} if it is"
            raise ValueError(
                f"{self.where(text, [text.levels[text.cells[at]]], rows)} has a two-digit year, "
                f"which may not be {year}; write the years with four digits{remedy}"
            )

    def _check_order(
        self, text: FileColumn, typed: Vector | None, date_format: str, rows: Rows
    ) -> None:
        """A spreadsheet that expects the other order swaps what it can, and leaves the rest."""
        if typed is None or not date_format.startswith(("%d", "%m")) or "%m" not in date_format:
            return
        swapped = date_format.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
        if any(spellings.spelling_of(swapped).read(level) is not None for level in text.levels):
            return
        days = as_moments(typed.cells[~typed.missing()]).astype("M8[D]")
        if len(days) > 2 and (days - days.astype("M8[M]")).max() < np.timedelta64(12, "D"):
            raise ValueError(
                f"{self.where(text, text.levels, rows)} is text, and only days up to 12 are date "
                "cells, so the spreadsheet has swapped their day and month; import the dates again"
            )

    def refuse(
        self,
        column: FileColumn,
        kind: Kind,
        strays: Collection[str],
        rows: Rows,
        options: Sequence[str],
    ) -> NoReturn:
        noun = "number" if kind == "numeric" else "date"
        raise ValueError(
            f"{self.where(column, strays, rows)} does not read as a {noun} like the rest; "
            f"mend it, or use {option_list(*options, last='or')}"
        )

    def _prepared(self, column: FileColumn, fitted: Column | None) -> list[str]:
        """The levels, with a minus sign for brackets, unless the column has minus signs too."""
        texts = list(column.levels)
        if not any(text[0] in "-\u2212" for text in texts):
            texts = list(map(spellings.with_minus, texts))
            if texts != column.levels:
                self.remark(column, "with brackets or a final minus sign as negative")
        if any(text[-1] == "%" for text in texts):
            if fitted is not None and fitted.unit == "file":
                return [text.removesuffix("%").rstrip() or text for text in texts]
            self.remark(column, "with percentages as fractions, so that 50% is 0.5")
        return texts

    def _choose(
        self,
        column: FileColumn,
        texts: Sequence[str],
        kind: Kind,
        rows: Rows,
        fitted: Column | None,
        remedies: Sequence[str],
    ) -> tuple[Spelling, list[float]]:
        """The spelling of a column's levels, and their values."""
        truth = spellings.TRUTH_WORD if fitted and fitted.is_boolean else spellings.TRUTH
        allowed = [*self._numbers, truth] if kind == "numeric" else self._dates
        if fitted and kind == "numeric":  # the model says whether 12:30 is a time or a duration
            if fitted.source_type == "duration" and fitted.is_checked:
                allowed.remove(HOURS)
            elif not any("day" in text for text in texts):
                allowed.remove(SECONDS)
        candidates = self._fitting.get(column.name, allowed)
        if not texts:
            return PLAIN if kind == "numeric" else ISO, []
        readings: Readings = {}
        for spelling in candidates:
            try:
                readings[spelling] = list(map(spelling.parse, texts))
            except ValueError:
                continue
            if spelling is HOURS or (
                spelling is candidates[0] and not self._is_guess(kind, spelling)
            ):
                break
        if not readings:
            pairs = list(zip(column.levels, texts, strict=True))
            misfits = ({old for old, new in pairs if one.read(new) is None} for one in candidates)
            options = ["decimal" if kind == "numeric" else "date_format", "missing", *remedies]
            self.refuse(column, kind, min(misfits, key=len), rows, options)
        spelling = next(iter(readings))
        if not self._is_guess(kind, spelling):
            self._check_presumption(kind, spelling)
            if spelling.remark:
                self.remark(column, spelling.remark)
            return spelling, readings[spelling]
        if doubt := self._doubt(column, kind, readings, rows):
            remembered = self._presumed_format(kind) or (fitted and fitted.text_format)
            if not remembered or spellings.spelling_of(remembered) not in readings:
                raise (AmbiguousNumberError if kind == "numeric" else ValueError)(doubt)
            spelling = spellings.spelling_of(remembered)
            self._settled_doubt = self._settled_doubt or doubt
        elif fitted and fitted.text_format and not self._presumed_format(kind):
            self._is_other_style |= spellings.spelling_of(fitted.text_format) not in readings
        self._adopt(column, list(dict.fromkeys([spelling, *readings])), kind)
        return spelling, readings[spelling]

    def _adopt(self, column: FileColumn, fitting: list[Spelling], kind: Kind = "numeric") -> None:
        """From now on a column has one of these spellings; the first is in use."""
        self._fitting[column.name] = fitting
        self._check_presumption(kind, fitting[0])
        if fitting[0].remark:
            self.remark(column, fitting[0].remark)

    def _presumed_format(self, kind: Kind) -> str | None:
        return self._presumed.decimal if kind == "numeric" else self._presumed.date_format

    def _check_presumption(self, kind: Kind, spelling: Spelling) -> None:
        """What a model remembers may settle a doubt only in a table of the same style."""
        presumed = self._presumed_format(kind)
        used = "." if spelling is PLAIN else spelling.text_format
        self._is_other_style |= bool(presumed and used and used != presumed)
        if self._is_other_style and self._settled_doubt:
            raise ValueError(
                f"the model was fitted on a file of another style, so {self._settled_doubt}"
            )

    def _is_guess(self, kind: Kind, spelling: Spelling) -> bool:
        """Whether a spelling that fits is only a guess, which another could contradict."""
        given = self._given.decimal if kind == "numeric" else self._given.date_format
        return given is None and spelling not in (PLAIN, ISO)

    def where(self, column: FileColumn, levels: Collection[str], rows: Rows) -> str:
        """The column, line and cell where one of the levels first occurs."""
        at = column.look_up([level in levels for level in column.levels], False, bool).argmax()
        cell = column.levels[column.cells[at]]
        return f"column {quoted(column.name)}, {self._locate(int(rows[at]), cell)}: {quoted(cell)}"

    def _doubt(self, column: FileColumn, kind: Kind, readings: Readings, rows: Rows) -> str | None:
        """Why the column could be read in two ways, and the flag that settles it."""
        per_level = zip(column.levels, *readings.values(), strict=True)
        doubtful = {level for level, *numbers in per_level if len(set(numbers)) > 1}
        if self._given.sep == "," and list(readings) == [COMMA]:
            with_commas = {level for level in column.levels if "," in level}
            if with_commas and all(map(spellings.NUMBER_LIST.fullmatch, with_commas)):
                return (
                    f"{self.where(column, with_commas, rows)} could be a number or a list; add "
                    f"{option('decimal', ',')} or {option('categorical')}"
                )
        if doubtful and kind == "numeric":
            return (
                f"{self.where(column, doubtful, rows)} could have a decimal mark or a thousands "
                f"mark; name the decimal mark with {option('decimal', ',')} or "
                f"{option('decimal', '.')}"
            )
        if doubtful:
            first, *others = (str(spelling.text_format) for spelling in readings)
            return (
                f"{self.where(column, doubtful, rows)} could have the day or the month first; "
                f"add {' or '.join([option('date_format', first), *others])}"
            )
        return None
