"""`drift`: has a new table moved away from the one that a model was trained on?"""

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from fasttree.io import read_batches
from fasttree.io.like import schema_of
from fasttree.models.base import Model
from fasttree.models.drift import Drift, RowSample, drift_of
from fasttree.workflow.files import check_reading


def drift(model: Model, X: Any, **reading: Any) -> Drift:
    """Compare each column of a new table with the model's profile of it. No labels are needed.

    A column has moved if the share of its rows that are missing, have some level, or lie beyond
    some quantile of training has changed both by more than chance and by enough to matter: from
    50% to 60%, say, or from 0 to 1%. Rows count alike, whatever their weights were.

    Parameters
    ----------
    model : estimator
        A fitted fasttree tree or forest.
    X : table, str or path-like
        The new rows, as for `predict`; or a source, as for `read_table`, of any size.
    **reading
        For a source, the keywords of `read_table` that say how it is written, such as `sep`.

    Returns
    -------
    Drift
        Its `drifted` names the columns that have moved, worst first. Print it to see how.

    Raises
    ------
    ValueError
        If the model has no profile, since an earlier release saved it.

    Examples
    --------
    >>> import fasttree as ft
    >>> ages = list(range(20, 70))
    >>> model = ft.DecisionTreeRegressor().fit({"age": ages}, ages)
    >>> ft.drift(model, {"age": [12 * age for age in ages]}).drifted
    ['age']
    """
    if not isinstance(model, Model) or model.kind == "zero_rule":
        raise TypeError(f"drift takes a fitted fasttree tree or forest, not {type(model).__name__}")
    model._check_fitted()
    if model._profile is None:
        raise ValueError(
            "this model has no profile of its training columns, which drift needs: an earlier "
            "release saved it, or it is one tree of a forest; fit it again"
        )
    sample, notes = RowSample(model, range(len(model.columns_))), list[str]()
    if isinstance(X, str | os.PathLike):
        check_reading("drift", reading)
        # An empty or recoded column is what we look for, so it must not stop the reading.
        schema, reading = replace(schema_of(model), used=None), reading | {"force": True}
        with closing(read_batches(X, schema, notes, **reading)) as batches:
            for batch in batches:
                sample.add(batch.X, batch.unseen)
    elif reading:
        raise TypeError(f"{min(reading)}= says how to read a file, but X is a table already")
    else:
        sample.add_table(X)
    return replace(drift_of(sample), notes=tuple(notes))
