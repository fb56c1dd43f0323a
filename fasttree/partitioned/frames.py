"""Dask DataFrames: into a `PartitionedTable`, and through a fitted model."""

import copy
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from fasttree._arrays import in_memory, is_on_workers
from fasttree.partitioned.loading import Part, load
from fasttree.partitioned.row_order import IndexDigest, check_order, is_read_beside
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks, current_client, settle_in_worker
from fasttree.schema.capacity import MAX_LEVELS
from fasttree.schema.containers import read_vector
from fasttree.schema.features import conform, is_auto, to_features
from fasttree.schema.target import Labels
from fasttree.schema.vectors import as_moments


def is_partitioned(X: Any) -> bool:
    """Whether `X` is a Dask DataFrame, or a table that was opened from partitions."""
    frame_type = getattr(sys.modules.get("dask.dataframe"), "DataFrame", ())
    return isinstance(X, (PartitionedTable, frame_type))


def open_table(
    X: Any, vectors: Mapping[str, Any], *, categorical_features: Any = "auto", like: Any = None
) -> tuple[PartitionedTable, dict[str, Any]]:
    """Reads `X` on the workers, with the `vectors` that go with it: y, the weights and the like.

    Those of a large table stay there, unless one is in memory already, or there are groups. With
    `like`, a fitted model, `X` is read in that model's columns.
    """
    wanted = None if is_auto(categorical_features) else list(categorical_features)
    if not isinstance(X, PartitionedTable):
        return _read(X, vectors, wanted, like)
    if like is None and wanted != X.categorical_features:
        raise ValueError(
            "on a partitioned table, all trees must have the same categorical_features"
        )
    opened = {name: _computed(vector) for name, vector in vectors.items()}
    arrays = {
        name: each.codes if isinstance(each, Labels) else each for name, each in opened.items()
    }
    if need := _need_of_driver(opened, [name for name in arrays if is_on_workers(arrays[name])]):
        return X, {name: in_memory(vector, need) for name, vector in opened.items()}
    return X, opened


def _need_of_driver(vectors: Mapping[str, Any], on_workers: list[str]) -> str:
    """Why the driver must hold them all; empty if it need not."""
    if vectors.get("groups") is not None:
        return "keeping groups whole"
    others = [name for name in vectors if vectors[name] is not None and name not in on_workers]
    return f"{others[0]}, which is not partitioned like X," if others else ""


def _read(
    X: Any, vectors: Mapping[str, Any], wanted: list[Any] | None, like: Any
) -> tuple[PartitionedTable, dict[str, Any]]:
    import dask

    client = current_client()
    if not len(X.columns):
        raise ValueError("X has no columns")
    _features(_missing_row(X._meta), wanted, like)  # a wrong name is refused before any reading
    beside = [name for name, vector in vectors.items() if is_read_beside(X, vector)]
    reading = _Reading(beside, X.npartitions, wanted, like)
    # Tuning joins the partitions of a narrow Parquet read, so that X and y no longer pair up.
    with dask.config.set({"optimization.tune.active": False}):
        parts = X.map_partitions(
            reading, *map(vectors.get, beside), meta=(None, object), enforce_metadata=False
        ).to_delayed()
    loaded = load(Tasks(client), client.compute(parts), like and like.columns_)
    of_X, *digests = map(IndexDigest.joined, zip(*loaded.told, strict=True))

    def opened(name: str) -> Any:
        digest: IndexDigest | None
        if name in beside:
            values = loaded.series(name, _need_of_driver(vectors, beside))
            digest = digests[beside.index(name)]
        else:
            values = _computed(vectors[name])
            digest = IndexDigest.of(values.index) if hasattr(values, "iloc") else None
        if values is not None:
            check_order(X, of_X, name, vectors[name], digest)
        return values

    return PartitionedTable(loaded.store, wanted), {name: opened(name) for name in vectors}


def _computed(vector: Any) -> Any:
    return vector.compute() if hasattr(vector, "__dask_graph__") else vector


class _Reading:
    """Reads one partition. It is an object, so that Dask does not look into the model."""

    def __init__(self, names: list[str], n_partitions: int, wanted: Any, like: Any) -> None:
        self.names, self.n_partitions, self.wanted, self.like = names, n_partitions, wanted, like

    def __call__(self, frame: Any, *vectors: Any) -> Part:
        settle_in_worker()
        features = _features(frame, self.wanted, self.like) if len(frame) else None
        digests = [IndexDigest.of(each.index) for each in (frame, *vectors)]
        beside = dict(zip(self.names, vectors, strict=True))
        if "times" in beside and (times := read_vector(beside["times"], "times")).kind == "date":
            beside["times"] = as_moments(times.cells)  # periods and objects would become codes
        return Part.of(features, beside, self.n_partitions, digests)


def _features(frame: Any, categorical_features: Any, like: Any) -> Any:
    if like is None:
        return to_features(frame, categorical_features, MAX_LEVELS)
    return conform(frame, like.columns_, hasattr(like, "feature_names_in_"), type(like).__name__)


def map_rows(model: Any, method: str, X: Any, levels: Any = None) -> Any:
    """A fitted model's `method` on each partition: lazy for a Dask DataFrame, else an array.

    The method also takes any `levels` of quantiles, which then name the columns.
    """
    if isinstance(X, PartitionedTable):
        return X.map(partial(_on_features, _Prediction(model, method, levels)), None)
    call = _Prediction(copy.deepcopy(model), method, levels)  # it may be fitted again meanwhile
    return X.map_partitions(call, meta=call(X._meta), enforce_metadata=False)


def _on_features(prediction: "_Prediction", table: Any, rows: None) -> Any:
    return prediction.on_rows(table.features)


def _missing_row(frame: Any) -> Any:
    """It has the columns of `frame`, and suits any kind that they may turn out to be."""
    return frame.iloc[:0].reset_index(drop=True).reindex([0])


class _Prediction:
    def __init__(self, model: Any, method: str, levels: Any) -> None:
        self.model, self.method, self.levels = model, method, levels

    def on_rows(self, X: Any) -> Any:
        return getattr(self.model, self.method)(X, *([] if self.levels is None else [self.levels]))

    def __call__(self, frame: Any) -> Any:
        import pandas as pd

        if not len(frame):  # one row's answer has the right types
            return self(_missing_row(frame)).iloc[:0].set_axis(frame.index)
        values = self.on_rows(frame)
        if values.ndim == 2:
            names = self.model.classes_ if self.levels is None else self.levels
            return pd.DataFrame(values, frame.index, names)
        name = self.model.target_name_ if self.method == "predict" else None
        series = pd.Series(values, frame.index, name=name)
        return series.convert_dtypes() if series.dtype == object else series  # Parquet needs a type
