"""Trees over partitions, on two worker processes. `-k fifty` needs FASTTREE_FIFTY_MILLION=1."""

import os
import shutil
import subprocess
import sys
import time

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


def run_command(folder, model, limit="3GB"):
    """Its seconds, the peak memory of all its processes together, and how many there were."""
    command = [sys.executable, "-m", "fasttree", "fit", folder, "-o", model, "--drop", "noise"]
    flags = ["--max-depth", "10", "--prune", "none", "--jobs", "2", "--memory-limit", limit]
    start, peak, seen = time.perf_counter(), 0, set()
    process = psutil.Popen([*command, *flags], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            seen.update(each.pid for each in family)
        except psutil.Error:
            continue
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak, len(seen)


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


def test_against_spark(client, folder, race, monkeypatch):
    """Spark's tree has 32 approximate bins, its default. Its session is running already too."""
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.driver.memory": "8g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:

        def fit_spark():
            rows = spark.read.parquet(str(folder))
            vectors = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows)
            DecisionTreeClassifier(labelCol="y", maxDepth=10, impurity="entropy").fit(vectors)

        race(
            f"{ROW}, against Spark",
            "5 million rows",
            lambda: fit(dd.read_parquet(folder)),
            fit_spark,
            peer_name="Spark MLlib",
            target="at least 4",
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


def test_command(folder, tmp_path, figure):
    """From the start of the process to its end, the cluster's included."""
    seconds, peak, _ = run_command(folder, tmp_path / "model.json")
    figure("fit --memory-limit 3GB", "5 million rows", f"{seconds:.1f} s, {peak / 1e9:.2f} GB")


@pytest.mark.skipif("FASTTREE_FIFTY_MILLION" not in os.environ, reason="it writes 6 GB of Parquet")
def test_fifty_million_rows(quick, folder, tmp_path, figure):
    large = parts_of(2_000_000 if quick else 50_000_000)
    small_seconds, _, n_expected = run_command(folder, tmp_path / "small.json")
    seconds, peak, n_processes = run_command(large, tmp_path / "large.json")
    ratio = f"{seconds / small_seconds:.1f} times the {small_seconds:.1f} s of 5 million"
    figure("fit --memory-limit 3GB", "50 million", f"{seconds:.0f} s, {peak / 1e9:.2f} GB; {ratio}")
    assert n_processes == n_expected, "a worker was killed and replaced"
