"""Reading a table to learn from."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.features import Features
from fasttree.data.reading import cautions, layout
from fasttree.data.reading.cells import Cells
from fasttree.data.reading.columns import FEW_LEVELS, ColumnRules, Rows
from fasttree.data.reading.formats import open_source
from fasttree.data.reading.names import Reference, find, find_all
from fasttree.data.reading.options import Options, several
from fasttree.data.reading.source import Source
from fasttree.data.reading.table import Table, describe_features, describe_target
from fasttree.data.schema import Column, FileStyle
from fasttree.data.targets import Task, judge_task
from fasttree.data.wording import counted, listed, quoted

References = Reference | Sequence[Reference]


def read_table(
    path: str | os.PathLike[str],
    *,
    target: Reference | None = None,
    drop: References = (),
    keep: References = (),
    categorical: References = (),
    set_aside: References = (),
    task: Task | None = None,
    transpose: bool = False,
    names: str | Sequence[str] | None = None,
    header: bool | None = None,
    sep: str | None = None,
    quote: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
) -> Table:
    """Read delimited text ("-" is standard input), Parquet or a workbook.

    A column is given by its name or its index from 0; the target is the last one by default.
    `drop` leaves columns out, `keep` keeps ones that look like ids, and `categorical` reads them
    as text. `set_aside` takes columns, such as groups or weights, out of `X` and into
    `Table.set_aside`. The other keywords are the command line's reading flags. A file that could
    be read in two ways raises a ValueError that names the flag, and so the keyword, to settle it.
    """
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    options = Options(
        transpose=transpose,
        names=names,
        header=header,
        sep=sep,
        quote=quote,
        decimal=decimal,
        date_format=date_format,
        skip=skip,
        encoding=encoding,
        missing=missing,
        sheet=sheet,
    )
    with open_source(path, options) as source:
        source.name_columns()
        as_text = find_all(categorical, source.names)
        reader = _Reader(source, as_text)
        dropped, kept = find_all(drop, source.names), find_all(keep, source.names)
        aside = {reference: find(reference, source.names) for reference in several(set_aside)}
        label = reader.choose_target(target, [*dropped, *aside.values()])
        used = {label, *aside.values()}
        reader.leave_out([index for index in dropped if index not in used], "as asked")
        features = [i for i in reader.columns if i not in used or (i != label and i in kept)]
        features = reader.type_columns(label, features, kept)
        y, task = reader.target(label, task)
        X, n_gaps = reader.features(features)
        marks = None if missing is None else tuple(sorted(options.markers))
        X.columns.file_style = FileStyle(marks, decimal, date_format, source.sep)
        name = source.names[label]
        return Table(
            X=X,
            y=y,
            target_name=name,
            task=task,
            notes=reader.notes(),
            rows=reader.rows,
            set_aside={reference: reader.complete(index) for reference, index in aside.items()},
            _names=source.names,
            _description=[
                describe_features(X, source.header, n_gaps, reader.n_empty),
                describe_target(name, y, task, by_default=target is None),
            ],
        )


class _Reader:
    """The columns of one file, by index, while rows and columns are being left out."""

    def __init__(self, source: Source, as_text: Collection[int]) -> None:
        self._source, self._as_text = source, as_text
        self._rules = ColumnRules(source)
        self._notes: list[str] = []
        self._cautions: list[str] = []
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)
        everything = range(len(source.names))
        self.columns = dict(enumerate(map(self._rules.clean, source.fetch(everything, as_text))))
        self.rows: Rows = np.arange(len(self.columns[0].values))
        self._empty = {i for i, cells in self.columns.items() if cells.n_gaps == len(self.rows)}
        self.n_empty = 0
        if all(cells.n_gaps for cells in self.columns.values()):
            blank = functools.reduce(np.logical_and, map(Cells.gaps, self.columns.values()))
            self.n_empty = self._keep_rows(~blank)
        self._check_layout()
        if source.header and all(
            cells.is_text for i, cells in self.columns.items() if i not in self._empty
        ):
            self._leave_out_repeated_headers()
        for index in self._empty:
            if not source.titles[index]:
                del self.columns[index]

    def _check_layout(self) -> None:
        source = self._source
        filled = {i: cells for i, cells in self.columns.items() if i not in self._empty}
        if len(source.names) == 1 or (len(filled) == 1 and not any(source.titles[1:])):
            top = source.first_row[0]
            spaces = (
                "add --sep whitespace if spaces separate them; otherwise " if " " in top else ""
            )
            raise ValueError(
                f"found only one column, {quoted(top)}, but a target and a feature are needed; "
                f"{spaces}see --sep, --skip (for lines above the table) and --quote"
            )
        if not len(self.rows):
            cause = "; add --no-header if its one line is data" if source.header else ""
            raise ValueError(f"the table has no rows{cause}")
        layout.check_separator(source, list(filled.values()))
        layout.check_header(source, filled)

    def _leave_out_repeated_headers(self) -> None:
        """Files that were joined end to end keep a header at each seam."""
        is_header = np.ones(len(self.rows), bool)
        for cells, title in zip(self.columns.values(), self._source.first_row, strict=True):
            name = self._rules.clean_level(title)
            if cells.is_text:
                is_header &= cells.look_up(
                    [level == name for level in cells.levels], not name, bool
                )
        if n_repeats := self._keep_rows(~is_header):
            self._notes.append(f"Left out {counted(n_repeats, 'repeat')} of the header.")

    def choose_target(self, target: Reference | None, taken: Collection[int]) -> int:
        source = self._source
        if target is None:
            free = [index for index in self.columns if index not in taken]
            free = [index for index in free if source.titles[index] or not source.typed]
            if not free:
                raise ValueError("no column is left to be the target; see --drop")
            label = free[-1]
        else:
            label = find(target, source.names)
        name = quoted(source.names[label])
        if label in taken:
            raise ValueError(f"column {name} is the target, so it cannot be dropped or set aside")
        if label in self._empty or source.kinds[label] is None:
            raise ValueError(f"the target, {name}, holds no labels; choose another with --target")
        return label

    def leave_out(self, indexes: Collection[int], why: str) -> None:
        for index in indexes:
            if self.columns.pop(index, None):
                self._left_out[why].append(self._source.names[index])

    def type_columns(self, label: int, features: list[int], kept: Collection[int]) -> list[int]:
        """Settle the rows and each column's kind, and give the features that remain."""
        source = self._source
        self.leave_out([i for i in features if i in self._empty], "for being empty")
        nested = [i for i in features if source.kinds[i] is None and i not in self._as_text]
        self.leave_out(nested, "for holding neither numbers, text nor dates")
        # A counter shows only while the rows without a label are still there.
        suspects = [i for i in features if i in self.columns and i not in kept]
        self._leave_out_ids([i for i in suspects if not self.columns[i].is_text])
        n_unlabelled = self._keep_rows(~self.columns[label].gaps())
        texts = {i: c for i, c in self.columns.items() if c.is_text and i not in self._as_text}
        self._rules.check_first_row(list(texts.values()), self.rows)
        for index, cells in texts.items():
            judged = self._rules.judge(cells, self.rows)
            if index != label or judged.kind != "date":
                self.columns[index] = judged
        self._rules.check_points(list(self.columns.values()))
        n_unlabelled += self._keep_rows(~self.columns[label].gaps())
        if n_unlabelled:
            self._notes.append(f"Left out {counted(n_unlabelled, 'row')} with no label.")
        if not source.typed and layout.ends_with_totals(list(self.columns.values())):
            self._keep_rows(self.rows != self.rows[-1])
            self._notes.append("Left out the last row, which holds the totals of the others.")
        suspects = [i for i in suspects if i in self.columns and i not in self._as_text]
        self._leave_out_ids(suspects)
        for index in suspects:
            if index in self.columns:
                self._cautions += cautions.of_feature(self.columns[index], source.typed)
        return [index for index in features if index in self.columns]

    def _leave_out_ids(self, indexes: list[int]) -> None:
        source = self._source
        for index in indexes:
            unnamed = not source.titles[index] and (
                source.typed or (index == 0 and any(source.titles))
            )
            why = layout.why_an_id(self.columns[index], unnamed, source.typed)
            if why:
                self.leave_out([index], f"as {why}; --keep overrides this")

    def _keep_rows(self, wanted: NDArray[np.bool_]) -> int:
        """Leave out the other rows, and count them."""
        rows = np.flatnonzero(wanted)
        self.rows = self.rows[rows]
        for index, cells in self.columns.items():
            self.columns[index] = cells.take(rows)
        return len(wanted) - len(rows)

    def target(self, label: int, task: Task | None) -> tuple[NDArray[Any], Task]:
        cells = self.columns[label]
        if task == "regression" and cells.is_text:
            cells = self._rules.convert(cells, "numeric", self.rows, "--task")
        if cells.kind == "date":
            raise ValueError(
                f"the target, {quoted(cells.name)}, holds dates; choose another with --target, "
                "or make them classes with --categorical"
            )
        self._cautions += cautions.of_target(cells, self._source.typed)
        y = _as_array(cells)
        if task is None:
            task = judge_task(y)
            if task == "regression":
                self._cautions += cautions.of_regression(cells)
        if task == "classification" and y.dtype.kind == "f":
            if cells.is_whole():
                y = y.astype(np.int64)
            elif len(np.unique(y)) <= FEW_LEVELS:  # such as 0.5, 1 and 1.5 stars
                y = np.array([text.removesuffix(".0") for text in y.astype(str)])
        return y, task

    def features(self, indexes: list[int]) -> tuple[Features, int]:
        """The features, and how many gaps they have."""
        if not indexes:
            raise ValueError(" ".join(["no column is left to predict from.", *self.notes()]))
        chosen = [self.columns[index] for index in indexes]
        booleans = set(self._source.booleans) - set(self._as_text)
        columns = [
            Column(cells.name, cells.kind, tuple(cells.levels), is_boolean=index in booleans)
            for index, cells in zip(indexes, chosen, strict=True)
        ]
        X = Features(columns, [cells.values[:, np.newaxis] for cells in chosen])
        return X, sum(cells.n_gaps for cells in chosen)

    def complete(self, index: int) -> NDArray[Any]:
        """A column that was set aside, which needs a value in every row."""
        gaps = self.columns[index].gaps() if index in self.columns else np.ones(1, bool)
        if gaps.any():
            where = self._source.locate(int(self.rows[gaps.argmax()]), "")
            name = quoted(self._source.names[index])
            raise ValueError(f"column {name} needs a value in every row, but {where} has none")
        return _as_array(self.columns[index])

    def notes(self) -> list[str]:
        left_out = [f"Left out {listed(names)} {why}." for why, names in self._left_out.items()]
        return [*self._source.notes, *self._notes, *left_out, *self._rules.notes(), *self._cautions]


def _as_array(cells: Cells) -> NDArray[Any]:
    if cells.kind == "date":
        return cells.values.astype(np.int64).astype("datetime64[us]")
    return cells.look_up(cells.levels, "", object) if cells.is_text else cells.values
