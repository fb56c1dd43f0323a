import json
import os
import platform
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import fasttree as ft
from fasttree.schema.capacity import MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, MAX_ROWS


def peak_bytes_of_refusal(message, X, y, **settings):
    model = ft.DecisionTreeClassifier(**settings)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("shape", "message"), [((MAX_ROWS + 1, 1), "rows"), ((1, MAX_COLUMNS + 1), "columns")]
)
def test_too_large_a_table_is_refused_before_anything_is_allocated(shape, message):
    X, y = np.broadcast_to(0.0, shape), np.broadcast_to(0, shape[0])
    assert peak_bytes_of_refusal(f"{message}, and the limit is", X, y) < 100_000


IDS = np.arange(20_000)
PRICES = np.random.default_rng(0).lognormal(8, 1, 20_000).round()


@pytest.mark.parametrize("y", [IDS, IDS.astype(str), PRICES], ids=["counter", "text", "prices"])
def test_an_id_or_an_amount_is_no_class(y):
    X = IDS.reshape(-1, 1)
    assert peak_bytes_of_refusal("an id or a continuous number", X, y) < 500 * len(y)


def test_many_real_classes_are_welcome():
    y = np.arange(2400) // 2
    assert ft.DecisionTreeClassifier(max_depth=1).fit(y.reshape(-1, 1), y).n_classes_ == 1200


def test_the_limit_on_classes():
    y = np.arange(2 * MAX_CLASSES + 2) // 2
    with pytest.raises(ValueError, match="65,536 classes, and the limit is 65,535"):
        ft.DecisionTreeClassifier().fit(y.reshape(-1, 1), y)
    model = ft.DecisionTreeClassifier(min_samples_split=10**6).fit(y[2:, None], y[2:])
    assert model.n_classes_ == MAX_CLASSES


def test_the_limit_on_levels():
    codes = np.arange(MAX_LEVELS + 1)
    model = ft.DecisionTreeClassifier()
    with pytest.raises(ValueError, match="column 'user' has 65,536 levels, and the limit is"):
        model.fit({"user": codes.astype(str)}, codes % 2)
    X, y = {"user": codes[1:].astype(str)}, codes[1:] % 2
    assert (model.fit(X, y).score(X, y), model.get_n_leaves()) == (1, 2)


def outcome_of(trial, *arguments):
    if platform.libc_ver()[0] != "glibc" or "LD_PRELOAD" in os.environ:
        pytest.skip("needs Linux's memory cap and glibc's own malloc")
    run = subprocess.run(
        [sys.executable, "-m", "tests.models.memory_trials", trial, *map(json.dumps, arguments)],
        cwd=Path(__file__).parents[2],
        # Without pools and caches of freed blocks, malloc's count is of what is in use.
        env=os.environ
        | {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


def test_ids_and_amounts_are_refused_under_a_memory_cap():
    counter, text, amount = outcome_of("refusals")
    assert "looks like an id" in counter
    assert "looks like an id" in text
    assert "y is continuous" in amount


@pytest.mark.parametrize(("n_jobs", "max_leaf_nodes"), [(1, None), (1, 500), (2, None)])
def test_running_out_of_memory_anywhere_is_a_memory_error(n_jobs, max_leaf_nodes):
    *failures, last = outcome_of("rising_caps", n_jobs, max_leaf_nodes)
    assert set(failures) == {"MemoryError"}
    assert last == "the right tree"


def test_memory_stays_flat_over_a_thousand_fits():
    assert outcome_of("many_fits") < 4000  # a block lost in each fit of one kind makes 6,400
