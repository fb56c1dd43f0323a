"""How long a user waits before any tree is grown."""

import os
import subprocess
import sys
import time

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import fasttree as ft
from benchmarks.processes import peak_megabytes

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
        target="1",
    )


def test_csv_with_text_and_missing_values(race, quick, data_dir, tmp_path):
    flights, path = pl.read_parquet(data_dir / "large" / "nycflights.parquet"), tmp_path / "t.csv"
    pl.concat([flights] * (1 if quick else 5)).write_csv(path)
    race(
        "Read nycflights as CSV",
        f"{path.stat().st_size / 1e6:.0f} MB",
        lambda: ft.read_table(path),
        lambda: pd.read_csv(path),
        peer_name="pandas",
        target="1",
    )


def answers(path, n_rows):
    rng, texts = (
        np.random.default_rng(0),
        pl.Series([f"{n} {'long answer ' * 8}" for n in range(5)]),
    )
    columns = {f"q{j}": texts.gather(rng.integers(0, 5, n_rows)) for j in range(4)}
    pl.DataFrame(columns | {"y": rng.integers(0, 2, n_rows)}).write_parquet(path)


def numbers(path, n_rows):
    pl.DataFrame(np.random.default_rng(0).random((n_rows, N_FEATURES)).round(6)).write_csv(path)


def stray_space(path, n_rows):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *((n / 2, "ab"[n % 2]) for n in range(n_rows))]:
        book.active.append(row)
    book.active["Z1048576"] = " "
    book.save(path)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
@pytest.mark.parametrize(
    ("write", "name", "n_rows"),
    [
        (answers, "four columns of long answers.parquet", 200_000),
        (answers, "four columns of long answers.parquet", 2_000_000),
        (numbers, "20 columns of numbers.csv", 85_000),
        (numbers, "20 columns of numbers.csv", 850_000),
        (stray_space, "a space in Z1048576.xlsx", 100),
        (stray_space, "a space in Z1048576.xlsx", 1000),
    ],
)
def test_memory(figure, quick, tmp_path, write, name, n_rows):
    write(path := tmp_path / name, n_rows := n_rows // (10 if quick else 1))
    start = time.perf_counter()
    peak = peak_megabytes(f"import fasttree; fasttree.read_table({str(path)!r})")
    seconds, table = time.perf_counter() - start, ft.read_table(path)
    typed = sum(array.nbytes for array in [*table.X.blocks, table.y]) / 1e6
    text = f"{peak:.0f} MB for a table of {typed:.0f} MB, {seconds:.1f} s"
    figure("Peak memory of reading", f"{name}, {n_rows:,} rows", text)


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
