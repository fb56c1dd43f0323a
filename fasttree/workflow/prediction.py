"""`predict_file`: a model's answer for each row of a file that may be larger than memory."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from fasttree._progress import spinner
from fasttree._wording import argument, option
from fasttree.io import RowBatch, read_batches
from fasttree.io.table_writer import write_table
from fasttree.models.base import Model
from fasttree.models.calibration import interval_levels
from fasttree.models.drift import RowSample, drift_notes
from fasttree.models.quantiles import QuantileRegressor
from fasttree.workflow.files import check_outputs, check_reading

_OUTPUT_CELLS = 2**21  # that are predicted and written at once
_TREE_WALKS = 2**22  # rows times trees in one call, which then takes well under a second
_ENDS = ("low", "high")


def predict_file(
    model: Model,
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    keep: str | int | Sequence[str | int] = (),
    proba: bool = False,
    interval: float | None = None,
    progress: bool = True,
    **reading: Any,
) -> list[str]:
    """Write a `predicted` column, with a row for each row of a file, as `fasttree predict` does.

    The file is read in batches, so it may be larger than memory.

    Parameters
    ----------
    model : estimator
        A fitted fasttree model. The file's columns are matched to its own by name, and the target
        need not be there.
    path : str or path-like
        A file, a folder of parts or a glob, as for `read_table`.
    output : str or path-like
        CSV, or Parquet if the name ends in .parquet; "-" is standard output. Nothing appears until
        all rows are done.
    keep : str, int or list of them, default=()
        Columns to copy to the output, such as an id: names, or indexes from 0.
    proba : bool, default=False
        Whether to add a column `probability_CLASS` for each class.
    interval : float, default=None
        A coverage, such as 0.9, which adds the columns `low` and `high` of `predict_interval`.
    progress : bool, default=True
        Whether to show a spinner, on a terminal.
    **reading
        The keywords of `read_table` that say how the file is written, such as `sep`.

    Returns
    -------
    list of str
        Notes on the file: how it was read, levels that the model never saw, and any drift.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> model = tree.fit(table.X, table.y)
    >>> notes = ft.predict_file(model, "examples/penguins.csv", "out.csv", keep="island")
    >>> from pathlib import Path
    >>> Path("out.csv").read_text().splitlines()[:2]
    ['island,predicted', 'Torgersen,Adelie']
    """
    if not isinstance(model, Model):
        raise TypeError(f"predict_file takes a fitted fasttree model, not {type(model).__name__}")
    if not all(isinstance(each, str | os.PathLike) for each in (path, output)):
        raise TypeError("predict_file takes two paths; for a table in memory, use model.predict")
    check_reading("predict_file", reading)
    model._check_fitted()
    if proba and model.task != "classification":
        raise ValueError(
            f"{option('proba', True)} needs a classifier, but this model predicts numbers"
        )
    if interval is not None:
        if not isinstance(model, QuantileRegressor):
            raise ValueError(f"{argument('interval')} needs a regression tree or forest")
        model.calibration_for(interval_levels(interval, argument("interval")))
    path, output, notes = os.fspath(path), os.fspath(output), list[str]()
    check_outputs([output], path)
    names = probability_names(model.classes_) if proba else ()
    sample = RowSample(model, model._used_columns())
    # The spinner ends before anything reaches standard output.
    with (
        write_table(output) as append,
        spinner("Predicting", progress),
        closing(read_batches(path, model, notes, keep=keep, **reading)) as batches,
    ):
        for batch in batches:
            sample.add(batch.X, batch.unseen)
            for columns in _answers(model, batch, names, interval):
                append(columns)
    return notes + drift_notes(sample)


def probability_names(classes: Any) -> tuple[str, ...]:
    return tuple(f"probability_{label}" for label in classes)


def _answers(
    model: Any, batch: RowBatch, names: tuple[str, ...], coverage: float | None
) -> Iterator[dict[Any, Any]]:
    """The output's columns, a bounded number of rows at a time. `names` are the probabilities'."""
    if clash := batch.kept.keys() & {"predicted", *names, *(_ENDS if coverage else ())}:
        raise ValueError(f"{option('keep', min(clash))}: the output has a column of that name")
    n_classes = len(getattr(model, "classes_", ()))
    is_wide = names or len(model.trees_) > 1  # a forest adds up probabilities even for a label
    step = min(_OUTPUT_CELLS // (1 + n_classes * bool(is_wide)), _TREE_WALKS // len(model.trees_))
    for start in range(0, batch.X.n_rows, step or 1):
        part = batch.take(slice(start, start + (step or 1)))
        columns: dict[Any, Any] = part.kept | {"predicted": model.predict(part.X)}
        if coverage:
            columns |= zip(_ENDS, model.predict_interval(part.X, coverage).T, strict=True)
        yield columns | {names: model.predict_proba(part.X)} if names else columns
