import io
import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import fasttree as ft
from fasttree._wording import naming_flags, option
from fasttree.tree.tables import LocalTable
from fasttree.tree.threads import checkpoint


@pytest.fixture
def on_growth(monkeypatch):
    """Calls a function with `n_threads` before each tree is grown."""
    grow = LocalTable.grow

    def install(function):
        def watch(table, request, n_threads):
            if request.limits.max_depth != 0:  # not Zero Rule's
                function(n_threads)
            return grow(table, request, n_threads)

        monkeypatch.setattr(LocalTable, "grow", staticmethod(watch))

    return install


def test_threads_and_processes_give_the_same_results(table):
    def run(**keywords):
        tree = ft.DecisionTreeClassifier(max_depth=3, prune="cv")
        result = ft.evaluate(tree, *table, resampling=ft.KFold(4), metrics="log_loss", **keywords)
        return result.scores, result.predictions

    expected = run(n_jobs=1)
    np.testing.assert_equal(run(n_jobs=3), expected)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        np.testing.assert_equal(run(), expected)


@pytest.mark.parametrize(
    ("resampling", "each"), [(ft.KFold(4), 1), (ft.KFold(2), 2), (ft.HoldOut(), 4)]
)
def test_splits_share_the_threads(resampling, each, table, on_growth):
    seen, together = [], threading.Barrier(4 // each, timeout=20)
    on_growth(lambda n_threads: (seen.append(n_threads), together.wait()))
    tree = ft.DecisionTreeClassifier(max_depth=1, n_jobs=8)
    ft.evaluate(tree, *table, resampling=resampling, n_jobs=4)
    assert seen == [each] * (4 // each)


def test_the_splits_trees_hand_their_buffers_on(table, monkeypatch):
    grow, n_waiting = LocalTable.grow, []

    def watch(training, request, n_threads):
        n_waiting.append(len(training.workspaces))
        return grow(training, request, n_threads)

    monkeypatch.setattr(LocalTable, "grow", staticmethod(watch))
    ft.evaluate(ft.DecisionTreeClassifier(), *table, resampling=ft.KFold(4), refit=True, n_jobs=1)
    assert n_waiting[:5] == [0, 1, 1, 1, 1]


def test_other_processes_word_their_messages_as_this_one_does(table):
    def refusing(X_train, y_train, X_test):
        raise ValueError(option("max_depth", 3))

    with naming_flags(), pytest.raises(ValueError, match="--max-depth 3"):
        ft.evaluate(refusing, *table, n_jobs=2)


def test_other_algorithms_leave_this_process_only_when_asked(table):
    def processes(**keywords):
        def where(X_train, y_train, X_test):
            return np.full(len(X_test), os.getpid())

        result = ft.evaluate(where, table[0], table[0][:, 0], **keywords)
        return set(result.predictions["predicted"])

    assert processes() == {os.getpid()}
    assert os.getpid() not in processes(n_jobs=2)
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in processes()
    with joblib.parallel_config(backend="threading"):
        assert processes(n_jobs=2) == {os.getpid()}


def test_an_exception_in_another_process_names_its_split(table):
    with pytest.raises(ft.AlgorithmError, match=r"bad failed on split \d+ of 10: KeyError"):
        ft.compare({"bad": lambda *_: {}["key"]}, *table, n_jobs=2)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_the_running_folds_and_starts_no_more(table, on_growth):
    started, stopped = [], []
    together = threading.Barrier(2, timeout=20)

    def work_until_stopped(n_threads):
        started.append(threading.current_thread())
        if together.wait():
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        for _ in range(2000):
            time.sleep(0.01)
            checkpoint()
        stopped.append("by itself")

    on_growth(work_until_stopped)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ft.evaluate(ft.DecisionTreeClassifier(), *table, n_jobs=2)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(started) == 2
    assert not stopped
    assert {thread for thread in started if thread.is_alive()} <= {threading.main_thread()}


@pytest.mark.parametrize(
    ("is_terminal", "progress", "patience", "is_shown"),
    [
        (True, True, 60, True),
        (True, None, 0, True),
        (True, None, 60, False),
        (True, False, 0, False),
        (False, True, 0, False),
    ],
)
def test_the_bar_is_for_long_work_on_terminals(
    is_terminal, progress, patience, is_shown, table, monkeypatch
):
    def slow(X_train, y_train, X_test):
        for _ in range(2000 if is_shown else 2):
            if screen.getvalue():
                break
            time.sleep(0.01)
        return y_train[: len(X_test)]

    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("fasttree._progress._PATIENCE", patience)
    monkeypatch.setenv("TERM", "xterm")
    ft.evaluate(slow, *table, progress=progress)
    assert "20/20" in screen.getvalue() if is_shown else screen.getvalue() == ""


def test_an_evaluation_of_our_own_tree_imports_nothing_heavy():
    script = (
        "import sys, fasttree as ft\n"
        "ft.evaluate(ft.DecisionTreeClassifier(), [[i] for i in range(20)], [0, 1] * 10)"
        ".report()\n"
        "print({'scipy', 'sklearn', 'joblib', 'rich', 'distributed'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "set()", done.stderr


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_any_backend_of_joblib_serves(backend, table):
    def run():
        algorithms = {"tree": ft.DecisionTreeClassifier(max_depth=2), "bayes": GaussianNB()}
        found = ft.compare(algorithms, *table, resampling=ft.KFold(3), refit=True)
        return [
            (each.predictions, each.model.predict(table[0])) for each in map(found.get, algorithms)
        ]

    expected = run()
    with joblib.parallel_config(backend=backend, n_jobs=2):
        np.testing.assert_equal(run(), expected)
