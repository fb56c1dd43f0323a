"""How long a user waits before any tree is grown."""

import subprocess
import sys

import duckdb
import pandas as pd

import fasttree as ft

N_FEATURES = 20
BYTES_A_ROW = 8.9 * N_FEATURES


def test_numeric_csv(race, quick, tmp_path):
    n_rows = int((15e6 if quick else 150e6) / BYTES_A_ROW)
    path = tmp_path / "numbers.csv"
    columns = ", ".join(f"round(random() * 100, 5) AS x{j}" for j in range(N_FEATURES))
    with duckdb.connect() as database:
        database.execute("SELECT setseed(0)")
        rows = f"SELECT {columns}, (random() < 0.5)::INT AS y FROM range({n_rows})"
        database.sql(rows).write_csv(str(path))
    assert ft.read_table(path).X.shape == (n_rows, N_FEATURES)
    race(
        "Read a numeric CSV",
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
