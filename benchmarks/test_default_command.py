"""The whole of `fasttree evaluate FILE`, start-up and reading included, against a release."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fasttree
from benchmarks.tables import SIX_SETS, synthetic

QUICK_ROWS = 30_000
MAX_LOSS = 0.002  # of accuracy


def evaluate(package_folder, path):
    """The tree's mean accuracy."""
    run = subprocess.run(
        [sys.executable, "-P", "-m", "fasttree", "evaluate", path, "--json"],
        env=os.environ | {"PYTHONPATH": str(package_folder)},
        capture_output=True,
        check=True,
    )
    return json.loads(run.stdout)["results"]["tree"]["accuracy"]["mean"]


@pytest.fixture
def path(name, quick, data_dir, tmp_path):
    given, written = data_dir / "large" / f"{name}.parquet", tmp_path / f"{name}.parquet"
    if name == "synthetic":
        X, y = synthetic()
        frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    elif quick:
        frame = pd.read_parquet(given)
    else:
        return given
    (frame.sample(QUICK_ROWS, random_state=0) if quick else frame).to_parquet(written, index=False)
    return written


@pytest.mark.parametrize("name", SIX_SETS)
def test_default_command(race, figure, release, quick, name, path):
    scores, ours = {}, Path(fasttree.__file__).parents[1]
    race(
        "fasttree evaluate FILE, all cores",
        name,
        lambda: scores.update(ours=evaluate(ours, path)),
        lambda: scores.update(release=evaluate(release, path)),
        peer_name="release 0.1.0",
        target="6",
    )
    figure("Its accuracy", name, "{ours:.2%}; the release {release:.2%}".format(**scores))
    assert quick or scores["ours"] >= scores["release"] - MAX_LOSS
