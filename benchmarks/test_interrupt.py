"""How long Ctrl-C takes to end a large fit, whichever stage it meets."""

import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

import fasttree as ft

MOMENTS = 12
CASES = {
    "one thread": ft.DecisionTreeClassifier(max_depth=10, n_jobs=1),
    "all cores, fully grown": ft.DecisionTreeClassifier(),
    "all cores, prune='cv'": ft.DecisionTreeClassifier(max_depth=6, prune="cv"),
    "all cores, regression": ft.DecisionTreeRegressor(max_depth=10),
}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def large(quick):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500_000 if quick else 5_000_000, 28), np.float32)
    return X, (X[:, 0] * X[:, 1] + X[:, 2] > rng.standard_normal(len(X))).astype(np.int8)


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A job started in the background inherits a handler that ignores it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def seconds_to_stop(fit, moment):
    """Counted from when the key is due, so a kernel that holds the GIL cannot hide its time."""
    due = time.perf_counter() + moment
    timer = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        while True:
            fit()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()


def report(figure, case, model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    whole = time.perf_counter() - start
    # Most moments are early, where the nodes and so the steps are largest; the last meets the end.
    moments = whole * np.geomspace(0.01, 0.95, MOMENTS)
    worst = max(seconds_to_stop(lambda: model.fit(X, y), moment) for moment in moments)
    figure(
        f"Ctrl-C during a fit, worst of {MOMENTS} waits (at most 0.5 s)",
        f"{len(X):,} x {X.shape[1]}, {case}",
        f"{worst:.2f} s, in a fit of {whole:.1f} s",
    )


@pytest.mark.parametrize("case", CASES)
def test_ctrl_c(figure, large, case):
    report(figure, case, CASES[case], *large)


def test_ctrl_c_on_pure_noise(figure, large):
    """No split stands out, so the bounds rule out little and one node's search is long."""
    X = large[0][:1_000_000]
    y = np.random.default_rng(1).integers(0, 2, len(X))
    report(figure, "pure noise, depth 2", ft.DecisionTreeClassifier(max_depth=2), X, y)
