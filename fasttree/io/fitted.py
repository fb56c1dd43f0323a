"""Reading a file for a fitted model, whose columns decide each kind; nothing is guessed."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree._wording import counted, listed, quoted
from fasttree.io import checks
from fasttree.io.names import default_name, find_all, match, nearest
from fasttree.io.options import Options, several
from fasttree.io.source import Source
from fasttree.schema.columns import Column, Columns, FileStyle
from fasttree.schema.features import Features
from fasttree.schema.file_column import FileColumn, tidy
from fasttree.schema.matching import ColumnMatcher
from fasttree.schema.parsing import SIZEABLE
from fasttree.schema.spellings import is_other_scale, is_value
from fasttree.schema.vectors import Vector

_POSITIONAL = re.compile(r"(?:column|x)\d+")  # the names of columns that came without any
_MANY_COLUMNS = 200


class FittedReader:
    """Finds a model's columns in a source whose columns are named, and converts their cells.

    The `ignored` columns are passed over where the rest are matched by position. A numeric column
    that is not `used` is read only to check it: not in Parquet, and not in a very wide table.
    `check` holds the columns that are `used` against training, once all rows are read.
    """

    def __init__(
        self,
        source: Source,
        columns: Sequence[Column],
        ignored: list[int],
        categorical: Any = (),
        trained_target: str | None = None,
        used: Collection[int] | None = None,
        reads_all: bool = False,
    ) -> None:
        self._source, self._columns = source, columns
        self.parser = source.parser()
        self._matcher = ColumnMatcher(columns, self.parser)
        self.places = _match_columns(source, columns, ignored, trained_target)
        pairs = list(zip(self.places, columns, strict=True))
        self.as_text = {place for place, column in pairs if column.kind == "categorical"}
        for place in set(find_all(categorical, source.names)) & set(self.places) - self.as_text:
            raise ValueError(
                f"the model does not take {quoted(source.names[place])} as categories; "
                "--categorical is chosen when fitting"
            )
        is_wide = len(columns) > _MANY_COLUMNS
        unused = {
            index
            for index, (place, column) in enumerate(pairs)
            if used is not None and index not in used and column.kind == "numeric"
            if not reads_all and (is_wide or source.stored_type(place) == "number")
        }
        self._read = [index for index in range(len(columns)) if index not in unused] or [0]
        self.wanted = {self.places[index]: columns[index].kind for index in self._read}
        needed = [] if source.options.force else range(len(columns)) if used is None else used
        self._needed = {index for index in needed if columns[index].is_checked}
        self._unfilled, self._n_rows = set(self._needed), 0
        self._largest: dict[int, float] = {}  # of cells that differ from training in the % sign
        self._notes = [
            f"Column {quoted(column.name)} holds durations, and a model of format version 1 "
            "takes them in the file's own unit; if it was fitted on another unit, fit it again."
            for place, column in pairs
            if column.source_type is None and source.stored_type(place) == "duration"
        ]

    def features(self, batch: list[FileColumn], rows: Rows, own_levels: bool = False) -> Features:
        """The model's features, from the `wanted` columns of some rows."""
        columns = self._columns
        read = dict(zip(self._read, batch, strict=True))
        ordered = [column for i, column in read.items() if columns[i].kind != "categorical"]
        checks.check_separator(self._source, ordered)
        blocks = [np.broadcast_to(np.float32("nan"), (len(rows), 1))] * len(columns)
        if own_levels:
            columns = list(columns)
        for index, column in read.items():
            if own_levels and columns[index].kind == "categorical":
                own = self.parser.clean(column)
                columns[index] = replace(columns[index], levels=tuple(own.levels))  # type: ignore[index]
                blocks[index] = own.cells[:, np.newaxis]
                continue
            stored = self._source.stored_type(self.places[index])
            if column.is_text and stored not in (None, "other"):
                column = replace(column, source_type=stored)
            blocks[index] = self._matcher.convert(index, column, rows)[:, np.newaxis]
            if index in self._needed:
                self._watch(index, blocks[index][:, 0])
        self._n_rows += len(rows)
        if self.parser.has_decimal_commas and self._source.options.decimal is None:
            for column in ordered:
                if column.may_have_thousands:
                    raise checks.point_in_doubt(column)
        X = Features(columns, blocks)
        if isinstance(self._columns, Columns):
            X.columns.file_style = self._columns.file_style
        return X

    def _watch(self, index: int, cells: NDArray[Any]) -> None:
        column = self._columns[index]
        if index in self._unfilled and not Vector(cells, column.kind).missing().all():
            self._unfilled.remove(index)
        if column.largest and self._matcher.is_percent != column.is_percent:
            largest = np.fmax.reduce(np.abs(cells, dtype=np.float64), initial=0)
            self._largest[index] = max(self._largest.get(index, 0), largest)

    def check(self) -> None:
        """Stop where a column that the model needs is on another scale, or tells it nothing."""
        is_sizeable = self._n_rows >= SIZEABLE
        for index in sorted(self._needed):
            column, fault = self._columns[index], None
            trained, largest = column.largest or 0, self._largest.get(index, 0)
            if is_sizeable and index in self._unfilled:
                if self._matcher.n_unseen[column.name]:
                    fault = f"holds none of the levels of training, {listed(column.levels, 3)}"
                elif column.is_complete:
                    fault = "is empty, and was complete in training"
            elif column.is_percent and is_other_scale(largest, trained, True):
                top = f"{100 * trained:g}%"
                fault = f"runs to {largest:g}, and held percentages up to {top} in training"
            elif (
                largest and not column.is_percent and is_other_scale(trained, largest, is_sizeable)
            ):
                fault = f"holds percentages, and ran to {trained:g} with no % in training"
            if fault:
                raise ValueError(
                    f"column {quoted(column.name)}, which the model needs, {fault}; "
                    "mend the file, or add --force to go on regardless"
                )

    def notes(self) -> list[str]:
        return self._notes + self._matcher.notes()


