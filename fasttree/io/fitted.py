"""Reading a file for a fitted model, whose columns decide each kind; nothing is guessed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import listed, option, option_list, quoted
from fasttree.io import checks, markers, places
from fasttree.io.kinds import guess_kind
from fasttree.io.like import REMEMBERED, Schema
from fasttree.io.names import find
from fasttree.io.options import several
from fasttree.io.ordinals import ranked
from fasttree.io.reader import Reader
from fasttree.io.source import Source
from fasttree.schema.columns import Column, Kind
from fasttree.schema.features import Features
from fasttree.schema.file_column import FileColumn
from fasttree.schema.levels import typed_value
from fasttree.schema.matching import ColumnMatcher, LevelIndex
from fasttree.schema.parsing import SIZEABLE
from fasttree.schema.spellings import is_other_scale
from fasttree.schema.vectors import Vector

_MANY_COLUMNS = 200


class FittedReader(Reader):
    """Finds a schema's columns in a source and converts their cells, all at once or in batches.

    One that `only_predicts` reads no target. It reads a numeric column that the model does not use
    only to check it: not in a typed format, and not in a very wide table.
    """

    def __init__(self, source: Source, schema: Schema, only_predicts: bool = False) -> None:
        places.settle_header(source, schema.columns)
        super().__init__(source)
        self._schema, self.matcher = schema, ColumnMatcher(schema.columns, self.parser)
        columns, used, names, target = (
            schema.columns,
            schema.used,
            source.names,
            self.options.target,
        )
        ignored = [*self.dropped, *self.aside.values()]
        self._label = label = None if only_predicts else places.find_target(source, schema, ignored)
        if label is None:
            ignored += [] if target is None else [find(target, names)]
            self._places = places.find_features(source, columns, ignored, schema.target_name)
        else:
            self._places = places.find_features(source, columns, [*ignored, label], None)
        if label is not None and label in self._places:
            raise ValueError(
                f"{quoted(names[label])} is one of the model's features; see {option('target')}"
            )
        self.target_name = (schema.target_name or "") if label is None else names[label]
        self.task, self.is_target_last = schema.task, target is None and not schema.target_name
        kinds: dict[int, Kind | None] = {}
        for index, (place, column) in enumerate(zip(self._places, columns, strict=True)):
            if place in self.as_text and not column.has_levels:
                raise ValueError(
                    f"the model does not take {quoted(names[place])} as categories; "
                    f"{option('categorical')} is chosen when fitting"
                )
            if place in self.orders and not _has_order(column, self.orders[place]):
                raise ValueError(
                    f"the model does not take {quoted(names[place])} in that order; "
                    f"{option('ordered')} is chosen when fitting"
                )
            if column.unit == "file" and source.stored_type(place) == "duration":
                self.own_notes.append(
                    f"Column {quoted(column.name)} holds durations, which this model takes in the "
                    "file's own unit; if it was fitted on another unit, fit it again."
                )
            is_unused = used is not None and index not in used and column.kind == "numeric"
            needs_no_check = len(columns) > _MANY_COLUMNS or source.stored_type(place) == "number"
            if not (only_predicts and is_unused and needs_no_check):
                kinds[place] = "categorical" if column.has_levels else column.kind
        kinds = kinds or {self._places[0]: None}  # to count the rows
        if label is not None:
            kinds[label] = None if schema.classes is None else "categorical"
        others = [*self.aside.values(), *self.copied.values()]
        self.wanted = kinds | {place: None for place in others if place not in kinds}
        needed = [] if self.options.force else range(len(columns)) if used is None else used
        self._needed = {index for index in needed if columns[index].is_checked}
        self._unfilled, self._n_rows = set(self._needed), 0
        self._largest: dict[int, float] = {}  # of cells that differ from training in the % sign

    def features_and_target(self) -> tuple[Features, NDArray[Any] | None]:
        labels = None if self._label is None else self._labelled_rows(self._label)
        X = self.features()
        self.check()
        for index in {*self.aside.values(), *self.copied.values()}:
            column = self.columns[index] = self.cleaned(index)
            if column.is_text and self.wanted[index] != "categorical" and len(self.rows):
                is_typed = self.source.is_typed(index)
                self.columns[index] = guess_kind(column, self.parser, self.rows, is_typed)
        if labels is None:
            return X, None
        classes = self._schema.classes
        y = labels.cells if classes is None else _as_classes(labels, classes)
        if y.dtype.kind in "iuf" and not self.options.force:
            markers.check_target(FileColumn(y, name=labels.name), self.task)
        return X, y

    def cleaned(self, index: int) -> FileColumn:
        return self.parser.clean(self.columns[index])  # a level is matched as it was written

    def _labelled_rows(self, label: int) -> FileColumn | None:
        """Leave out the other rows, and give the labels; None for a column left to be filled."""
        labels = self.cleaned(label)
        if labels.is_empty and self.options.target is None:
            return None
        if self.task == "regression" and labels.is_text:
            labels = self.parser.convert(labels, "numeric", self.rows)
        elif labels.kind == "date":
            raise ValueError(
                f"the target, {quoted(labels.name)}, holds dates; see {option('target')}"
            )
        is_kept = ~labels.missing()
        if self._schema.knows_levels:  # or else it is one piece of a table
            is_total = self.find_totals() & is_kept
            self.note_left_out(int(is_total.sum()), "of totals")
            is_kept &= ~is_total
        self.note_left_out(labels.n_missing, "with no label")
        return labels.take(self.rows) if self.keep_rows(is_kept) else labels

    def features(self) -> Features:
        """The model's features, from the rows that are held."""
        columns, n_rows = self._schema.columns, len(self.rows)
        read = {i: self.columns[at] for i, at in enumerate(self._places) if at in self.columns}
        parsed = [column for i, column in read.items() if not columns[i].has_levels]
        checks.check_separator(self.source, parsed)
        blocks = [np.broadcast_to(np.float32("nan"), (n_rows, 1))] * len(columns)
        with_own_levels = {}
        for index, column in read.items():
            if columns[index].has_levels and not self._schema.knows_levels:
                own = self.parser.clean(column)
                if columns[index].kind == "ordinal":  # rows to learn from, so none may stray
                    own = replace(own, orders=(columns[index].levels, *own.orders))
                    own = ranked(own, self.parser, self.rows)
                with_own_levels[index] = replace(columns[index], levels=tuple(own.levels))
                blocks[index] = own.cells[:, np.newaxis]
                continue
            stored = self.source.stored_type(self._places[index])
            if column.is_text and stored not in (None, "other"):
                column = replace(column, source_type=stored)
            blocks[index] = self.matcher.convert(index, column, self.rows)[:, np.newaxis]
            if index in self._needed:
                self._watch(index, blocks[index][:, 0])
        self._n_rows += n_rows
        if self.parser.has_decimal_commas and self.options.decimal is None:
            for column in parsed:
                if column.may_have_thousands:
                    raise checks.point_in_doubt(column)
        if with_own_levels:
            columns = [with_own_levels.get(index, one) for index, one in enumerate(columns)]
        X = Features(columns, blocks)
        X.columns.file_style = self._schema.file_style
        return X

    def _watch(self, index: int, cells: NDArray[Any]) -> None:
        column = self._schema.columns[index]
        if index in self._unfilled and not Vector(cells, column.kind).missing().all():
            self._unfilled.remove(index)
        if column.largest and self.matcher.is_percent != column.is_percent:
            largest = np.fmax.reduce(np.abs(cells, dtype=np.float64), initial=0)
            self._largest[index] = max(self._largest.get(index, 0), largest)

    def check(self) -> None:
        """Stop where a column that the model needs is on another scale, or tells it nothing."""
        is_sizeable = self._n_rows >= SIZEABLE
        for index in sorted(self._needed):
            column, fault = self._schema.columns[index], None
            trained, largest = column.largest or 0, self._largest.get(index, 0)
            if is_sizeable and index in self._unfilled:
                if self.matcher.n_unseen[column.name]:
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
                    f"column {quoted(column.name)}, which the model needs, {fault}; mend the file, "
                    f"or add {option('force', True)} to go on regardless"
                )

    def notes(self) -> list[str]:
        taken = " ".join(
            option(name, value)
            for name in REMEMBERED
            for value in several(getattr(self.options.presumed, name))
            if value is not None
        )
        style = f"Took {taken} from the model; if this file differs, give the setting anew."
        return [style] * bool(taken) + super().notes() + self.matcher.notes()


