"""How long a user waits before any tree is grown."""

import os
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

import fasttree as ft

N_FEATURES = 20
BYTES_A_ROW = 8.9 * N_FEATURES


@pytest.fixture(params=["all cores", "one core"])
def cores(request):
    """pandas parses on one thread and DuckDB on all, so they also race on one core."""
    if request.param == "all cores":
        yield request.param
        return
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("this system cannot confine a process to one core")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])  # the threads that start later inherit it
    yield request.param
    os.sched_setaffinity(0, allowed)


def test_numeric_csv(race, quick, cores, tmp_path):
    n_rows = int((15e6 if quick else 150e6) / BYTES_A_ROW)
    path = tmp_path / "numbers.csv"
    columns = ", ".join(f"round(random() * 100, 5) AS x{j}" for j in range(N_FEATURES))
    with duckdb.connect() as database:
        database.execute("SELECT setseed(0)").fetchall()
        rows = f"SELECT {columns}, (random() < 0.5)::INT AS y FROM range({n_rows})"
        database.sql(rows).write_csv(str(path))
    assert ft.read_table(path).X.shape == (n_rows, N_FEATURES)
    race(
        f"Read a numeric CSV, {cores}",
        f"{path.stat().st_size / 1e6:.0f} MB",
        lambda: ft.read_table(path),
        lambda: pd.read_csv(path),
        peer_name="pandas",
        target="0.4",  # at most 2.5 times as long
    )


def test_help(race):
    def run(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    race(
        "Start the command",
        "fasttree --help",
        lambda: run("-m", "fasttree", "--help"),
        lambda: run("-c", "import numpy"),
        peer_name="import numpy",
        target="0.33",  # at most three times as long
    )
