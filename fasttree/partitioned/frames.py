"""Dask DataFrames: into a `PartitionedTable`, and through a fitted model."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.data.features import conform, is_auto, to_features
from fasttree.partitioned.loading import Layout, load
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks, current_client
from fasttree.tree.limits import MAX_LEVELS

_VECTORS = ("y", "sample_weight", "groups")


def is_partitioned(X: Any) -> bool:
    """Whether `X` is a Dask DataFrame, or a table that was opened from partitions."""
    return isinstance(X, PartitionedTable) or _is_dask(X, "DataFrame")


def _is_dask(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.dataframe"), kind, ()))


def open_table(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    categorical_features: Any = "auto",
    like: Any = None,
) -> tuple[PartitionedTable, Any, Any, Any]:
    """Reads `X` on the workers, and fetches those of the other arguments that are Dask's.

    With `like`, a fitted model, `X` is read in that model's columns.
    """
    vectors = dict(zip(_VECTORS, (y, sample_weight, groups), strict=True))
    wanted = None if is_auto(categorical_features) else list(categorical_features)
    if isinstance(X, PartitionedTable):
        if like is None and wanted != X.categorical_features:
            raise ValueError(
                "on a partitioned table, all trees must have the same categorical_features"
            )
        table = X
    else:
        client = current_client()
        if not len(X.columns):
            raise ValueError("X has no columns")
        _features(_missing_row(X), wanted, like)  # a wrong name is refused before any reading
        # What is divided like X is read with it, so that the rows match even after a shuffle.
        beside = {
            name: vector
            for name, vector in vectors.items()
            if _is_dask(vector, "Series") and vector.npartitions == X.npartitions
        }
        columns = like and like.columns_
        layout = Layout(len(columns or X.columns), X.npartitions)
        reading = _Reading(layout, wanted, like)
        parts = X.map_partitions(
            reading, *beside.values(), meta=(None, object), enforce_metadata=False
        )
        store, fetched = load(Tasks(client), client.compute(parts.to_delayed()), layout, columns)
        table = PartitionedTable(store, wanted)
        for position, name in enumerate(beside):
            pieces, share_index = zip(*(own[position] for own in fetched), strict=True)
            vectors[name] = join_series(pieces)
            if not all(share_index):
                warnings.warn(
                    f"X and {name} have different indexes. Rows are matched by position, not by "
                    "index, so take both from one DataFrame unless their order is the same.",
                    stacklevel=2,
                )
    y, sample_weight, groups = (
        vector.compute() if hasattr(vector, "__dask_graph__") else vector
        for vector in vectors.values()
    )
    return table, y, sample_weight, groups


class _Reading:
    """Reads one partition. It is an object, so that Dask does not look into the model."""

    def __init__(self, layout: Layout, categorical_features: Any, like: Any) -> None:
        self.layout, self.categorical_features, self.like = layout, categorical_features, like

    def __call__(self, frame: Any, *vectors: Any) -> list[Any]:
        features = _features(frame, self.categorical_features, self.like) if len(frame) else None
        own = [(compact_series(vector), vector.index.equals(frame.index)) for vector in vectors]
        return self.layout.take_apart(features, own)


def _features(frame: Any, categorical_features: Any, like: Any) -> Any:
    if like is None:
        return to_features(frame, categorical_features, MAX_LEVELS)
    return conform(frame, like.columns_, hasattr(like, "feature_names_in_"), type(like).__name__)


def compact_series(values: Any) -> Any:
    """Without its index, and with codes for text and for a few whole numbers."""
    import pandas as pd

    series = pd.Series(values).reset_index(drop=True)
    is_few = series.dtype == np.int64 and len(series) and series.max() - series.min() < 20
    return series.astype("category") if is_few or series.dtype.kind == "O" else series.copy()


def join_series(parts: Sequence[Any]) -> Any:
    """The parts end to end, as codes if each of them has codes."""
    import pandas as pd

    parts = [part for part in parts if len(part)] or parts[:1]
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat([_decoded(part) for part in parts], ignore_index=True)
    levels = pd.concat([part.cat.categories.to_series() for part in parts]).unique()
    if levels.dtype == np.int64 and len(levels) > 20:  # codes would make them classes
        return pd.concat([_decoded(part) for part in parts], ignore_index=True)
    return pd.concat([part.cat.set_categories(levels) for part in parts], ignore_index=True)


def _decoded(series: Any) -> Any:
    import pandas as pd

    return pd.Series(np.asarray(series), name=series.name) if hasattr(series, "cat") else series


def map_rows(model: Any, method: str, X: Any) -> Any:
    """A fitted model's `method` on each partition: lazy for a Dask DataFrame, else an array."""
    call = _Prediction(model, method)
    if isinstance(X, PartitionedTable):
        return X.map(call.on_rows)
    return X.map_partitions(call, meta=call(_missing_row(X)).iloc[:0], enforce_metadata=False)


def _missing_row(X: Any) -> Any:
    """It has the columns of `X`, and suits any kind that they may turn out to be."""
    return X._meta.iloc[:0].reindex([0])


class _Prediction:
    def __init__(self, model: Any, method: str) -> None:
        self.model, self.method = model, method

    def on_rows(self, X: Any) -> Any:
        return getattr(self.model, self.method)(X)

    def __call__(self, frame: Any) -> Any:
        import pandas as pd

        values = self.on_rows(frame if len(frame) else frame.reindex([0]))[: len(frame)]
        if values.ndim == 2:
            return pd.DataFrame(values, frame.index, self.model.classes_)
        name = self.model.target_name_ if self.method == "predict" else None
        return pd.Series(values, frame.index, name=name)
