"""Reading a table to test a fitted model on: its columns as the model's were, and its target."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted, quoted
from fasttree.io import checks, markers, roles, totals
from fasttree.io.fitted import FittedReader, name_columns
from fasttree.io.kinds import judge
from fasttree.io.like import Schema
from fasttree.io.names import Reference, default_name, find, find_all, match
from fasttree.io.options import several
from fasttree.io.source import Source
from fasttree.io.table import Table, describe_features, describe_target
from fasttree.schema.columns import Column
from fasttree.schema.file_column import FileColumn
from fasttree.schema.levels import typed_value
from fasttree.schema.matching import LevelIndex


def fitted_table_of(
    source: Source,
    schema: Schema,
    target: Reference | None = None,
    set_aside: Any = (),
    extra: Any = (),
    drop: Any = (),
    categorical: Any = (),
    own_levels: bool = False,
) -> Table:
    """With `own_levels`, text keeps the levels that it has here."""
    columns, task, classes, used = schema.columns, schema.task, schema.classes, schema.used
    name_columns(source, columns)
    names = source.names
    aside = {reference: find(reference, names) for reference in several(set_aside)}
    ignored = [*find_all(drop, names), *aside.values()]
    label = _find_target(source, schema, target, ignored)
    if label is None:
        reader = FittedReader(source, columns, ignored, categorical, schema.target_name, used, True)
        cells = list(source.fetch(reader.wanted).values())
        rows = np.arange(len(cells[0].cells))
        X = reader.features(cells, rows)
        reader.check()
        notes, text = [*source.notes, *reader.notes()], [describe_features(X, source.header)]
        return Table(X, None, schema.target_name or "", task, notes, rows, {}, names, text)
    reader = FittedReader(source, columns, [*ignored, label], categorical, None, used, True)
    if label in reader.places:
        raise ValueError(f"{quoted(names[label])} is one of the model's features; see --target")
    copied = {reference: find(reference, names) for reference in several(extra)}
    wanted = dict.fromkeys([label, *aside.values(), *copied.values()]) | reader.wanted
    wanted |= {label: "categorical"} if task == "classification" else {}
    as_text = {index for index, kind in wanted.items() if kind == "categorical"}
    fetched = source.fetch(dict.fromkeys(reader.wanted) | wanted)
    parser = reader.parser
    labels = parser.clean(fetched[label])
    n_file_rows = len(labels.cells)
    rows = np.arange(n_file_rows)
    if task == "regression" and labels.is_text:
        labels = parser.convert(labels, "numeric", rows)
    elif labels.kind == "date":
        raise ValueError(f"the target, {quoted(labels.name)}, holds dates; see --target")
    notes = []
    is_kept = ~labels.missing()
    if n_file_rows and not (source.typed or own_levels):
        is_total = totals.find_totals(list(map(parser.clean, fetched.values()))) & is_kept
        is_kept &= ~is_total
        notes += [totals.left_out(int(is_total.sum()))] if is_total.any() else []
    if labels.n_missing:
        notes.append(f"Left out {counted(labels.n_missing, 'row')} with no label.")
    if not is_kept.all():
        rows = rows[is_kept]
        labels, fetched = labels.take(rows), {i: c.take(rows) for i, c in fetched.items()}
    X = reader.features([fetched[index] for index in reader.wanted], rows, own_levels)
    reader.check()
    y = labels.cells if task == "regression" else _as_classes(labels, classes)
    if y.dtype.kind in "iuf" and not source.options.force:
        markers.check_target(FileColumn(y, name=labels.name), task)

    def codes(index: int) -> FileColumn:
        column = parser.clean(fetched[index])
        if column.is_text and index not in as_text and len(rows):
            column = judge(column, parser, rows, source.typed)
        return roles.as_codes(column, lambda: roles.fetch_as_text(source, parser, index, rows))

    return Table(
        X=X,
        y=y,
        target_name=names[label],
        task=task,
        set_aside={key: roles.complete(codes(i), source, rows) for key, i in aside.items()},
        extra={key: roles.with_none(codes(index)) for key, index in copied.items()},
        notes=[*source.notes, *notes, *reader.notes()],
        rows=rows,
        n_file_rows=n_file_rows,
        _names=names,
        _description=[
            describe_features(X, source.header),
            describe_target(
                names[label], y, task, by_default=(target or schema.target_name) is None
            ),
        ]
        if len(y) and not own_levels
        else [],
    )


def _find_target(
    source: Source, schema: Schema, target: Reference | None, ignored: list[int]
) -> int | None:
    """None for a file with no labels, unless the `target` was asked for."""
    names, features = source.names, [str(column.name) for column in schema.columns]
    if target is not None:
        try:
            return find(target, names)
        except ValueError as error:
            raise ValueError(f"the table lacks its target (see --target): {error}") from None
    free = [index for index in range(len(names)) if index not in ignored]
    has_moved = not any(source.titles) and default_name(len(names)) in features
    if has_moved or len(set(free) - set(source.index_columns)) == len(features):
        return None
    if schema.target_name is not None:
        return match(schema.target_name, names)
    last = checks.default_target(source, free)
    return None if any(source.titles) and match(names[last], features) is not None else last


def _as_classes(labels: FileColumn, classes: NDArray[Any] | None) -> NDArray[Any]:
    """Each label as the class that it spells, or as a new class of the same type."""
    if classes is None:
        return labels.as_array()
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
                f"are such as {known[0]!r}; see --target and --missing"
            )
    return np.array(found, object if isinstance(known[0], str) else None)[labels.cells]


def _is_padded(text: str) -> bool:
    return text.isdecimal() and text != str(int(text))
