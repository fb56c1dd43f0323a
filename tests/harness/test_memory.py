"""One forest lives at a time, and one that cannot fit is refused with settings that do."""

import gc
import pickle
import re
import subprocess
import sys
import threading
import tracemalloc
import weakref

import joblib
import numpy as np
import pytest

import fasttree as ft
from fasttree.harness import backends, fit_all_rows, memory
from fasttree.models.forests import RandomForest
from fasttree.tree.tables import LocalTable

FREE = 20_000  # bytes: 1,000 nodes, where a tree of `table` has about 55
FOLDS = ft.KFold(3)


@pytest.fixture
def fits(monkeypatch):
    """For each fit of a forest: its trees, and how many forests were alive as it began."""
    fit_rows, alive, seen = RandomForest.fit_rows, weakref.WeakSet(), []

    def watch(forest, *arguments):
        alive.add(forest)
        seen.append((forest.n_estimators, len(alive)))
        return fit_rows(forest, *arguments)

    monkeypatch.setattr(RandomForest, "fit_rows", watch)
    gc.disable()  # a forest must go at once, and not when cycles are next collected
    yield seen
    gc.enable()


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(backends, "free_memory", lambda: FREE)


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}])
@pytest.mark.parametrize("n_jobs", [1, 4])
def test_one_forest_lives_at_a_time(backend, n_jobs, table, fits):
    forests = {"a": ft.RandomForestClassifier(8), "b": ft.RandomForestClassifier(8, n_jobs=4)}
    with joblib.parallel_config(**backend):
        ft.compare(forests, *table, importance=True, n_jobs=n_jobs)
    assert fits == [(8, 1)] * 20


def test_all_threads_grow_the_trees_of_that_forest(table, fits, monkeypatch):
    grow_many, together = LocalTable.grow_many, threading.Barrier(4, timeout=20)

    def in_company(tree):
        return lambda n_threads: (together.wait(), tree(n_threads))[1]

    def watch(self, requests, n_threads):
        trees = grow_many(self, requests, n_threads)
        return list(map(in_company, trees)) if len(trees) > 1 else trees  # not Zero Rule's

    expected = ft.evaluate(ft.RandomForestClassifier(4), *table, resampling=FOLDS, n_jobs=1)
    monkeypatch.setattr(LocalTable, "grow_many", watch)
    found = ft.evaluate(ft.RandomForestClassifier(4), *table, resampling=FOLDS, n_jobs=4)
    np.testing.assert_equal(found.predictions, expected.predictions)
    assert fits == [(4, 1)] * 6


WAYS = {
    "splits": lambda forest, X, y: ft.evaluate(forest, X, y, resampling=FOLDS, refit=True).model,
    "test table": lambda forest, X, y: ft.evaluate(forest, X, y, test=(X, y)).model,
    "all rows": fit_all_rows,
}


@pytest.mark.parametrize("fit", WAYS.values(), ids=WAYS)
def test_a_forest_too_large_is_refused_with_keywords_that_help(fit, table, fits, little_memory):
    with pytest.raises(ValueError, match=r"forest would take about 0\.1 MB of memory") as refusal:
        fit(ft.RandomForestClassifier(oob_score=True), *table)
    assert fits == [(1, 1)]
    advice = re.findall(r"(\w+)=(\d+)", str(refusal.value))
    assert [keyword for keyword, _ in advice] == ["n_estimators", "max_leaf_nodes"]
    for keyword, value in advice:
        model = fit(ft.RandomForestClassifier(**{keyword: int(value)}), *table)
        assert FREE / 4 < 20 * sum(tree.node_count for tree in model.trees_) < FREE


@pytest.mark.parametrize("kind", [ft.ObliqueForestClassifier, ft.ObliqueForestRegressor])
@pytest.mark.parametrize("noise", [0, 2])
def test_an_oblique_forest_takes_about_what_its_refusal_says(kind, noise, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 6))
    y = (np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + noise * rng.normal(size=len(X))).round()
    forest = kind(20).fit(X, y)
    saved = pickle.dumps(forest)
    tracemalloc.start()
    forest = pickle.loads(saved)
    taken = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert sum(map(memory.tree_bytes, forest.trees_)) == pytest.approx(taken, rel=0.25)
    monkeypatch.setattr(backends, "free_memory", lambda: taken // 2)
    with pytest.raises(ValueError, match="would take about") as refusal:
        fit_all_rows(kind(20), X, y)
    assert float(re.findall(r"([\d.]+) MB", str(refusal.value))[0]) * 1e6 < 2 * taken
    advice = re.findall(r"(\w+)=(\d+)", str(refusal.value))
    assert [keyword for keyword, _ in advice] == ["n_estimators", "max_depth"]
    for keyword, value in advice:
        fit_all_rows(kind(**{"n_estimators": 20, keyword: int(value)}), X, y)


def test_the_refusal_comes_before_any_other_algorithm_runs(table, little_memory):
    calls = []
    algorithms = {"first": lambda *rows: calls.append(rows), "wood": ft.RandomForestClassifier()}
    with pytest.raises(ValueError, match=r"^wood would take"):
        ft.compare(algorithms, *table)
    assert not calls


def test_forests_count_together_only_if_they_are_kept(table, little_memory):
    forests = {name: ft.RandomForestClassifier(12) for name in "ab"}
    assert len(ft.compare(forests, *table, resampling=FOLDS)) == 3
    with pytest.raises(ValueError, match=r"^b would take"):
        ft.compare(forests, *table, resampling=FOLDS, refit=True)


def test_trees_that_stay_small_pass_and_score_as_with_ample_memory(table, monkeypatch):
    def predictions():
        forest = ft.RandomForestClassifier(20, random_state=np.random.RandomState(0))
        result = ft.evaluate(forest, table[0], table[0][:, 0] > 0, resampling=FOLDS, n_jobs=1)
        return result.probabilities

    expected = predictions()
    monkeypatch.setattr(backends, "free_memory", lambda: FREE)
    np.testing.assert_equal(predictions(), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="what is in use is read from /proc")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_what_is_in_use_counts_against_the_limit_of_the_process(kind):
    script = (
        "import resource, numpy\nfrom fasttree.harness.free_memory import free_memory\n"
        f"resource.setrlimit(resource.{kind}, (free_memory() // 2,) * 2)\n"
        "before = free_memory()\nheld = numpy.empty(10**8, 'u1')\nprint(before - free_memory())"
    )
    taken = int(subprocess.check_output([sys.executable, "-c", script]))
    assert taken == pytest.approx(10**8, rel=0.05)
