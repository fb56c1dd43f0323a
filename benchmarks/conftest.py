"""Races against peers, and the table of ratios that ends a run."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.tables import GENERATED, load

ROOT = Path(__file__).parents[1]
RELEASE_COMMIT = "e9c69b3"  # the last release
QUICK_ROWS = 30_000
SECONDS_EACH = 1.5  # a call is repeated for about this long, and its best time counts
MOST_ROUNDS = 2000


@dataclass
class Result:
    row: str
    case: str
    text: str = ""
    ours: float | None = None
    peer: float | None = None
    peer_name: str = ""
    target: str = ""


RESULTS: list[Result] = []


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="smaller tables and fewer rounds")
    parser.addoption("--ratios-json", metavar="PATH", help="save the closing table's figures")


@pytest.fixture(scope="session")
def quick(request):
    return request.config.getoption("--quick")


@pytest.fixture(scope="session")
def data_dir():
    path = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not path.is_dir():
        pytest.skip("the real data sets are absent; set FASTTREE_DATA to their folder")
    return path


@pytest.fixture(scope="session")
def release():
    """The folder of the built release, for PYTHONPATH. The first run compiles it."""
    if folder := os.environ.get("FASTTREE_RELEASE"):
        return Path(folder).resolve()
    folder = ROOT / "build" / f"release-{RELEASE_COMMIT}"
    if not (folder / "built").exists():
        try:
            archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=ROOT)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip(f"no git history holds {RELEASE_COMMIT}; set FASTTREE_RELEASE to its build")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xf", "-"], input=archive, cwd=folder, check=True)
        build = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        subprocess.run(build, cwd=folder, check=True)
        (folder / "built").touch()
    return folder


@pytest.fixture
def table(name, quick, request):
    """The named set as (X, y). A real one is skipped where the data is absent."""
    folder = None if name in GENERATED else request.getfixturevalue("data_dir")
    return load(name, folder, QUICK_ROWS if quick else None)


@pytest.fixture
def race(benchmark, quick):
    """Records the peer's best time over ours, and returns it. A slow call is timed only once."""
    budget = SECONDS_EACH / (5 if quick else 1)

    def rounds_after(first):
        return min(int(budget / first), MOST_ROUNDS)

    def race(row, case, ours, peer, *, peer_name="scikit-learn", target=""):
        first = _seconds(peer)
        theirs = min([first] + [_seconds(peer) for _ in range(rounds_after(first))])
        benchmark.group = row
        benchmark.pedantic(ours, rounds=max(1, rounds_after(_seconds(ours))))
        mine = benchmark.stats["min"]
        RESULTS.append(Result(row, case, "", mine, theirs, peer_name, target))
        return theirs / mine

    return race


@pytest.fixture
def times():
    """Records two times that the benchmark has taken itself."""

    def times(row, case, ours, peer, *, peer_name, target=""):
        RESULTS.append(Result(row, case, "", ours, peer, peer_name, target))

    return times


@pytest.fixture
def figure():
    """Records a figure that is not a ratio of two times."""
    return lambda row, case, text: RESULTS.append(Result(row, case, text))


def _seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _spelled(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if not RESULTS:
        return
    if path := config.getoption("--ratios-json"):
        Path(path).write_text(json.dumps([asdict(result) for result in RESULTS], indent=1))
    rows = defaultdict(list)
    for result in RESULTS:
        rows[result.row].append(result)
    table = Table("Work", "Case", "Ours", "Peer", "Peer / ours", "Target", box=box.MARKDOWN)
    for row, results in rows.items():
        lines, ratios = [], []
        for result in results:
            if result.text:
                lines.append([result.case, result.text])
                continue
            ratios.append(result.peer / result.ours)
            peer = f"{result.peer_name} {_spelled(result.peer)}"
            lines.append([result.case, _spelled(result.ours), peer, f"{ratios[-1]:.3g}"])
        if len(ratios) > 1:
            lines.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.3g}"])
        table.add_row(row, *[*lines[0], "", ""][:4], results[0].target)
        for line in lines[1:]:
            table.add_row("", *line)
    Console(width=200, markup=False).print(table)
