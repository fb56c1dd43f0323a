"""One small cluster of worker processes on loopback, for all tests of this folder."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from fasttree.partitioned import open_table

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="package")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs="CRITICAL",
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    """The thresholds are low, so that small tables go through every kind of round."""
    low = patch.multiple("fasttree.partitioned.settings", FETCH_ROWS=150, MAX_BINS=8)
    with distributed.Client(cluster) as client, dask.config.set({"fasttree.gather-rows": 320}), low:
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture
def large():
    """A small table's target stays on the workers, as a large one's does."""
    with (
        patch.multiple("fasttree.partitioned.settings", DRIVER_ROWS=20, BUCKET_ROWS=300),
        patch("fasttree.harness.statistics.tested_rows._MAX_RESCORED_ROWS", 0),
    ):
        yield


def opened(X, y):
    table, vectors = open_table(X, {"y": y})
    return table, vectors["y"]


def make_frame(n_rows=600, seed=0):
    """Every kind of column, with missing values. Sorted by `town`, so partitions differ in it."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "rooms": rng.integers(0, 6, n_rows),
            "town": np.sort((rng.random(n_rows) ** 3 * 30).astype(int)),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )
    effect = np.sin(frame["town"]) + frame["size"].fillna(1) + frame["rooms"] / 3
    frame["town"] = ("town " + frame["town"].astype(str)).mask(rng.random(n_rows) < 0.05)
    frame["weight"] = rng.integers(0, 4, n_rows) / 2
    frame["price"] = effect + rng.normal(size=n_rows) / 2
    frame["band"] = np.array(["low", "mid", "high"])[np.digitize(frame["price"], [0.7, 1.7])]
    return frame


FEATURES = ["size", "rooms", "town", "sold"]


def partitioned(frame, cuts):
    """A Dask DataFrame whose partitions end at these rows; equal cuts make an empty one."""
    ends = [0, *cuts, len(frame)]
    parts = [frame.iloc[start:stop] for start, stop in pairwise(ends)]
    return dd.from_map(pd.DataFrame.copy, parts, meta=frame.iloc[:0])


@pytest.fixture
def frame():
    return make_frame()


@pytest.fixture
def table(frame):
    return partitioned(frame, [200, 200])
