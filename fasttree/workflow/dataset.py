"""A file's table with the columns that weight, group or order its rows, and the work on it."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from fasttree._progress import spinner
from fasttree._wording import option
from fasttree.harness import Comparison, Evaluation, compare, fit_all_rows, score
from fasttree.io import Table, is_address, is_database, label_of, plan_table, read_table
from fasttree.models import save_model
from fasttree.models.base import Model
from fasttree.partitioned.room import check_rows
from fasttree.workflow.memory import check_fits

# These choose columns to learn from. For a test table, the training table has chosen them already.
_TRAINING_ONLY = ("drop", "keep", "categorical", "ordered", "task")


class Dataset:
    """Reads `path` with `reading`, the keywords of `read_table`.

    `weight`, `group` and `time` name columns that are no features. With `is_partitioned`, the
    workers of the current Dask client read the rows and hold them. The methods take the other
    keywords of the harness's functions.
    """

    def __init__(
        self,
        path: str,
        *,
        weight: str | None = None,
        group: str | None = None,
        time: str | None = None,
        is_partitioned: bool = False,
        **reading: Any,
    ) -> None:
        self.is_partitioned, start = is_partitioned, perf_counter()
        name = os.path.basename(os.path.normpath(label_of(path)))  # an address is never kept
        self.title = f"{reading['table']} in {name}" if reading.get("table") else name
        self._read_with = reading | {"weight": weight, "group": group}
        set_aside = [name for name in (weight, group, time) if name is not None]
        with spinner("Reading"):
            read = _read_partitions if is_partitioned else _read_into_memory
            table = read(path, set_aside=set_aside, **reading)
        # Partitions keep their order; the splits follow the times anyway.
        self.table = table if time is None or is_partitioned else table.ordered_by(time)
        self.read_at = perf_counter()
        self.reading_seconds = self.read_at - start
        columns: dict[Any, Any] = self.table.set_aside
        self.weights, self.groups, self.times = map(columns.get, (weight, group, time))
        if self.weights is not None and self.weights.dtype.kind not in "biuf":
            raise ValueError(
                f"{option('weight')} needs a column of numbers, and {weight!r} is not one"
            )

    @classmethod
    def for_model(cls, path: str, model: Model, **keywords: Any) -> "Dataset":
        """A table to score, with the columns and the target that `model` was fitted on."""
        keywords.setdefault("target", model.target_name_)
        return cls(path, like=model, **keywords)

    def read_test(
        self,
        path: str,
        extra: Sequence[str] = (),
        table: str | None = None,
        query: str | None = None,
    ) -> "Dataset":
        """A test table for the models of this one, read in the same way and the same columns.

        A database is read with this one's `table` or `query`, unless it is given its own.
        """
        keywords = {k: v for k, v in self._read_with.items() if k not in _TRAINING_ONLY}
        if table is not None or query is not None or not is_database(path):
            keywords |= {"table": table, "query": query}
        keywords |= {"like": self.table, "target": self.table.target_name, "extra": extra}
        try:
            return Dataset(path, is_partitioned=self.is_partitioned, **keywords)
        except ValueError as error:
            # The reader knows only the names of DATA's own settings.
            cause = str(error)
            for name in "table", "query":
                cause = cause.replace(option(name), option(name, flag=f"test-{name}"))
            raise ValueError(
                f"{option('test', None if is_address(path) else path)}: {cause}"
            ) from error

    def check_rows_fit(self, purpose: str) -> None:
        """Refuses, before any work, what needs all rows where the driver has no room for them."""
        if self.is_partitioned:
            check_rows(len(self.table.y), purpose)

    @property
    def rows(self) -> dict[str, Any]:
        """As the harness's functions take them, in the order of `test`."""
        X, y = self.table.X, self.table.y
        return {"X": X, "y": y, "sample_weight": self.weights, "groups": self.groups}

    def compare(
        self, algorithms: Mapping[str, Any], test: "Dataset | None" = None, **keywords: Any
    ) -> Comparison:
        keywords |= {"test": test and tuple(test.rows.values()), "task": self.table.task}
        comparison = compare(algorithms, **self.rows, times=self.times, **keywords)
        for model in (each.model for each in comparison.values()):
            if isinstance(model, Model):
                model.target_name_ = self.table.target_name  # `y` is an array, which has no name
        return comparison

    def fit(self, model: Model, **keywords: Any) -> Any:
        """A copy of the model, fitted on all rows and tuned as it is inside a split."""
        with spinner(f"Growing a {model.kind} on all rows", not self.is_partitioned) as show:
            keywords["progress"] = lambda n, total: show(f"Grown {n:,} of {total:,} trees")
            fitted = fit_all_rows(model, **self.rows, times=self.times, **keywords)
        fitted.target_name_ = self.table.target_name
        return fitted

    def fit_and_save(
        self, model: Model, path: str, subtree: int | None = None, **keywords: Any
    ) -> Any:
        fitted = self.fit(model, **keywords)
        fitted = fitted.subtree(subtree) if subtree else fitted
        if keywords.get("metrics") and getattr(fitted, "prune", None) == "auto":
            fitted.prune_metric = keywords["metrics"][0]  # so that a refit in Python tunes alike
        with spinner("Saving"):
            save_model(fitted, path)
        return fitted

    def score(self, model: Model, **keywords: Any) -> Evaluation:
        with spinner("Scoring", not self.is_partitioned):
            return score(model, **self.rows, **keywords)


def _read_into_memory(path: str, **reading: Any) -> Table:
    check_fits(path)
    table = read_table(path, **reading)
    table.check_labelled()
    return table


def _read_partitions(path: str, **reading: Any) -> Table:
    from fasttree.partitioned.files import read_partitioned

    # The workers may run in another folder.
    path = path if is_address(path) else os.path.abspath(path)
    table: Any = read_partitioned(plan_table(path, **reading))
    table.X.progress = partial(spinner, "Growing")
    return table
