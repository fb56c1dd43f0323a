"""The memory of a fit beyond its input, and how time and memory grow with the rows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fasttree as ft
from benchmarks.tables import SIX_SETS, synthetic

MB = 10**6


@pytest.fixture
def peak_bytes(tmp_path):
    if sys.platform != "linux":
        pytest.skip("peak memory is read from Linux's /proc")

    def measure(X, y, depth):
        paths = tmp_path / "X.npy", tmp_path / "y.npy"
        np.save(paths[0], X)
        np.save(paths[1], y)
        command = [sys.executable, "-m", "benchmarks.peak_memory", *paths, str(depth)]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[1])
        paths[0].unlink()
        return int(output)

    return measure


@pytest.mark.parametrize("name", SIX_SETS)
def test_peak_memory(figure, name, table, peak_bytes):
    shallow, full = (peak_bytes(*table, depth) / MB for depth in (10, None))
    size = table[0].nbytes / MB
    figure(
        "Peak memory beyond the input, all cores (at most the input plus 64 MB)",
        name,
        f"{shallow:.0f} MB at depth 10, {full:.0f} MB fully grown; input {size:.0f} MB",
    )


def test_ten_times_the_rows(race, figure, quick, peak_bytes):
    n_rows = 50_000 if quick else 500_000
    small, large = synthetic(n_rows), synthetic(10 * n_rows)
    model = ft.DecisionTreeClassifier(max_depth=10, n_jobs=1)
    row = f"{10 * n_rows:,} rows against {n_rows:,}, depth 10"
    race(
        f"{row}: time",
        "synthetic",
        lambda: model.fit(*large),
        lambda: model.fit(*small),
        peer_name="our smaller fit",
        target="0.083",
    )
    less, more = peak_bytes(*small, 10), peak_bytes(*large, 10)
    text = f"{more / less:.1f} times ({more / MB:.0f} and {less / MB:.0f} MB)"
    figure(f"{row}: memory (at most 11 times)", "synthetic", text)
