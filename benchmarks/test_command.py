"""The whole default command, start-up and reading included, against the last release's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.conftest import QUICK_ROWS
from benchmarks.tables import SIX_SETS, synthetic

ROOT = Path(__file__).parents[1]


@pytest.fixture
def parquet_file(name, quick, request, tmp_path):
    if name == "synthetic":
        X, y = synthetic(QUICK_ROWS) if quick else synthetic()
        frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    else:
        path = request.getfixturevalue("data_dir") / "large" / f"{name}.parquet"
        if not quick:
            return path
        frame = pd.read_parquet(path).sample(QUICK_ROWS, random_state=0)
    frame.to_parquet(tmp_path / "table.parquet", index=False)
    return tmp_path / "table.parquet"


def accuracy_on_screen(package_folder, *arguments):
    """Runs `fasttree evaluate` from that folder, and gives the tree's accuracy in percent."""
    screen = subprocess.run(
        [sys.executable, "-P", "-m", "fasttree", "evaluate", *arguments],
        env=os.environ | {"PYTHONPATH": str(package_folder)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    return float(re.search(r"^accuracy +tree +([\d.]+)%", screen, re.MULTILINE)[1])


@pytest.mark.parametrize("name", SIX_SETS)
def test_default_evaluate(race, figure, release, quick, name, parquet_file):
    scores = {}
    # kddcup99's 23 classes are whole numbers, which both versions would take for a regression.
    arguments = [parquet_file, *(["--task", "classification"] if name == "kddcup99" else [])]
    race(
        "fasttree evaluate FILE --independent, all cores",
        name,
        lambda: scores.update(ours=accuracy_on_screen(ROOT, *arguments, "--independent")),
        lambda: scores.update(release=accuracy_on_screen(release, *arguments)),
        peer_name="the release",
    )
    figure("Its accuracy, and the release's", name, "{ours}% and {release}%".format_map(scores))
    assert scores["ours"] >= scores["release"] - 0.2 or quick


def test_start_up(race, release):
    penguins = ROOT / "examples" / "penguins.csv", "--target", "species"
    race(
        "fasttree evaluate on a small table",
        "penguins",
        lambda: accuracy_on_screen(ROOT, *penguins),
        lambda: accuracy_on_screen(release, *penguins),
        peer_name="the release",
    )
