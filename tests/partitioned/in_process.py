"""Partitions without a cluster, which is too slow for tests of many cases."""

from functools import reduce

import numpy as np
import pytest

from fasttree.partitioned.loading import Part, load
from fasttree.partitioned.table import PartitionedTable


class TasksInProcess:
    """Runs each task at once, and lets a result stand for its future."""

    n_threads = 2

    def submit(self, function, calls, partitions=None, homes=()):
        return [function(*arguments) for arguments in calls]

    each = submit

    def divide(self, wholes, n_items):
        return wholes

    def total(self, function, calls, add):
        return reduce(add, self.submit(function, calls))

    def share(self, value):
        return value

    def fetch(self, futures):
        return list(futures)

    wait = fetch

    def completed(self, futures):
        return enumerate(futures)

    def thread_memory(self):
        return [4e9]

    def even_homes(self, sizes):
        return self.homes()

    def homes(self):
        return [index % 2 for index in range(len(self.anchors))]


def opened(features, cuts, tasks=None, **series):
    """The table in partitions that end at these rows, and then each series that goes with it."""
    tasks, parts = tasks or TasksInProcess(), np.split(np.arange(len(features)), cuts)
    calls = [
        (features.take(rows), {name: each[rows] for name, each in series.items()}, len(parts), None)
        for rows in parts
    ]
    loaded = load(tasks, tasks.submit(Part.of, calls), features.columns)
    return PartitionedTable(loaded.store), *map(loaded.series, series)


def assert_close(ours, expected, path="result"):
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys(), path
        for key in (key for key in expected if "seconds" not in str(key)):
            assert_close(ours[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list | tuple):
        assert len(ours) == len(expected), path
        for index, pair in enumerate(zip(ours, expected, strict=True)):
            assert_close(*pair, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert ours == pytest.approx(expected, rel=1e-7, abs=1e-10, nan_ok=True), path
    else:
        assert ours == expected, path
