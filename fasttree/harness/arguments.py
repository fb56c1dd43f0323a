"""The arguments that `evaluate`, `compare`, `score`, `score_all` and `fit_all_rows` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import zip_longest
from numbers import Integral
from typing import Any, Self

import numpy as np

from fasttree._wording import argument
from fasttree.harness.backends import InMemory, InPartitions
from fasttree.harness.resampling.methods import TimeSplit
from fasttree.harness.resampling.planning import TEN_FOLDS
from fasttree.harness.tables import count_rows, has_nan, take_columns
from fasttree.models.calibration import interval_levels
from fasttree.models.input_warnings import check_index_order
from fasttree.models.subtrees import check_size
from fasttree.partitioned import check_supported, is_partitioned, open_table
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.features import Features, conform

_TEST = ("X", "y", "sample_weight", "groups")


@dataclass(frozen=True, eq=False)
class Arguments:
    """Each function spells out those that it takes, for editors. `evaluate` says what they mean."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    times: Any = None
    resampling: Any = TEN_FOLDS
    test: tuple[Any, ...] | None = None
    independent: bool = False
    task: str | None = None
    metrics: Any = None
    positive: Any = None
    costs: Any = None
    importance: bool = False
    probabilities: bool | None = None
    interval: float | None = None
    subtree: int | None = None
    refit: bool = False
    n_jobs: int | None = None
    progress: bool | None = None
    backend: InMemory | InPartitions = field(default_factory=InMemory)  # `opened` settles it
    has_test_gaps: bool = False  # whether numbers are missing in the test table

    def __post_init__(self) -> None:
        for name in "independent", "importance":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} is True or False, not {value!r:.40}")
        if self.interval is not None:
            interval_levels(self.interval, argument("interval"))
        if self.subtree is not None:
            check_size(self.subtree, argument("subtree"))
        if (n_jobs := self.n_jobs) is not None and not (isinstance(n_jobs, Integral) and n_jobs):
            raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")

    @classmethod
    def among(cls, names: Mapping[str, Any]) -> Self:
        """`names` are a function's `locals()`."""
        return cls(**{each.name: names[each.name] for each in fields(cls) if each.name in names})

    def opened(self, algorithms: Mapping[str, Any], **reading: Any) -> Self:
        """With checked rows. A Dask table is read on its workers, by `open_table(**reading)`."""
        X, y, weights, groups = self.X, self.y, self.sample_weight, self.groups
        check_index_order(X=X, y=y, sample_weight=weights, groups=groups, times=self.times)
        if not is_partitioned(X):
            count_rows(X, y)
            return replace(self, backend=InMemory())
        for name, algorithm in algorithms.items():
            check_supported(algorithm, name, is_fitted="like" in reading)
        vectors = {"y": y, "sample_weight": weights, "groups": groups, "times": self.times}
        X, rows = open_table(X, vectors, **reading)
        count_rows(X, rows["y"])
        # The table shows its own progress, by the depth reached.
        return replace(self, X=X, **rows, backend=InPartitions(), progress=False)

    def with_test_table(self, features: TypedColumns | None) -> tuple[Self, Self]:
        """The arguments for the training table and for `test`, whose columns line up.

        `features` is `X` as typed columns, or None if it is no table.
        """
        if not isinstance(self.test, tuple | list) or not 2 <= len(self.test) <= len(_TEST):
            raise TypeError("test is (X, y), which sample_weight and then groups may follow")
        if self.resampling is not TEN_FOLDS and not isinstance(self.resampling, TimeSplit):
            raise ValueError("test and resampling exclude each other: a test table is not split")
        X, X_test, has_gaps = self.X, self.test[0], False
        if isinstance(features, Features) and not is_partitioned(X_test):
            with blaming_test_table():
                count_rows(X_test, self.test[1])
                check_index_order(X_test=X_test, y_test=self.test[1])
                typed = conform(X_test, features.columns, features.named, "each algorithm")
            has_gaps = has_nan(typed)
            if isinstance(X, Features) or type(X) is not type(X_test):
                X, X_test = features, typed  # or an algorithm would get two kinds of table
            else:
                X_test = take_columns(X_test, like=X)
        rows = dict(zip_longest(_TEST, [X_test, *self.test[1:]]))
        return replace(self, X=X, has_test_gaps=has_gaps), replace(self, **rows, times=None)


@contextmanager
def blaming_test_table() -> Iterator[None]:
    """Otherwise a message about `X` or `y` would seem to be about the training table."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{argument('test')}: {error}") from error
