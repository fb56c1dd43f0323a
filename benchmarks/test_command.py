"""The whole default command, start-up and reading included, against the last release's."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from benchmarks.conftest import QUICK_ROWS
from benchmarks.tables import GENERATED, REGRESSION_SETS, SIX_SETS, load

ROOT = Path(__file__).parents[1]
ROUNDS = 5


@pytest.fixture
def csv_file(name, quick, request, tmp_path):
    """The target is the last column."""
    if name in GENERATED:
        X, y = load(name)
        frame = pl.DataFrame(X).with_columns(y=y)
    else:
        frame = pl.read_parquet(request.getfixturevalue("data_dir") / "large" / f"{name}.parquet")
    path = tmp_path / "table.csv"
    (frame.sample(QUICK_ROWS, seed=0) if quick else frame).write_csv(path)
    yield path, "--target", frame.columns[-1]
    path.unlink()


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    """Runs `fasttree evaluate` from a folder. Gives the seconds, and the tree's accuracy or RMSE.

    After their first run both versions have their bytecode, as installed packages do.
    """
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    kept["PYTHONPYCACHEPREFIX"] = str(tmp_path_factory.mktemp("bytecode"))

    def evaluate(package_folder, *arguments):
        start = time.perf_counter()
        screen = subprocess.run(
            [sys.executable, "-P", "-m", "fasttree", "evaluate", *arguments],
            env=kept | {"PYTHONPATH": str(package_folder)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        score = re.search(r"^(?:accuracy|rmse) +tree +([\d.]+)", screen, re.MULTILINE)[1]
        return time.perf_counter() - start, float(score)

    return evaluate


@pytest.mark.parametrize("name", SIX_SETS + REGRESSION_SETS)
def test_default_evaluate(times, figure, release, quick, evaluate, name, csv_file):
    # kddcup99's 23 classes are whole numbers, which both versions would take for a regression.
    arguments = [*csv_file, *(["--task", "classification"] if name == "kddcup99" else [])]
    rounds = [  # in turns, so that a slow spell of the machine meets both
        (evaluate(ROOT, *arguments, "--independent"), evaluate(release, *arguments))
        for _ in range(2 if quick else ROUNDS)
    ]
    (seconds, score), (its_seconds, its_score) = map(min, zip(*rounds, strict=True))
    row = "fasttree evaluate FILE.csv --independent, all cores"
    times(row, name, seconds, its_seconds, peer_name="the release", target="1.5")
    figure("Its accuracy in percent or RMSE, and the release's", name, f"{score} and {its_score}")
    is_as_good = score <= its_score * 1.002 if name in REGRESSION_SETS else score >= its_score - 0.1
    assert is_as_good or quick


def test_start_up(race, release, evaluate):
    penguins = ROOT / "examples" / "penguins.csv", "--target", "species"
    evaluate(release, *penguins)  # compiles it; the race does so for ours
    race(
        "fasttree evaluate on a small table",
        "penguins",
        lambda: evaluate(ROOT, *penguins),
        lambda: evaluate(release, *penguins),
        peer_name="the release",
    )
