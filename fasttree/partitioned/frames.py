"""Dask DataFrames: into a `PartitionedTable`, and through a fitted model."""

import copy
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.partitioned.loading import ColumnGrouping, load
from fasttree.partitioned.row_order import IndexDigest, check_order, is_read_beside
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks, current_client
from fasttree.schema.capacity import MAX_LEVELS
from fasttree.schema.features import conform, is_auto, to_features

_VECTORS = ("y", "sample_weight", "groups")


def is_partitioned(X: Any) -> bool:
    """Whether `X` is a Dask DataFrame, or a table that was opened from partitions."""
    frame_type = getattr(sys.modules.get("dask.dataframe"), "DataFrame", ())
    return isinstance(X, (PartitionedTable, frame_type))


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
    if not isinstance(X, PartitionedTable):
        return _read(X, vectors, wanted, like)
    if like is None and wanted != X.categorical_features:
        raise ValueError(
            "on a partitioned table, all trees must have the same categorical_features"
        )
    y, sample_weight, groups = map(_computed, vectors.values())
    return X, y, sample_weight, groups


def _read(
    X: Any, vectors: dict[str, Any], wanted: list[Any] | None, like: Any
) -> tuple[PartitionedTable, Any, Any, Any]:
    import dask

    client = current_client()
    if not len(X.columns):
        raise ValueError("X has no columns")
    _features(_missing_row(X._meta), wanted, like)  # a wrong name is refused before any reading
    beside = [name for name, vector in vectors.items() if is_read_beside(X, vector)]
    columns = like and like.columns_
    grouping = ColumnGrouping(len(columns or X.columns), X.npartitions)
    reading = _Reading(grouping, wanted, like)
    # Tuning joins the partitions of a narrow Parquet read, so that X and y no longer pair up.
    with dask.config.set({"optimization.tune.active": False}):
        parts = X.map_partitions(
            reading, *map(vectors.get, beside), meta=(None, object), enforce_metadata=False
        ).to_delayed()
    store, fetched = load(Tasks(client), client.compute(parts), grouping, columns)
    of_X = IndexDigest.joined([digest for digest, _ in fetched])

    def in_memory(name: str) -> Any:
        digest: IndexDigest | None
        if name in beside:
            pieces, digests = zip(*(own[beside.index(name)] for _, own in fetched), strict=True)
            values, digest = join_series(pieces), IndexDigest.joined(digests)
        else:
            values = _computed(vectors[name])
            digest = IndexDigest.of(values.index) if hasattr(values, "iloc") else None
        if values is not None:
            check_order(X, of_X, name, vectors[name], digest)
        return values

    y, sample_weight, groups = map(in_memory, vectors)
    return PartitionedTable(store, wanted), y, sample_weight, groups


def _computed(vector: Any) -> Any:
    return vector.compute() if hasattr(vector, "__dask_graph__") else vector


class _Reading:
    """Reads one partition. It is an object, so that Dask does not look into the model."""

    def __init__(self, grouping: ColumnGrouping, categorical_features: Any, like: Any) -> None:
        self.grouping, self.categorical_features, self.like = grouping, categorical_features, like

    def __call__(self, frame: Any, *vectors: Any) -> list[Any]:
        features = _features(frame, self.categorical_features, self.like) if len(frame) else None
        own = [(compact_series(vector), IndexDigest.of(vector.index)) for vector in vectors]
        return self.grouping.take_apart(features, (IndexDigest.of(frame.index), own))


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
    if isinstance(X, PartitionedTable):
        return X.map(_Prediction(model, method).on_rows)
    call = _Prediction(copy.deepcopy(model), method)  # it may be fitted again before this runs
    return X.map_partitions(call, meta=call(X._meta), enforce_metadata=False)


def _missing_row(frame: Any) -> Any:
    """It has the columns of `frame`, and suits any kind that they may turn out to be."""
    return frame.iloc[:0].reset_index(drop=True).reindex([0])


class _Prediction:
    def __init__(self, model: Any, method: str) -> None:
        self.model, self.method = model, method

    def on_rows(self, X: Any) -> Any:
        return getattr(self.model, self.method)(X)

    def __call__(self, frame: Any) -> Any:
        import pandas as pd

        if not len(frame):  # one row's answer has the right types
            return self(_missing_row(frame)).iloc[:0].set_axis(frame.index)
        values = self.on_rows(frame)
        if values.ndim == 2:
            return pd.DataFrame(values, frame.index, self.model.classes_)
        name = self.model.target_name_ if self.method == "predict" else None
        series = pd.Series(values, frame.index, name=name)
        return series.convert_dtypes() if series.dtype == object else series  # Parquet needs a type