def remembered_options(given: Options, columns: Sequence[Column], notes: list[str]) -> Options:
    """The options, with the model's own for those that were not given."""
    style = columns.file_style if isinstance(columns, Columns) else FileStyle()
    names = ("missing", "decimal", "date_format")
    overridden: Any = {name: None for name in names if getattr(given, name) is not None}
    style = replace(style, **overridden)
    flags = [
        f"--{name.replace('_', '-')} {shlex.quote(value)}"
        for name in names
        for value in several(getattr(style, name))
        if value is not None
    ]
    if flags:
        notes.append(
            f"Took {' '.join(flags)} from the model; if this file differs, give the flag anew."
        )
    missing = style.missing if given.missing is None else given.missing
    return replace(given, missing=missing, presumed=style)


def name_columns(source: Source, columns: Sequence[Column]) -> None:
    if not source.typed and source.options.header is None and not source.options.skip_after_header:
        _settle_header(source, columns)
    source.name_columns()


def _settle_header(source: Source, columns: Sequence[Column]) -> None:
    """The model's names and levels tell a header from data, even in a file of one line."""
    own = source.first_row[: len(source.first_row) - source.n_key_columns]
    first = {tidy(cell).casefold() for cell in own}
    names = {tidy(str(column.name)).casefold() for column in columns}
    levels = {str(level).casefold() for column in columns for level in column.levels}
    if names <= first or any(not is_value(name) for name in names & first - levels):
        source.header = True
    elif first & levels or any(map(is_value, first)):
        source.header = False


def _match_columns(
    source: Source, columns: Sequence[Column], ignored: list[int], trained_target: str | None
) -> list[int]:
    """The index in the file of each of the model's columns."""
    wanted = [str(column.name) for column in columns]
    names = source.names
    free = [index for index in range(len(names)) if index not in ignored]
    free = [index for index in free if index not in source.index_columns]
    has_names = any(source.titles)
    was_unnamed = all(_POSITIONAL.fullmatch(name) or name.isdecimal() for name in wanted)
    if not has_names and trained_target and was_unnamed:
        # Without the target, the columns after it have moved up by one.
        layout_names = [default_name(index) for index in range(len(names) + 1)]
        if trained_target in layout_names and layout_names[-1] in wanted:
            names = [name for name in layout_names if name != trained_target]
    place_of = {name: place for place, name in enumerate(names)}
    found = [place_of[name] if name in place_of else match(name, names) for name in wanted]
    by_position = len(free) == len(wanted) and (was_unnamed or not has_names)
    if by_position and (None in found or not has_names):
        source.notes.append("Matched the columns by position, for want of names.")
        return free
    absent = [name for name, index in zip(wanted, found, strict=True) if index is None]
    if absent and len(names) == 1 and len(wanted) > 1:
        top = quoted(source.first_row[0])
        raise ValueError(
            f"the model needs {len(wanted):,} columns, but found only {top}; "
            "see --sep (which takes 'whitespace' too), and --skip for lines above the table"
        )
    if absent and (was_unnamed or not has_names):
        raise ValueError(
            f"the model needs {counted(len(wanted), 'column')}, and the file's {len(free)} cannot "
            "be matched by name; name them with --names, pass over others with --drop, or see --sep"
        )
    if absent:
        hint = nearest(absent[0], names, taken=wanted)
        if len(names) == 1 or 2 * source.titles.count("") >= len(names):
            hint = "see --sep, and --skip for lines above the header"
        raise ValueError(f"the file lacks {listed(absent)}, which the model needs; {hint}")
    counts = Counter(found)
    for name, index in zip(wanted, found, strict=True):
        if counts[index] > 1:
            raise ValueError(f"the file has no column of its own for {quoted(name)}; mind the case")
    return [index for index in found if index is not None]
