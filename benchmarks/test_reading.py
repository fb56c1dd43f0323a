"""How long a user waits before any tree is grown."""

import os
import subprocess
import sys
import time

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import fasttree as ft
from benchmarks.processes import peak_megabytes
from benchmarks.tables import synthetic

N_FEATURES = 20


@pytest.fixture(params=["all cores", "one core"])
def cores(request):
    """pandas parses on one thread and we on two, so they also race on one core."""
    if request.param == "all cores":
        yield request.param
        return
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("this system cannot confine a process to one core")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])  # the threads that start later inherit it
    yield request.param
    os.sched_setaffinity(0, allowed)


@pytest.fixture(scope="module", params=["synthetic", "nycflights", "covertype"])
def large_csv(request, quick, tmp_path_factory):
    if request.param == "synthetic":
        X, y = synthetic()
        frame = pl.DataFrame(X).with_columns(y=y)
    else:
        folder = request.getfixturevalue("data_dir")
        frame = pl.read_parquet(folder / "large" / f"{request.param}.parquet")
    path = tmp_path_factory.mktemp("csv") / f"{request.param}.csv"
    frame[: len(frame) // (10 if quick else 1)].write_csv(path)
    return path


def test_csv(race, large_csv, cores):
    race(
        f"Read CSV for training, {cores}",
        f"{large_csv.stem}, {large_csv.stat().st_size / 1e6:.0f} MB",
        lambda: ft.read_table(large_csv),
        lambda: pd.read_csv(large_csv),
        peer_name="pandas",
        target="1" if cores == "all cores" else "",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_of_csv(figure, large_csv):
    figure("Peak memory of reading", large_csv.name, memory_of_reading(large_csv))


def memory_of_reading(path):
    start = time.perf_counter()
    peak = peak_megabytes(f"import fasttree; fasttree.read_table({str(path)!r})")
    seconds, table = time.perf_counter() - start, ft.read_table(path)
    typed = sum(array.nbytes for array in [*table.X.blocks, table.y]) / 1e6
    limit = 2 * typed + 200
    return f"{peak:.0f} MB (at most {limit:.0f}) for a table of {typed:.0f} MB, {seconds:.1f} s"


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
    figure("Peak memory of reading", f"{name}, {n_rows:,} rows", memory_of_reading(path))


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
