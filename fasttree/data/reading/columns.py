"""Deciding what a column of text really holds, from its distinct levels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from fasttree.data.reading import spellings
from fasttree.data.reading.cells import Cells, tidy
from fasttree.data.reading.layout import has_text_only_on_top
from fasttree.data.reading.options import USUAL_GAPS
from fasttree.data.reading.source import Source
from fasttree.data.reading.spellings import COMMA, HOURS, ISO, PLAIN, POINT, TRUTH, Spelling
from fasttree.data.schema import Kind
from fasttree.data.wording import listed, quoted

FEW_LEVELS = 20
_MOST_CELLS = 0.9
_FOR_STRAYS = ("--missing", "--skip", "--categorical")

Rows = NDArray[np.intp]  # each cell's row in the file, for messages


class ColumnRules:
    """The rules for one file. They remember each column's spelling from one batch to the next."""

    def __init__(self, source: Source) -> None:
        self._source, self._options = source, source.options
        self._numbers = spellings.number_spellings(self._options)
        self._dates = spellings.date_spellings(self._options)
        markers = self._options.markers
        self._gap_values = {
            "numeric": spellings.marker_values(markers, self._numbers[0], [POINT, COMMA]),
            "date": spellings.marker_values(markers, self._dates[0], self._dates),
        }
        self._presumed = spellings.presumed_spellings(self._options)
        self._settled_doubt: str | None = None  # the first that a presumed spelling has settled
        self._is_other_style = source.sep != self._options.presumed.sep
        self._fitting: dict[str, list[Spelling]] = {}
        self._remarks: dict[str, dict[str, None]] = {}  # what was done, and to which columns

    def notes(self) -> list[str]:
        return [f"Read {listed(names)} {remark}." for remark, names in self._remarks.items()]

    def clean(self, cells: Cells) -> Cells:
        """Tidy the levels, and turn the marks of a gap into gaps."""
        if cells.is_text:
            if self._options.missing is None and self._are_codes_with_gaps(cells):
                self._remark(cells, "with any NA as a gap; if NA is a value, add --missing ''")
            return cells.respell(self.clean_level)
        values = cells.values
        for number in self._gap_values[cells.kind]:
            if (values == number).any():
                narrowest = np.promote_types(values.dtype, np.float32)
                values = np.where(values == number, np.nan, values.astype(narrowest))
        return replace(cells, values=values)

    def clean_level(self, level: str) -> str | None:
        level = tidy(level)
        return None if level in self._source.text_gaps else level

    def judge(self, cells: Cells, rows: Rows) -> Cells:
        """Make a cleaned column numeric or a date if that is what its text spells."""
        values = [level for level in cells.levels if level not in USUAL_GAPS]
        if not values:
            return cells
        dates = {level for level in values if self._is_date(level)}
        if len(dates) == len(values):
            return self.convert(cells, "date", rows)
        if self._source.typed:
            return cells
        numbers = {level for level in values if spellings.is_number(level)}
        if len(numbers) == len(values) or all(HOURS.read(level) is not None for level in values):
            return self.convert(cells, "numeric", rows)
        marked = {level for level in values if spellings.NUMBER_LIKE.fullmatch(level)}
        known: list[tuple[Kind, set[str], set[str]]] = [
            ("date", dates, dates),
            ("numeric", numbers, numbers | marked),
        ]
        for kind, good, alike in known:
            counts = cells.counts()
            share = counts[[level in alike for level in cells.levels]].sum() / counts.sum()
            if len(good) > FEW_LEVELS and share > _MOST_CELLS:
                self._refuse(cells, kind, set(values) - good, rows, _FOR_STRAYS)
        if numbers or dates or (len(marked) == len(values) > FEW_LEVELS):
            other = next(level for level in values if level not in numbers | dates)
            noun = "date" if len(dates) > len(numbers) else "number"
            is_lone = len(values) - 1 == len(numbers | dates) > FEW_LEVELS
            hint = "; if it marks a gap, add --missing" if is_lone else ""
            self._remark(cells, f"as categories, because {quoted(other)} is not a {noun}{hint}")
        return cells

    def convert(self, cells: Cells, kind: Kind, rows: Rows, *remedies: str) -> Cells:
        """Read cleaned text as numbers or dates, in the one way that fits all its levels.

        `remedies` are further flags for a refusal to name.
        """
        cells = cells.respell(lambda level: None if level in USUAL_GAPS else level)
        allowed = [*self._numbers, TRUTH] if kind == "numeric" else self._dates
        candidates = self._fitting.get(cells.name, allowed)
        readings: dict[Spelling, list[float]] = {}
        for spelling in candidates:
            try:
                readings[spelling] = [spelling.parse(level) for level in cells.levels]
            except ValueError:
                continue
            if spelling is candidates[0] and not self._is_open(kind, spelling):
                break
        if not readings:
            misfits = (
                {level for level in cells.levels if spelling.read(level) is None}
                for spelling in candidates
            )
            flags = ["--decimal" if kind == "numeric" else "--date-format", "--missing", *remedies]
            self._refuse(cells, kind, min(misfits, key=len), rows, flags)
        spelling, numbers = next(iter(readings.items()))
        if self._is_open(kind, spelling):
            if spelling is self._presumed.get(kind):
                self._settled_doubt = self._settled_doubt or self._doubt(
                    cells, kind, readings, rows
                )
            elif doubt := self._doubt(cells, kind, readings, rows):
                raise ValueError(doubt)
            self._fitting[cells.name] = list(readings)
        self._check_presumption(kind, spelling)
        if spelling.remark:
            self._remark(cells, spelling.remark)
        return self.clean(Cells(cells.name, cells.look_up(numbers, math.nan, np.float64), kind))

    def check_first_row(self, columns: Sequence[Cells], rows: Rows) -> None:
        """Stop at a row of units or names above numbers, however few their levels are."""
        if self._source.typed or len(rows) <= FEW_LEVELS:
            return
        topped = [cells for cells in columns if has_text_only_on_top(cells)]
        if len(topped) > 1:
            cells = topped[0]
            self._refuse(cells, "numeric", {cells.levels[cells.values[0]]}, rows, _FOR_STRAYS)

    def check_points(self, columns: Sequence[Cells]) -> None:
        """Where other columns have a decimal comma, 1.234 may be a whole number."""
        is_settled = self._options.decimal or self._options.presumed.decimal == ","
        if is_settled or COMMA.remark not in self._remarks:
            return
        for cells in columns:
            if cells.kind != "numeric" or cells.name in self._fitting or cells.is_whole():
                continue
            known = cells.values[~cells.gaps()]
            if (np.abs(known) < 1000).all() and (np.round(known, 3) == known).all():
                example = known[known != np.floor(known)][0]
                raise ValueError(
                    f"column {quoted(cells.name)} holds {example:.3f} where other columns have a "
                    "decimal comma, so its point may separate thousands; add --decimal ,"
                )

    def _check_presumption(self, kind: Kind, spelling: Spelling) -> None:
        """What a model remembers may settle a doubt only in a file of the same style."""
        presumed = self._presumed.get(kind, spelling)
        agreeing = (presumed, ISO, HOURS, TRUTH, PLAIN if presumed is POINT else presumed)
        self._is_other_style |= spelling not in agreeing
        if self._is_other_style and self._settled_doubt:
            raise ValueError(
                f"the model was fitted on a file of another style, so {self._settled_doubt}"
            )

    def _is_open(self, kind: Kind, spelling: Spelling) -> bool:
        """Whether a spelling that fits is only a guess, which another could contradict."""
        given = self._options.decimal if kind == "numeric" else self._options.date_format
        return given is None and spelling not in (PLAIN, ISO)

    def _is_date(self, level: str) -> bool:
        if self._options.date_format and self._dates[0].read(level) is not None:
            return True
        return spellings.DATE_LIKE.fullmatch(level) is not None

    def _are_codes_with_gaps(self, cells: Cells) -> bool:
        codes = all(len(level) == 2 and level.isupper() for level in cells.levels)
        return codes and len(cells.levels) > 1 and cells.n_gaps > 0 and not self._source.typed

    def _remark(self, cells: Cells, remark: str) -> None:
        self._remarks.setdefault(remark, {})[cells.name] = None

    def _first(self, cells: Cells, levels: set[str], rows: Rows) -> str:
        """The column, line and cell where one of the levels first occurs."""
        at = cells.look_up([level in levels for level in cells.levels], False, bool).argmax()
        cell = cells.levels[cells.values[at]]
        line = self._source.locate(int(rows[at]), cell)
        return f"column {quoted(cells.name)}, {line}: {quoted(cell)}"

    def _refuse(
        self, cells: Cells, kind: Kind, strays: set[str], rows: Rows, flags: Sequence[str]
    ) -> NoReturn:
        noun = "number" if kind == "numeric" else "date"
        raise ValueError(
            f"{self._first(cells, strays, rows)} does not read as a {noun} like the rest; "
            f"mend it, or use {', '.join(flags[:-1])} or {flags[-1]}"
        )

    def _doubt(
        self, cells: Cells, kind: Kind, readings: dict[Spelling, list[float]], rows: Rows
    ) -> str | None:
        """Why the column could be read in two ways, and the flag that settles it."""
        per_level = zip(cells.levels, *readings.values(), strict=True)
        doubtful = {level for level, *numbers in per_level if len(set(numbers)) > 1}
        if self._source.sep == "," and COMMA in readings and POINT not in readings:
            return (
                f"{self._first(cells, {level for level in cells.levels if ',' in level}, rows)} "
                "could be a number or a list; add --decimal , or --categorical"
            )
        if doubtful and kind == "numeric":
            return (
                f"{self._first(cells, doubtful, rows)} could have a decimal mark or a thousands "
                "mark; name the decimal mark with --decimal , or --decimal ."
            )
        if doubtful:
            formats = " or ".join(spelling.remark.split()[-1] for spelling in readings)
            return (
                f"{self._first(cells, doubtful, rows)} could have the day or the month first; "
                f"add --date-format {formats}"
            )
        return None
