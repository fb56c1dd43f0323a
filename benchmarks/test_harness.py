"""What the harness itself costs."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

import fasttree as ft
from benchmarks.tables import SIX_SETS

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

# The peak that the system reports for a child includes its parent's, so the child notes its own.
COMMAND_WITH_STATUS = """
import runpy, shutil
try:
    runpy.run_module("fasttree", run_name="__main__")
finally:
    shutil.copyfile("/proc/self/status", "status")
"""


def test_zero_rule_on_millions_of_labels(race, quick):
    n_rows = 500_000 if quick else 5_000_000
    rng = np.random.default_rng(0)
    X, y = rng.random((n_rows, 1), np.float32), rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    ratio = race(
        "Harness overhead: Zero Rule, 10 folds, one thread",
        f"{n_rows:,} labels",
        lambda: ft.evaluate(ft.ZeroRuleClassifier(), X, y, n_jobs=1),
        lambda: cross_val_score(DummyClassifier(), X, y, cv=10),
        target="1",
    )
    assert ratio > 1


@pytest.mark.parametrize("name", SIX_SETS)
def test_what_the_checks_and_the_stricter_test_add(name, table, figure, quick):
    """To a self-tuned tree's ten folds on one thread."""

    def run(**keywords):
        start = time.perf_counter()
        result = ft.evaluate(ft.DecisionTreeClassifier(prune="auto"), *table, n_jobs=1, **keywords)
        assert result.verdict
        return time.perf_counter() - start, result

    pairs = [(run(), run(independent=True)) for _ in range(1 if quick else 3)]
    checked, plain = (np.mean([pair[side][0] for pair in pairs]) for side in (0, 1))
    text = f"{checked / plain - 1:+.0%} in all"
    if stricter := [result.stricter for (_, result), _ in pairs if result.stricter]:
        seconds = np.mean([(each.fit_seconds + each.predict_seconds).sum() for each in stricter])
        text += f"; the stricter splits {seconds / plain:+.0%}"
    figure("Time added by the checks on rows and the stricter test", name, text)


@pytest.mark.parametrize("n_classes", [300, 3000])
def test_json_of_many_classes(n_classes, figure, quick, tmp_path):
    """The tree is kept small, so that the results and their JSON are most of the work."""
    n_classes //= 10 if quick else 1
    codes = np.arange(10 * n_classes) % n_classes
    cells = codes + np.random.default_rng(0).normal(0, 2, len(codes))
    lines = (f"{cell},c{code}\n" for cell, code in zip(cells, codes, strict=True))
    (tmp_path / "table.csv").write_text("x,y\n" + "".join(lines))

    def cost(package):
        command = "evaluate table.csv --json --prune none --max-depth 8"
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", COMMAND_WITH_STATUS, *command.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(package)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        seconds = time.perf_counter() - start
        peak = int(re.search(r"VmHWM:\s*(\d+)", (tmp_path / "status").read_text())[1])
        return f"{seconds:.1f} s, {peak / 1024:,.0f} MB"

    text = cost(Path(ft.__file__).parents[1])
    figure("evaluate --json, 10 rows a class, depth 8", f"{n_classes:,} classes", text)
