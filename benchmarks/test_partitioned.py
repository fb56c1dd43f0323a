"""Trees over partitions, on two worker processes. `-k fifty` needs FASTTREE_FIFTY_MILLION=1."""

import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from benchmarks.parts import FEATURES, parts_of
from benchmarks.tables import REGRESSION_SETS, SIX_SETS

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

ROW = "partitions, depth 10"
SPLITS = ("feature", "threshold", "missing_go_to_left", "n_node_samples")
LIMIT = 3e9
DEPTH_10 = ["--max-depth", "10", "--jobs", "2"]


class Ran(NamedTuple):
    seconds: float
    peak: int
    driver_peak: int
    n_processes: int

    def __str__(self):
        return (
            f"{self.seconds:.1f} s, {self.peak / 1e9:.2f} GB (driver {self.driver_peak / 1e9:.2f})"
        )


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def folder(quick):
    return parts_of(200_000 if quick else 5_000_000)


def fit(frame, target="y"):
    return ft.DecisionTreeClassifier(max_depth=10, n_jobs=2).fit(frame[FEATURES], frame[target])


def assert_same_splits(ours, expected):
    for name in SPLITS:
        np.testing.assert_array_equal(getattr(ours.tree_, name), getattr(expected.tree_, name))


def run_command(*arguments, **keywords):
    """Its seconds, the peak memory of all its processes together and of the driver, and how many
    processes there were.
    """
    command = [sys.executable, "-m", "fasttree", *arguments, "--memory-limit", f"{LIMIT:.0f}"]
    start, peak, own, seen = time.perf_counter(), 0, 0, set()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, **keywords)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            sizes = [each.memory_info().rss for each in family]
            peak, own = max(peak, sum(sizes)), max(own, sizes[0])
            seen.update(each.pid for each in family)
        except psutil.Error:
            continue
        time.sleep(0.1)
    assert process.returncode == 0
    return Ran(time.perf_counter() - start, peak, own, len(seen))


def run_fit(folder, model, target="y", **keywords):
    other = {"y": "noise", "noise": "y"}[target]
    flags = ["--target", target, "--drop", other, *DEPTH_10, "--prune", "none"]
    return run_command("fit", folder, "-o", model, *flags, **keywords)


def test_against_memory(client, folder, race):
    """Both read the Parquet parts. The cluster is running already."""
    race(
        ROW,
        "5 million rows",
        lambda: fit(dd.read_parquet(folder)),
        lambda: fit(pd.read_parquet(folder, columns=[*FEATURES, "y"])),
        peer_name="pandas and fasttree in memory",
        target="at least 0.33",
    )


@pytest.fixture
def spark(monkeypatch):
    """A running session on two threads."""
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.driver.memory": "8g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        yield session


def fit_spark(spark, folder, kind, **settings):
    """Its trees have 32 approximate bins, its default."""
    from pyspark.ml import classification
    from pyspark.ml.feature import VectorAssembler

    rows = spark.read.parquet(str(folder))
    vectors = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows)
    model = getattr(classification, kind)(labelCol="y", maxDepth=10, impurity="entropy", **settings)
    model.fit(vectors)


def test_against_spark(client, spark, folder, race):
    race(
        f"{ROW}, against Spark",
        "a tree, 5 million rows",
        lambda: fit(dd.read_parquet(folder)),
        lambda: fit_spark(spark, folder, "DecisionTreeClassifier"),
        peer_name="Spark MLlib",
        target="at least 4",
    )


def test_forest_against_spark(client, spark, folder, race):
    """Both draw bootstrap samples, and at each node the square root of the columns."""
    forests = []

    def fit_forest(frame):
        forest = ft.RandomForestClassifier(20, max_depth=10, n_jobs=2)
        forests.append(forest.fit(frame[FEATURES], frame["y"]))

    race(
        f"{ROW}, against Spark",
        "20 trees, 5 million rows",
        lambda: fit_forest(dd.read_parquet(folder)),
        lambda: fit_spark(spark, folder, "RandomForestClassifier", numTrees=20),
        peer_name="Spark MLlib",
        target="at least 5",
    )
    fit_forest(pd.read_parquet(folder))
    for pair in zip(forests[0], forests[-1], strict=True):
        assert_same_splits(*pair)


def test_noise(client, folder, race):
    """Pure noise leaves every bin of every column in doubt."""
    race(
        f"{ROW}, labels of noise",
        "5 million rows",
        lambda: fit(dd.read_parquet(folder), "noise"),
        lambda: fit(dd.read_parquet(folder)),
        peer_name="real labels",
        target="at least 0.25",
    )


@pytest.mark.parametrize("target", ["y", "noise"])
def test_bytes_sent(client, folder, target, figure):
    """All that crosses the loopback interface, so the machine must be otherwise quiet."""

    def sent():
        interfaces = psutil.net_io_counters(pernic=True)
        return sum(each.bytes_sent for name, each in interfaces.items() if name.startswith("lo"))

    def among_workers():
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        return sum(each["total"] for log in logs.values() for each in log)

    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    before, start = sent(), time.perf_counter()
    ours = fit(dd.read_parquet(folder), target)
    seconds, total, moved = time.perf_counter() - start, sent() - before, among_workers()
    text = f"{total / 1e6:,.0f} MB, of which {moved / 1e6:,.0f} MB among workers; {seconds:.1f} s"
    figure("partitions, bytes sent", "noise labels" if target == "noise" else "labels", text)
    assert_same_splits(ours, fit(pd.read_parquet(folder), target))


@pytest.mark.parametrize("name", SIX_SETS + REGRESSION_SETS)
def test_large_sets_give_the_same_tree(client, name, table):
    X, y = pd.DataFrame(table[0]), pd.Series(table[1])
    kind = ft.DecisionTreeClassifier if name in SIX_SETS else ft.DecisionTreeRegressor
    with dask.config.set({"fasttree.gather-rows": len(X) // 16}):
        ours = kind().fit(dd.from_pandas(X, npartitions=5), dd.from_pandas(y, npartitions=5))
    assert_same_splits(ours, kind().fit(X, y))


def test_command_against_the_release(folder, tmp_path, release, times):
    """From the start of the process to its end, the cluster's included; the mean of three turns."""
    model = tmp_path / "model.json"
    turns = [[run_fit(folder, model, cwd=at).seconds for at in (None, release)] for _ in range(3)]
    ours, theirs = np.mean(turns, axis=0)
    row = "fit --memory-limit 3GB"
    times(row, "5 million rows", ours, theirs, peer_name="the release", target="at least 1")


@pytest.mark.skipif("FASTTREE_FIFTY_MILLION" not in os.environ, reason="it writes 6 GB of Parquet")
@pytest.mark.parametrize("name", ["fit", "score", "evaluate"])
def test_fifty_million_rows(quick, folder, tmp_path, figure, name):
    model = tmp_path / "model.json"
    commands = {
        "fit": lambda rows: run_fit(rows, model),
        "score": lambda rows: run_command("score", model, rows, "--jobs", "2"),
        "evaluate": lambda rows: run_command("evaluate", rows, "--drop", "noise", *DEPTH_10),
    }
    run_fit(folder, model)
    small, large = map(commands[name], [folder, parts_of(2_000_000 if quick else 50_000_000)])
    row, ratio = f"{name} --memory-limit 3GB", large.seconds / small.seconds
    figure(row, "5 million rows", str(small))
    figure(row, "50 million", f"{large}; {ratio:.1f} times as long")
    assert large.n_processes == small.n_processes, "a worker was killed and replaced"
    assert large.peak <= LIMIT
