import multiprocessing
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fasttree as ft
from fasttree.tree.threads import run_all

X = np.random.default_rng(0).normal(size=(20_000, 5))
Y = (X[:, 0] * X[:, 1] > X[:, 2]).astype(int)


def fitted():
    return ft.DecisionTreeClassifier(max_depth=8, n_jobs=2).fit(X, Y)


def test_threads_fit_at_once_and_share_a_model():
    expected, shared = fitted().predict_proba(X), fitted()
    with ThreadPoolExecutor(4) as pool:
        calls = [lambda: fitted().predict_proba(X), lambda: shared.predict_proba(X)] * 4
        for result in pool.map(lambda call: call(), calls):
            np.testing.assert_array_equal(result, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe on Linux only")
def test_a_forked_child_fits_after_its_parent():
    expected = fitted().get_n_leaves()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(fitted().get_n_leaves() != expected)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.fixture
def ctrl_c():
    """Presses it shortly, and lists the process's time at that moment."""
    pressed = []

    def press():
        pressed.append(time.process_time())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, press)
    timer.start()
    yield pressed
    timer.cancel()
    signal.signal(signal.SIGINT, handler)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("settings", [{"n_jobs": 1}, {"n_jobs": 2}, {"n_jobs": 2, "prune": "cv"}])
def test_ctrl_c_ends_a_long_fit(ctrl_c, settings):
    """Each split peels off one row, so the whole fit is long."""
    x, model = np.arange(200_000), ft.DecisionTreeClassifier(**settings)
    with pytest.raises(KeyboardInterrupt):
        model.fit(x.reshape(-1, 1), x % 2)
    assert time.process_time() - ctrl_c[0] < 1  # of work on two threads, whatever the load
    assert not hasattr(model, "tree_")


def test_ctrl_c_while_a_thread_starts_leaves_no_thread_at_work(monkeypatch):
    start, is_working = threading.Thread.start, threading.Event()

    def start_then_interrupt(thread):
        start(thread)
        is_working.wait(30)
        raise KeyboardInterrupt

    def work(_):
        is_working.set()
        time.sleep(0.05)

    monkeypatch.setattr(threading.Thread, "start", start_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(4), 2)
    assert "fasttree" not in [thread.name for thread in threading.enumerate()]
