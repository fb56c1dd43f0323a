"""Reading rows to predict, in batches. The model's columns decide each kind; nothing is guessed."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.features import Features
from fasttree.data.reading import layout
from fasttree.data.reading.cells import Cells, tidy
from fasttree.data.reading.columns import ColumnRules, Rows
from fasttree.data.reading.formats import open_source
from fasttree.data.reading.names import Reference, default_name, find_all, match, nearest
from fasttree.data.reading.options import Options, several
from fasttree.data.reading.source import Source
from fasttree.data.reading.spellings import PLAIN, TRUTH, is_value
from fasttree.data.reading.table import describe_rows
from fasttree.data.schema import Column, Columns, FileStyle, Level
from fasttree.data.wording import counted, listed, quoted

_POSITIONAL = re.compile(r"(?:column|x)\d+")  # the names of columns that came without any
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a file."""

    X: Features
    kept: dict[str, list[str]]  # the columns in `keep`, as they were written


def read_batches(
    path: str | os.PathLike[str],
    columns: Sequence[Column],
    notes: list[str],
    *,
    target: Reference | None = None,
    trained_target: str | None = None,
    drop: Any = (),
    keep: Any = (),
    categorical: Any = (),
    **options: Any,
) -> Iterator[Batch]:
    """Yield every row's values for a model's columns, and add to `notes` what was found.

    The keywords are those of `read_table`. `target` and `drop` name columns to pass over, which
    matters only where the rest are matched by position.
    """
    style = columns.file_style if isinstance(columns, Columns) else FileStyle()
    with open_source(path, _with_remembered(Options(**options), style, notes)) as source:
        _settle_header(source, columns)
        source.name_columns()
        ignored = find_all(drop, source.names) + find_all(
            [] if target is None else target, source.names
        )
        wanted = _match_columns(source, columns, ignored, trained_target)
        pairs = list(zip(wanted, columns, strict=True))
        as_text = {index for index, column in pairs if column.kind == "categorical"}
        for index in set(find_all(categorical, source.names)) & set(wanted) - as_text:
            raise ValueError(
                f"the model does not take {quoted(source.names[index])} as categories; "
                "--categorical is chosen when fitting"
            )
        kept = find_all(keep, source.names)
        coder = _Coder(source, columns)
        n_rows = 0
        for cells in source.batches(wanted + kept, as_text | set(kept)):
            rows = np.arange(n_rows, n_rows + len(cells[0].values))
            n_rows += len(rows)
            copies = {
                c.name: c.look_up(c.levels, "", object).tolist() for c in cells[len(wanted) :]
            }
            yield Batch(coder.features(cells[: len(wanted)], rows), copies)
        if not n_rows:
            raise ValueError("the table has no rows")
        notes += [f"{describe_rows(n_rows, source.header)}.", *source.notes, *coder.notes()]


def _with_remembered(given: Options, style: FileStyle, notes: list[str]) -> Options:
    """The options, with the model's own for those that were not given."""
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


def _settle_header(source: Source, columns: Sequence[Column]) -> None:
    """The model's names and levels tell a header from data, even in a file of one line."""
    if source.typed or source.options.header is not None:
        return
    first = {tidy(cell).casefold() for cell in source.first_row}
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
    has_names = any(source.titles)
    was_unnamed = all(_POSITIONAL.fullmatch(name) or name.isdecimal() for name in wanted)
    if not has_names and trained_target and was_unnamed:
        # Without the target, the columns after it have moved up by one.
        layout_names = [default_name(index) for index in range(len(names) + 1)]
        if trained_target in layout_names and layout_names[-1] in wanted:
            names = [name for name in layout_names if name != trained_target]
    found = [match(name, names) for name in wanted]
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
    for name, index in zip(wanted, found, strict=True):
        if found.count(index) > 1:
            raise ValueError(f"the file has no column of its own for {quoted(name)}; mind the case")
    return [index for index in found if index is not None]


class _Coder:
    """Turns a file's cells into the numbers and level codes that the model was fitted on."""

    def __init__(self, source: Source, columns: Sequence[Column]) -> None:
        self._source, self._columns = source, columns
        self._rules = ColumnRules(source)
        self._codes = [_spellings_of(column.levels) for column in columns]
        self._n_unseen: Counter[str] = Counter()
        self._unseen: defaultdict[str, list[str]] = defaultdict(list)

    def features(self, batch: list[Cells], rows: Rows) -> Features:
        layout.check_separator(
            self._source,
            [c for c, column in zip(batch, self._columns, strict=True) if not column.levels],
        )
        typed = [
            Cells(cells.name, self._encode(cells, codes), "categorical")
            if column.kind == "categorical"
            else self._ordered(cells, column, rows)
            for cells, column, codes in zip(batch, self._columns, self._codes, strict=True)
        ]
        self._rules.check_points(typed)
        return Features(self._columns, [cells.values[:, np.newaxis] for cells in typed])

    def _ordered(self, cells: Cells, column: Column, rows: Rows) -> Cells:
        cells = self._rules.clean(cells)
        if cells.is_text:
            return self._rules.convert(cells, column.kind, rows)
        if cells.kind != column.kind and not cells.gaps().all():
            has, needs = ("dates", "numbers") if cells.kind == "date" else ("numbers", "dates")
            raise ValueError(
                f"column {quoted(cells.name)} holds {has}, but the model needs {needs}"
            )
        return cells

    def _encode(self, cells: Cells, codes: dict[Level, int]) -> NDArray[np.int32]:
        found = []
        for level, count in zip(cells.levels, cells.counts().tolist(), strict=True):
            text = tidy(level)
            forms = (level, text, PLAIN.read(text), TRUTH.read(text))
            code = next((codes[form] for form in forms if form in codes), -1)
            if text in self._source.options.markers:
                code = -1
            elif code < 0 and self._rules.clean_level(level) is not None:
                self._n_unseen[cells.name] += count
                examples = self._unseen[cells.name]
                if len(examples) < _EXAMPLES and text not in examples:
                    examples.append(text)
            found.append(code)
        return cells.look_up(found, -1, np.int32)

    def notes(self) -> list[str]:
        return self._rules.notes() + [
            f"Column {quoted(name)} has levels that the model never saw in "
            f"{counted(count, 'row')}, such as {listed(self._unseen[name])}; they count as gaps."
            for name, count in self._n_unseen.items()
        ]


def _spellings_of(levels: Sequence[Level]) -> dict[Level, int]:
    """Each level's code, under its own spelling, the tidy one, and the truth value it spells."""
    exact = {level: code for code, level in enumerate(levels)}
    tidied = {tidy(k) if isinstance(k, str) else k: code for k, code in exact.items()}
    truths = {TRUTH.read(k): code for k, code in tidied.items() if isinstance(k, str)}
    return {**{k: code for k, code in truths.items() if k is not None}, **tidied, **exact}
