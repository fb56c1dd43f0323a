"""Trials that need a process of their own, on Linux. The argument names one."""

import ctypes
import gc
import json
import resource
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fasttree import DecisionTreeClassifier, DecisionTreeRegressor

MB = 2**20


@contextmanager
def memory_cap(spare_bytes):
    """Small holes are left in the heap, since CPython may hang if it cannot make an integer."""
    blocks = [bytes(2000) for _ in range(2000)]
    del blocks[::2]
    before = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + spare_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def allocated_bytes():
    """What malloc has handed out. Unlike the resident size, it shows even a small leak."""

    class Usage(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    gc.collect()
    # The interpreter's cache of attributes keeps their names alive.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Usage
    counts = mallinfo().counts
    return counts[4] + counts[7]  # mapped by themselves, and in the heaps


def table(n_rows):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(n_rows, 3)), rng.integers(0, 20, n_rows)])
    return X, (X[:, 0] * X[:, 1] > rng.normal(size=n_rows)) + (X[:, 3] % 3 == 0) * 2


def refusals():
    """The messages for targets whose trees would need 160 GB, given 100 MB."""
    ids, messages = np.arange(100_000), []
    for y in ids, ids.astype(str), ids / 7:
        with memory_cap(100 * MB):
            try:
                DecisionTreeClassifier().fit(ids[:, None], y)
            except ValueError as refusal:
                messages.append(str(refusal))
    return messages


def rising_caps(n_jobs, max_leaf_nodes):
    """How each fit ends, as the cap rises until one allocation after another succeeds."""
    X, y = table(60_000)
    settings = {"categorical_features": [3], "n_jobs": n_jobs, "max_leaf_nodes": max_leaf_nodes}
    DecisionTreeClassifier(**settings).fit(X[:50], y[:50])  # so that no import meets the cap
    model, outcomes = DecisionTreeClassifier(**settings), []
    # No thread finds room. CPython would wait for ever for one that started and then found none.
    threading.stack_size(256 * MB)
    for spare_bytes in range(MB // 4, 200 * MB, MB // 4):
        try:
            with memory_cap(spare_bytes):
                model.fit(X, y)
        except MemoryError:
            outcomes.append("half fitted" if hasattr(model, "tree_") else "MemoryError")
        else:
            leaves = model.apply(X)
            is_right = (model.fit(X, y).apply(X) == leaves).all()
            return [*outcomes, "the right tree" if is_right else "a wrong tree"]
    return outcomes


def many_fits():
    """The bytes that 1,000 fits of all kinds leave behind."""
    X, y = table(1500)
    weights = 1 + X[:, 3]
    texts = {"x": X[:200, 0], "text": X[:200, 3].astype(str)}
    fits = [
        lambda: DecisionTreeClassifier(categorical_features=[3]).fit(X, y).predict(X),
        lambda: DecisionTreeClassifier(max_leaf_nodes=9).fit(X, y, weights).predict_proba(X),
        lambda: DecisionTreeRegressor(max_depth=4, n_jobs=2).fit(X, y).predict(X),
        lambda: DecisionTreeRegressor(min_impurity_decrease=0.01, ccp_alpha=0.02).fit(X, y),
        lambda: DecisionTreeClassifier(max_depth=2, prune="cv").fit(texts, y[:200]).predict(texts),
    ]
    for fit in fits * 20:
        fit()
    before = allocated_bytes()
    for fit in fits * 200:
        fit()
    return allocated_bytes() - before


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))))