def _has_order(column: Column, levels: tuple[str, ...]) -> bool:
    return column.kind == "ordinal" and tuple(map(str, column.levels)) == levels


def _as_classes(labels: FileColumn, classes: NDArray[Any]) -> NDArray[Any]:
    """Each label as the class that it spells, or as a new class of the same type."""
    known = classes.tolist()
    index = LevelIndex(Column(labels.name, "categorical", tuple(known), is_complete=True))
    found = []
    for text in labels.levels:
        value = typed_value(text)
        code = index.code(text, "text")
        if code < 0 and value and value[0] == "number" and not _is_padded(text):
            with suppress(ValueError):  # it could be either of two classes
                code = index.code(text, "number")
        if code >= 0 or isinstance(known[0], str):
            found.append(known[code] if code >= 0 else text)
        elif value and value[0] in ("number", "boolean") and float(value[1]).is_integer():
            found.append(int(value[1]))
        else:
            raise ValueError(
                f"the target, {quoted(labels.name)}, holds {quoted(text)}, but the model's classes "
                f"are such as {known[0]!r}; see {option_list('target', 'missing')}"
            )
    return np.array(found, object if isinstance(known[0], str) else None)[labels.cells]


def _is_padded(text: str) -> bool:
    return text.isdecimal() and text != str(int(text))
