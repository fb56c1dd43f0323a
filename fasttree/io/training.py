"""Reading a table to learn from."""

import functools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted, listed, option, quoted
from fasttree.io import cautions, checks, markers
from fasttree.io.kinds import FEW_LEVELS, guess_kind
from fasttree.io.names import find, find_all
from fasttree.io.ordinals import ranked
from fasttree.io.reader import Reader
from fasttree.io.source import Source
from fasttree.schema.features import Features
from fasttree.schema.file_column import FileColumn
from fasttree.schema.parsing import AmbiguousNumberError, TextParser
from fasttree.schema.target import Task, judge_task


class TrainingReader(Reader):
    """Decides from a source's cells which rows and columns are data, and what each column is."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        indexes = range(len(source.names))
        self._unordered = set(self.as_text)  # whatever order the format holds
        self.as_text += self.orders
        self.wanted = {index: "categorical" if index in self.as_text else None for index in indexes}
        self._kept, self._style = find_all(self.options.keep, source.names), source.style
        self.narrows = bool(source.sep)  # counts and flags are then read, and binned, much faster
        self._cautions: list[str] = []
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)
        self._only_copied: set[int] = set()  # left out, but still wanted for `Table.extra`
        self._may_code_na: set[int] = set()
        self._empty: set[int] = set()

    def features_and_target(self) -> tuple[Features, NDArray[Any]]:
        self._clean()
        label = self._choose_target([*self.dropped, *self.aside.values()])
        self.target_name = self.source.names[label]
        self.is_target_last = self.options.target is None
        used, kept = {label, *self.aside.values()}, self._kept
        if misnamed := sorted(self.orders.keys() & (used - {*kept} | {label})):
            raise ValueError(
                f"{option('ordered')} is for features, and {quoted(self.source.names[misnamed[0]])}"
                f" is {'the target' if misnamed[0] == label else 'set aside'}"
            )
        self._widen({*used, *self.copied.values()})
        self._leave_out([index for index in self.dropped if index not in used], "as asked")
        features = [i for i in self.columns if i not in used or (i != label and i in kept)]
        features = self._type_columns(label, features, kept)
        y, self.task = self._target(label)
        return self._features(features), y

    def _clean(self) -> None:
        """Tidy the cells, and leave out the rows and the unnamed columns that hold nothing."""
        source = self.source
        for index, column in self.columns.items():
            is_guessed = source.options.missing is None and not source.typed and not column.orders
            if is_guessed and checks.may_code_na(column):
                self._may_code_na.add(index)
            self.columns[index] = self.parser.clean(column)
        self._empty = {index for index, column in self.columns.items() if column.is_empty}
        if all(column.n_missing for column in self.columns.values()):
            blank = functools.reduce(np.logical_and, map(FileColumn.missing, self.columns.values()))
            self.n_empty = self.keep_rows(~blank)
        if source.header and (source.is_header_certain or source.options.header):
            self._leave_out_repeated_headers()
        filled = {i: column for i, column in self.columns.items() if i not in self._empty}
        checks.check_shape(source, filled, len(self.rows))
        for index in self._empty:
            if not source.titles[index] and index not in self.copied.values():
                del self.columns[index]
        if source.n_sampled_parts:  # later rows may fill a column
            self._empty.clear()

    def _widen(self, indexes: set[int]) -> None:
        """Callers calculate with these columns, and narrow integers would overflow."""
        for index in indexes & self.columns.keys():
            if self.narrows and (column := self.columns[index]).kind == "numeric":
                cells = column.cells.astype(np.float64, copy=False)
                self.columns[index] = replace(column, cells=cells)

    def _leave_out_repeated_headers(self) -> None:
        """Files that were joined end to end keep a header at each seam."""
        n_own = len(self.columns) - self.source.n_key_columns
        own = [(self.columns[i], self.source.first_row[i]) for i in range(n_own)]
        named = [
            (column, name) for column, title in own if (name := self.parser.clean_level(title))
        ]
        if not named or not all(name in column.levels for column, name in named):
            return
        is_header = np.ones(len(self.rows), bool)
        for column, name in named:
            is_header &= column.cells == column.levels.index(name)
        if n_repeats := self.keep_rows(~is_header):
            self.own_notes.append(f"Left out {counted(n_repeats, 'repeat')} of the header.")

    def _choose_target(self, taken: Collection[int]) -> int:
        source, target = self.source, self.options.target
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
            raise ValueError(
                f"the target, {name}, holds no labels; choose another with {option('target')}"
            )
        return label

    def _is_margin(self, index: int) -> bool:
        """Whether a column holds only remarks that were jotted beside the table."""
        titles = self.source.titles
        is_beside = not titles[index] or (index - 1 in self._empty and not titles[index - 1])
        return any(titles) and is_beside and 2 * self.columns[index].n_missing > len(self.rows)

    def _leave_out(self, indexes: Collection[int], why: str) -> None:
        for index in indexes:
            if self._is_in(index):
                self._left_out[why].append(self.source.names[index])
                if index in self.copied.values():
                    self._only_copied.add(index)
                else:
                    del self.columns[index]

    def _is_in(self, index: int) -> bool:
        return index in self.columns and index not in self._only_copied

    def _type_columns(self, label: int, features: list[int], kept: Collection[int]) -> list[int]:
        """Settle the rows and each column's kind, and give the features that remain."""
        source = self.source
        self._leave_out([i for i in features if i in self._empty], "for being empty")
        nested = [i for i in features if source.stored_type(i) == "other" and i not in self.as_text]
        self._leave_out(nested, "for holding neither numbers, text nor dates")
        suspects = [i for i in features if self._is_in(i) and i not in kept]
        indexes = [i for i in suspects if i in source.index_columns]
        self._leave_out(indexes, f"as pandas' index; {option('keep')} overrides this")
        for index in filter(self._is_in, sorted(self._may_code_na)):
            self._cautions.append(checks.check_na(self.columns[index], index == label))
        self._leave_out_totals()  # before their label can make a column text
        n_unlabelled = self.keep_rows(~self.columns[label].missing())
        self._leave_out_remarks(label)
        n_numeric = sum(column.kind == "numeric" for column in self.columns.values())
        self._guess_kinds(label, [i for i in features if self._is_in(i) and self._is_ordinal(i)])
        n_unlabelled += self.keep_rows(~self.columns[label].missing())
        self.note_left_out(n_unlabelled, "with no label")
        if n_numeric < sum(column.kind == "numeric" for column in self.columns.values()):
            self._leave_out_totals()
        suspects = [i for i in suspects if self._is_in(i) and i not in self.as_text]
        for index in suspects:
            if not source.is_typed(index) and checks.has_long_numbers(self.columns[index]):
                self._keep_codes_apart(index)
        self._leave_out_ids(suspects)
        for index in filter(self._is_in, suspects):
            self._cautions += cautions.of_feature(self.columns[index], source.is_typed(index))
        return list(filter(self._is_in, features))

    def _leave_out_totals(self) -> None:
        self.note_left_out(self.keep_rows(~self.find_totals()), "of totals")

    def _leave_out_remarks(self, label: int) -> None:
        """A word under the target, in a row that is nearly empty, is no class of its own."""
        labels = self.columns[label]
        if self.source.typed or not labels.is_text or not (labels.counts() == 1).any():
            return
        n_filled = np.sum([~column.missing() for column in self.columns.values()], axis=0)
        is_lone = labels.look_up(labels.counts() == 1, False, bool)
        is_remark = is_lone & (2 * n_filled <= np.median(n_filled))
        self.note_left_out(self.keep_rows(~is_remark), "of remarks")

    def _is_ordinal(self, index: int) -> bool:
        return bool(self.columns[index].orders) and index not in self._unordered

    def _guess_kinds(self, label: int, ordinal: Collection[int]) -> None:
        source = self.source
        if self.columns[label].kind == "date" and source.stored_type(label) != "date":
            self.columns[label] = self.as_written(label)  # dates that were text are classes
        texts = {
            index: column
            for index, column in self.columns.items()
            if column.is_text and self._is_in(index)
            if index not in self.as_text and index not in ordinal
        }
        checks.check_rows_under_header(source, list(texts.values()), self.rows)
        doubts: dict[int, ValueError] = {}
        for index, column in texts.items():
            try:
                typed = guess_kind(column, self.parser, self.rows, source.is_typed(index))
            except AmbiguousNumberError as doubt:
                doubts[index] = doubt
            except ValueError as error:
                if source.options.transpose or len(texts) <= max(FEW_LEVELS, len(self.rows)):
                    raise
                raise ValueError(
                    f"{error}; add {option('transpose', True)} if each column is a sample"
                ) from None
            else:
                if index != label or typed.kind != "date":
                    self.columns[index] = typed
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
        parser = TextParser(self._style, locate=self.source.locate)
        for index, doubt in doubts.items():
            column = self.columns[index] if self.columns[index].is_text else self.as_written(index)
            try:
                self.columns[index] = parser.convert(column, "numeric", self.rows)
            except ValueError:
                raise doubt from None
        self.own_notes.append(
            f"Read {listed(self.columns[index].name for index in doubts)} with "
            f"{self._style.decimal!r} as the decimal mark, like the other columns; see "
            f"{option('decimal')}."
        )

    def _keep_codes_apart(self, index: int) -> None:
        column, written = self.columns[index], self.as_written(index)
        n_numbers = len(np.unique(column.cells[~column.missing()]))
        if len(written.levels) > n_numbers and all(map(str.isdecimal, written.levels)):
            self.columns[index] = written
            self.parser.remark(column, "as categories, because a float cannot hold all the digits")

    def _leave_out_ids(self, indexes: list[int]) -> None:
        source = self.source
        for index in indexes:
            unnamed = not source.titles[index] and (
                source.typed or (index == 0 and any(source.titles))
            )
            if why := checks.why_an_id(self.columns[index], self.rows, unnamed, source, index):
                self._leave_out([index], f"as {why}; {option('keep')} overrides this")

    def _target(self, label: int) -> tuple[NDArray[Any], Task]:
        column, task = self.columns[label], self.options.task
        if task == "regression" and column.is_text:
            column = self.parser.convert(column, "numeric", self.rows, remedies=["task"])
        if column.kind == "date":
            raise ValueError(
                f"the target, {quoted(column.name)}, holds dates; choose another with "
                f"{option('target')}, or make them classes with {option('categorical')}"
            )
        if task != "regression" and not column.is_text:
            codes = self.codes(label)
            if task or codes.is_text or judge_task(codes.cells) == "classification":
                column, task = self._labels(label, codes), "classification"
            else:
                self._cautions += cautions.of_regression(column)
                task = "regression"
        if not self.options.force:
            markers.check_target(column, task or "classification")
            checks.check_labels(column)
        self._cautions += cautions.of_target(column)
        return column.as_array(), task or "classification"

    def _labels(self, label: int, column: FileColumn) -> FileColumn:
        """Classes that are spelled as numbers: as whole numbers, or else as they were written."""
        if column.has_leading_zeros and not column.is_text:
            return self.as_written(label)
        if column.cells.dtype.kind != "f":
            return column
        if column.is_whole():
            return replace(
                column, cells=column.cells.astype(bool if column.is_boolean else np.int64)
            )
        values, codes = np.unique(column.cells, return_inverse=True)
        if len(values) > FEW_LEVELS:
            return column
        written = self.as_written(label)
        if len(written.levels) > len(values):  # such as versions 1.1 and 1.10
            return written
        stars = [text.removesuffix(".0") for text in values.astype(str)]  # such as 1 and 1.5
        return replace(written, cells=codes, levels=stars)

    def _features(self, indexes: list[int]) -> Features:
        if not indexes:
            raise ValueError(" ".join(["no column is left to predict from.", *self.notes()]))
        chosen = [
            ranked(self.columns[i], self.parser, self.rows)
            if self._is_ordinal(i)
            else self.columns[i]
            for i in indexes
        ]
        if not self.options.force:
            markers.check_features(chosen)
        X = Features(
            [c.as_column(c.name) for c in chosen], [c.cells[:, np.newaxis] for c in chosen]
        )
        X.columns.file_style = replace(self._style, target=self.target_name)
        self.n_missing = sum(column.n_missing for column in chosen)
        return X

    def notes(self) -> list[str]:
        left_out = [f"Left out {listed(names)} {why}." for why, names in self._left_out.items()]
        return [*super().notes(), *left_out, *self.parser.notes(), *self._cautions]
