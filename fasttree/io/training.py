"""Reading a table to learn from."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree._wording import counted, listed, quoted
from fasttree.io import cautions, checks, markers, roles, totals
from fasttree.io.fitted import remembered_options
from fasttree.io.kinds import FEW_LEVELS, judge
from fasttree.io.like import Like, schema_of
from fasttree.io.names import Reference, find, find_all
from fasttree.io.options import Options, several
from fasttree.io.parts import open_source
from fasttree.io.scoring import fitted_table_of
from fasttree.io.source import Source
from fasttree.io.table import Table, describe_features, describe_target
from fasttree.schema.features import Features
from fasttree.schema.file_column import FileColumn
from fasttree.schema.parsing import AmbiguousNumberError, TextParser
from fasttree.schema.target import Task, judge_task

References = Reference | Sequence[Reference]


def read_table(
    path: str | os.PathLike[str],
    *,
    like: Like | None = None,
    target: Reference | None = None,
    drop: References = (),
    keep: References = (),
    categorical: References = (),
    set_aside: References = (),
    extra: References = (),
    task: Task | None = None,
    transpose: bool = False,
    names: str | Sequence[str] | None = None,
    header: bool | None = None,
    sep: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    skip_after_header: int | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    force: bool = False,
) -> Table:
    """Read delimited text ("-" is standard input), Parquet, a workbook, or a folder or glob.

    A column is given by its name or its index from 0; the target is the last one by default.
    `drop` leaves columns out, `keep` keeps ones that look like ids, and `categorical` reads them
    as text. `set_aside` takes columns, such as groups or weights, out of `X` and into
    `Table.set_aside`; `extra` copies columns into `Table.extra`. The other keywords are the command
    line's reading flags. A file that could be read in two ways raises a ValueError that names the
    flag, and so the keyword, to settle it.

    With `like`, a fitted model or its training `Table`, the file is read in those columns, with
    that target and in that style. A new class is kept, and a row with no label is left out. For
    a file without the target, `y` is None. `keep` and `task` then change nothing.
    """
    options = Options(
        transpose=transpose,
        names=names,
        header=header,
        sep=sep,
        quote=quote,
        escape=escape,
        decimal=decimal,
        date_format=date_format,
        skip=skip,
        skip_after_header=skip_after_header,
        encoding=encoding,
        missing=missing,
        sheet=sheet,
        force=force,
    )
    if like is None:
        with open_source(path, options) as source:
            return table_of(source, target, drop, keep, categorical, set_aside, extra, task)
    schema, notes = schema_of(like), list[str]()
    with open_source(path, remembered_options(options, schema.columns, notes)) as source:
        table = fitted_table_of(source, schema, target, set_aside, extra, drop, categorical)
    if not len(table.rows):
        labelled = "" if table.y is None else f" with a label in {quoted(table.target_name)}"
        raise ValueError(f"the table has no rows{labelled}")
    return replace(table, notes=notes + table.notes)


def table_of(
    source: Source,
    target: Reference | None = None,
    drop: References = (),
    keep: References = (),
    categorical: References = (),
    set_aside: References = (),
    extra: References = (),
    task: Task | None = None,
) -> Table:
    """Read an open source, and decide what each of its columns is."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    source.name_columns()
    as_text = find_all(categorical, source.names)
    dropped, kept = find_all(drop, source.names), find_all(keep, source.names)
    aside = {reference: find(reference, source.names) for reference in several(set_aside)}
    copied = {reference: find(reference, source.names) for reference in several(extra)}
    reader = _Reader(source, as_text, copied.values())
    label = reader.choose_target(target, [*dropped, *aside.values()])
    used = {label, *aside.values()}
    reader.leave_out([index for index in dropped if index not in used], "as asked")
    features = [i for i in reader.columns if i not in used or (i != label and i in kept)]
    features = reader.type_columns(label, features, kept)
    y, task = reader.target(label, task)
    X, n_missing = reader.features(features)
    name = source.names[label]
    return Table(
        X=X,
        y=y,
        target_name=name,
        task=task,
        set_aside={
            reference: roles.complete(reader.codes(index), source, reader.rows)
            for reference, index in aside.items()
        },
        extra={key: roles.with_none(reader.codes(index)) for key, index in copied.items()},
        notes=reader.notes(),
        rows=reader.rows,
        n_file_rows=reader.n_file_rows,
        _names=source.names,
        _description=[
            describe_features(X, source.header, n_missing, reader.n_empty),
            describe_target(name, y, task, by_default=target is None),
        ],
    )


