"""A real Dask cluster of two worker processes, on loopback."""

import os
import time
from collections import Counter

import joblib
import numpy as np
import pytest

import fasttree as ft
from fasttree.workflow.clusters import cluster_at

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={
            "dashboard": False,
            "dashboard_address": "127.0.0.1:0",
            "allowed_failures": 1,
        },
        silence_logs="CRITICAL",
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


def results(run):
    return {name: (each.scores, each.predictions) for name, each in run.items()}


def test_scores_equal_the_local_ones_bit_for_bit(client, table):
    def run():
        algorithms = {
            "tree": ft.DecisionTreeRegressor(max_depth=3, prune="cv"),
            "first": lambda X_train, y_train, X_test, sample_weight: X_test[:, 0],
        }
        rows = np.arange(200)
        keywords = {"resampling": ft.KFold(4), "groups": rows // 3, "sample_weight": 1 + rows / 7}
        return results(ft.compare(algorithms, table[0], table[0].sum(axis=1), **keywords))

    expected = run()
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_equal(run(), expected)
    with cluster_at(client.scheduler.address, is_partitioned=False):
        np.testing.assert_equal(run(), expected)


def test_both_workers_work_and_the_data_reaches_each_once(client, table, tmp_path):
    def arrive(rows):
        with open(tmp_path / "arrivals", "a") as log:
            print(os.getpid(), file=log)
        return Tracked(rows)

    class Tracked(list):
        def __reduce__(self):
            return arrive, (list(self),)

    def where(X_train, y_train, X_test):
        (tmp_path / f"busy {os.getpid()}").touch()
        deadline = time.monotonic() + 30
        while len(list(tmp_path.glob("busy *"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)  # so that a worker that starts late still gets its share
        return np.full(len(X_test), os.getpid())

    X = Tracked(table[0].tolist())
    with joblib.parallel_config(backend="dask"):
        run = ft.compare({"a": where, "b": where}, X, table[0][:, 0], resampling=ft.KFold(20))
    workers = set(client.run(os.getpid).values())
    assert {*run["a"].predictions["predicted"], *run["b"].predictions["predicted"]} == workers
    arrivals = Counter(map(int, (tmp_path / "arrivals").read_text().split()))
    assert [arrivals[worker] for worker in workers] == [1, 1]


def test_an_exception_names_the_algorithm_and_the_split(client, table):
    message = r"bad failed on split \d+ of 10: KeyError"
    with joblib.parallel_config(backend="dask"), pytest.raises(ft.AlgorithmError, match=message):
        ft.compare({"bad": lambda *_: {}["key"]}, *table)


def test_a_failed_run_leaves_no_task_and_announces_no_cancelling(cluster, client, table):
    with joblib.parallel_config(backend="dask"), pytest.raises(ft.AlgorithmError) as held:
        ft.compare({"bad": lambda *_: {}["key"]}, *table, resampling=ft.KFold(50))
    deadline = time.monotonic() + 30
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.01)
    assert held.tb  # it keeps the futures alive, so that only releasing them can free the tasks
    assert not cluster.scheduler.tasks
    assert "cancel" not in [event["action"] for _, event in client.get_events(client.id)]


def test_a_worker_that_stops_midway_changes_nothing(client, table, tmp_path):
    home, tree = os.getpid(), ft.DecisionTreeClassifier(max_depth=3)

    def mortal(X_train, y_train, X_test):
        if os.getpid() != home and table[0][0, 0] in X_test:
            try:
                (tmp_path / "stopped").touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return tree.fit(X_train, y_train).predict(X_test)

    algorithms = {"tree": tree, "mortal": mortal}
    with joblib.parallel_config(backend="dask"):
        survived = ft.compare(algorithms, *table)
    assert (tmp_path / "stopped").exists()
    np.testing.assert_equal(results(survived), results(ft.compare(algorithms, *table)))


def test_an_algorithm_that_ends_every_worker_is_named(client, table):
    home = os.getpid()

    def fatal(X_train, y_train, X_test):
        assert os.getpid() != home
        os._exit(1)

    message = "fatal failed on split 1 of 1: it ended every worker"
    with joblib.parallel_config(backend="dask"), pytest.raises(ft.AlgorithmError, match=message):
        ft.evaluate(fatal, *table, resampling=ft.HoldOut())


def test_a_module_that_the_workers_lack_is_named(client, table, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def guess(X, y, X_test):\n    return y[:20]\n")
    monkeypatch.syspath_prepend(tmp_path)
    from only_here import guess

    message = r"^the cluster's workers cannot load .*No module named 'only_here'"
    with joblib.parallel_config(backend="dask"), pytest.raises(ft.AlgorithmError, match=message):
        ft.evaluate(guess, *table)