class _Reader:
    """The columns of one file, by index, while rows and columns are being left out."""

    def __init__(self, source: Source, as_text: Collection[int], copied: Collection[int]) -> None:
        self._source, self._as_text, self._copied = source, as_text, copied
        self._style, self._parser = source.style, source.parser()
        self._notes: list[str] = []
        self._cautions: list[str] = []
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)
        self._only_copied: set[int] = set()  # left out, but still wanted for `Table.extra`
        self.columns = source.fetch(
            {i: "categorical" if i in as_text else None for i in range(len(source.names))}
        )
        self._may_code_na: set[int] = set()
        for index, column in self.columns.items():
            if source.options.missing is None and not source.typed and checks.may_code_na(column):
                self._may_code_na.add(index)
            self.columns[index] = self._parser.clean(column)
        self.n_file_rows = len(self.columns[0].cells)
        self.rows: Rows = np.arange(self.n_file_rows)
        self._empty = {index for index, column in self.columns.items() if column.is_empty}
        self.n_empty = 0
        if all(column.n_missing for column in self.columns.values()):
            blank = functools.reduce(np.logical_and, map(FileColumn.missing, self.columns.values()))
            self.n_empty = self._keep_rows(~blank)
        if source.header and (source.is_header_certain or source.options.header):
            self._leave_out_repeated_headers()
        filled = {i: column for i, column in self.columns.items() if i not in self._empty}
        checks.check_shape(source, filled, len(self.rows))
        for index in self._empty:
            if not source.titles[index] and index not in copied:
                del self.columns[index]
        if source.n_sampled_parts:  # later rows may fill a column
            self._empty.clear()

    def _leave_out_repeated_headers(self) -> None:
        """Files that were joined end to end keep a header at each seam."""
        n_own = len(self.columns) - self._source.n_key_columns
        own = [(self.columns[i], self._source.first_row[i]) for i in range(n_own)]
        named = [(column, name) for column, title in own if (name := self._clean(title))]
        if not named or not all(name in column.levels for column, name in named):
            return
        is_header = np.ones(len(self.rows), bool)
        for column, name in named:
            is_header &= column.cells == column.levels.index(name)
        if n_repeats := self._keep_rows(~is_header):
            self._notes.append(f"Left out {counted(n_repeats, 'repeat')} of the header.")

    def choose_target(self, target: Reference | None, taken: Collection[int]) -> int:
        source = self._source
        if target is None:
            free = [i for i in self.columns if i not in taken and not self._is_margin(i)]
            label = checks.default_target(source, free)
        else:
            label = find(target, source.names)
        name = quoted(source.names[label])
        if label in taken:
            raise ValueError(f"column {name} is the target, so it cannot be dropped or set aside")
        if (
            label not in self.columns
            or self.columns[label].is_empty
            or source.stored_type(label) == "other"
        ):
            raise ValueError(f"the target, {name}, holds no labels; choose another with --target")
        return label

    def _is_margin(self, index: int) -> bool:
        """Whether a column holds only remarks that were jotted beside the table."""
        titles = self._source.titles
        is_beside = not titles[index] or (index - 1 in self._empty and not titles[index - 1])
        return any(titles) and is_beside and 2 * self.columns[index].n_missing > len(self.rows)

    def leave_out(self, indexes: Collection[int], why: str) -> None:
        for index in indexes:
            if self._is_in(index):
                self._left_out[why].append(self._source.names[index])
                if index in self._copied:
                    self._only_copied.add(index)
                else:
                    del self.columns[index]

    def _is_in(self, index: int) -> bool:
        return index in self.columns and index not in self._only_copied

    def type_columns(self, label: int, features: list[int], kept: Collection[int]) -> list[int]:
        """Settle the rows and each column's kind, and give the features that remain."""
        source = self._source
        self.leave_out([i for i in features if i in self._empty], "for being empty")
        nested = [
            i for i in features if source.stored_type(i) == "other" and i not in self._as_text
        ]
        self.leave_out(nested, "for holding neither numbers, text nor dates")
        suspects = [i for i in features if self._is_in(i) and i not in kept]
        indexes = [i for i in suspects if i in source.index_columns]
        self.leave_out(indexes, "as pandas' index; --keep overrides this")
        for index in filter(self._is_in, sorted(self._may_code_na)):
            self._cautions.append(checks.check_na(self.columns[index], index == label))
        self._leave_out_totals()  # before their label can make a column text
        n_unlabelled = self._keep_rows(~self.columns[label].missing())
        self._leave_out_remarks(label)
        n_numeric = sum(column.kind == "numeric" for column in self.columns.values())
        self._judge_texts(label)
        n_unlabelled += self._keep_rows(~self.columns[label].missing())
        if n_unlabelled:
            self._notes.append(f"Left out {counted(n_unlabelled, 'row')} with no label.")
        if n_numeric < sum(column.kind == "numeric" for column in self.columns.values()):
            self._leave_out_totals()
        suspects = [i for i in suspects if self._is_in(i) and i not in self._as_text]
        for index in suspects:
            if not source.typed and checks.has_long_numbers(self.columns[index]):
                self._keep_codes_apart(index)
        self._leave_out_ids(suspects)
        for index in filter(self._is_in, suspects):
            self._cautions += cautions.of_feature(self.columns[index], source.typed)
        return list(filter(self._is_in, features))

    def _leave_out_totals(self) -> None:
        if self._source.typed or self._source.n_sampled_parts:
            return
        if n_totals := self._keep_rows(~totals.find_totals(self.columns.values())):
            self._notes.append(totals.left_out(n_totals))

    def _leave_out_remarks(self, label: int) -> None:
        """A word under the target, in a row that is nearly empty, is no class of its own."""
        labels = self.columns[label]
        if self._source.typed or not labels.is_text or not (labels.counts() == 1).any():
            return
        n_filled = np.sum([~column.missing() for column in self.columns.values()], axis=0)
        is_lone = labels.look_up(labels.counts() == 1, False, bool)
        if n_remarks := self._keep_rows(~is_lone | (2 * n_filled > np.median(n_filled))):
            self._notes.append(f"Left out {counted(n_remarks, 'row')} of remarks.")

    def _judge_texts(self, label: int) -> None:
        source = self._source
        if self.columns[label].kind == "date" and source.stored_type(label) != "date":
            self.columns[label] = self._as_written(label)  # dates that were text are classes
        texts = {
            index: column
            for index, column in self.columns.items()
            if column.is_text and index not in self._as_text and self._is_in(index)
        }
        checks.check_rows_under_header(source, list(texts.values()), self.rows)
        doubts: dict[int, ValueError] = {}
        for index, column in texts.items():
            try:
                judged = judge(column, self._parser, self.rows, source.typed)
            except AmbiguousNumberError as doubt:
                doubts[index] = doubt
            except ValueError as error:
                if source.options.transpose or len(texts) <= max(FEW_LEVELS, len(self.rows)):
                    raise
                raise ValueError(f"{error}; add --transpose if each column is a sample") from None
            else:
                if index != label or judged.kind != "date":
                    self.columns[index] = judged
        self._settle_decimal_mark(doubts)

    def _settle_decimal_mark(self, doubts: dict[int, ValueError]) -> None:
        """Where a mark may separate thousands, the other columns' decimal mark decides."""
        marks = checks.decimal_marks(self.columns.values())
        if "," in marks and self._style.decimal is None:
            points = {i: c for i, c in self.columns.items() if c.may_have_thousands}
            doubts |= {i: checks.point_in_doubt(c) for i, c in points.items() if self._is_in(i)}
        if not doubts:
            return
        if len(marks) != 1:
            raise next(iter(doubts.values()))
        self._style = replace(self._style, decimal=marks.pop())
        parser = TextParser(self._style, locate=self._source.locate)
        for index, doubt in doubts.items():
            column = self.columns[index] if self.columns[index].is_text else self._as_written(index)
            try:
                self.columns[index] = parser.convert(column, "numeric", self.rows)
            except ValueError:
                raise doubt from None
        self._notes.append(
            f"Read {listed(self.columns[index].name for index in doubts)} with "
            f"{self._style.decimal!r} as the decimal mark, like the other columns; see --decimal."
        )

    def _keep_codes_apart(self, index: int) -> None:
        column, written = self.columns[index], self._as_written(index)
        n_numbers = len(np.unique(column.cells[~column.missing()]))
        if len(written.levels) > n_numbers and all(map(str.isdecimal, written.levels)):
            self.columns[index] = written
            self._parser.remark(column, "as categories, because a float cannot hold all the digits")

    def _leave_out_ids(self, indexes: list[int]) -> None:
        source = self._source
        for index in indexes:
            unnamed = not source.titles[index] and (
                source.typed or (index == 0 and any(source.titles))
            )
            if why := checks.why_an_id(self.columns[index], self.rows, unnamed, source):
                self.leave_out([index], f"as {why}; --keep overrides this")

    def _keep_rows(self, wanted: NDArray[np.bool_]) -> int:
        """Leave out the other rows, and count them."""
        if wanted.all():
            return 0
        rows = np.flatnonzero(wanted)
        self.rows = self.rows[rows]
        for index, column in self.columns.items():
            self.columns[index] = column.take(rows)
        return len(wanted) - len(rows)

    def _clean(self, text: str) -> str | None:
        return self._parser.clean_level(text)

    def _as_written(self, index: int) -> FileColumn:
        return roles.fetch_as_text(self._source, self._parser, index, self.rows)

    def codes(self, index: int) -> FileColumn:
        """A column in which no two codes have become one number."""
        if index not in self.columns:  # it was empty, and had no name
            return self._as_written(index)
        return roles.as_codes(self.columns[index], lambda: self._as_written(index))

    def target(self, label: int, task: Task | None) -> tuple[NDArray[Any], Task]:
        column = self.columns[label]
        if task == "regression" and column.is_text:
            column = self._parser.convert(column, "numeric", self.rows, remedies=["--task"])
        if column.kind == "date":
            raise ValueError(
                f"the target, {quoted(column.name)}, holds dates; choose another with --target, "
                "or make them classes with --categorical"
            )
        if task != "regression" and not column.is_text:
            codes = self.codes(label)
            if task or codes.is_text or judge_task(codes.cells) == "classification":
                column, task = self._labels(label, codes), "classification"
            else:
                self._cautions += cautions.of_regression(column)
                task = "regression"
        if not self._source.options.force:
            markers.check_target(column, task or "classification")
            checks.check_labels(column)
        self._cautions += cautions.of_target(column)
        return column.as_array(), task or "classification"

    def _labels(self, label: int, column: FileColumn) -> FileColumn:
        """Classes that are spelled as numbers: as whole numbers, or else as they were written."""
        if column.has_leading_zeros and not column.is_text:
            return self._as_written(label)
        if column.cells.dtype.kind != "f":
            return column
        if column.is_whole():
            return replace(
                column, cells=column.cells.astype(bool if column.is_boolean else np.int64)
            )
        values, codes = np.unique(column.cells, return_inverse=True)
        if len(values) > FEW_LEVELS:
            return column
        written = self._as_written(label)
        if len(written.levels) > len(values):  # such as versions 1.1 and 1.10
            return written
        stars = [text.removesuffix(".0") for text in values.astype(str)]  # such as 1 and 1.5
        return replace(written, cells=codes, levels=stars)

    def features(self, indexes: list[int]) -> tuple[Features, int]:
        """The features, and how many missing values they have."""
        if not indexes:
            raise ValueError(" ".join(["no column is left to predict from.", *self.notes()]))
        chosen = [self.columns[index] for index in indexes]
        if not self._source.options.force:
            markers.check_features(chosen)
        X = Features([c.schema() for c in chosen], [c.cells[:, np.newaxis] for c in chosen])
        X.columns.file_style = self._style
        scales = enumerate(column.version_1_scale for column in chosen)
        X.columns.version_1_scales = {index: scale for index, scale in scales if scale != 1}
        return X, sum(column.n_missing for column in chosen)

    def notes(self) -> list[str]:
        left_out = [f"Left out {listed(names)} {why}." for why, names in self._left_out.items()]
        notes = [*self._source.notes, *self._notes, *left_out, *self._parser.notes()]
        return notes + self._cautions
