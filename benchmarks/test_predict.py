"""Prediction by fully grown trees and by forests, and the size of a forest."""

import pickle
import subprocess
import sys
from contextlib import closing

import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft
from benchmarks.conftest import ROOT
from benchmarks.fit_process import FitProcess
from benchmarks.tables import FULL_SKLEARN_TREES, ORDINARY_SETS, REGRESSION_SETS, SIX_SETS, task_of

LARGE_SETS = SIX_SETS + REGRESSION_SETS
PEER_TREES = 6  # scikit-learn is slow to grow them
SECONDS_EACH = 0.5  # the two sides take turns for about this long each, and their best times count
MOST_ROUNDS = 200


def n_trees_for(name):
    return 20 if name in LARGE_SETS else 100


@pytest.fixture(scope="module")
def sides(release):
    with closing(FitProcess(ROOT)) as ours, closing(FitProcess(release)) as theirs:
        yield ours, theirs


@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize(
    ("work", "n_rows", "target"), [("a whole set", None, "5"), ("one row", 1, "10")]
)
def test_predict(race, name, table, work, n_rows, target):
    if name not in FULL_SKLEARN_TREES:
        peer = DecisionTreeClassifier(criterion="entropy", random_state=0)
        FULL_SKLEARN_TREES[name] = peer.fit(*table)
    ours, theirs = ft.DecisionTreeClassifier(n_jobs=1).fit(*table), FULL_SKLEARN_TREES[name]
    X = table[0][:n_rows]
    race(
        f"Predict {work}, one thread",
        name,
        lambda: ours.predict(X),
        lambda: theirs.predict(X),
        target=target,
    )


@pytest.mark.parametrize("name", ORDINARY_SETS + LARGE_SETS)
def test_forest_against_the_release(sides, times, name, table):
    """Both predict with the forest that the release grew."""
    for side in sides:
        side.ask("load", *table)
    sides[1].ask("fit", f"RandomForest{task_of(name)}", {"n_estimators": n_trees_for(name)})
    sides[0].ask("unpickle", sides[1].ask("pickled"))
    for work, n_rows, target in ("a whole set", None, "1.5"), ("one row", 1, "3"):
        ours, theirs = [], []
        while len(ours) < 3 or (sum(theirs) < SECONDS_EACH and len(ours) < MOST_ROUNDS):
            seconds, digests = zip(*[side.ask("predict", n_rows) for side in sides], strict=True)
            assert digests[0] == digests[1]
            ours.append(seconds[0])
            theirs.append(seconds[1])
        size = "large" if name in LARGE_SETS else "ordinary"
        row = f"Predict {work} with {n_trees_for(name)} trees, {size} tables, one thread"
        times(row, name, min(ours), min(theirs), peer_name="the release", target=target)


@pytest.mark.parametrize("name", SIX_SETS)
def test_forest(race, name, table):
    forest = ft.RandomForestClassifier(PEER_TREES, n_jobs=1).fit(*table)
    peer = RandomForestClassifier(PEER_TREES, n_jobs=1, random_state=0).fit(*table)
    row, X = f"Predict a whole set with {PEER_TREES} trees, one thread", table[0]
    race(row, name, lambda: forest.predict(X), lambda: peer.predict(X), target="3")


@pytest.mark.parametrize("name", ["adult", "letter", "california_housing", "text", *LARGE_SETS])
def test_size(figure, name, table, tmp_path):
    """scikit-learn's pickle takes 64 bytes a node, and 8 for each class or mean."""
    kind = getattr(ft, f"RandomForest{task_of(name)}")
    forest = kind(n_trees_for(name)).fit(*table)
    paths = [tmp_path / each for each in ("forest.json", "stump.json", "rows.pickle")]
    ft.save_model(forest, paths[0])
    ft.save_model(kind(1, max_depth=1).fit(*table), paths[1])
    paths[2].write_bytes(pickle.dumps(table[0][:1000]))
    command = [sys.executable, "-m", "benchmarks.load_memory", *paths]
    peak, memory = map(int, subprocess.check_output(command, cwd=ROOT).split())
    sizes = {"file": paths[0].stat().st_size, "pickle": len(pickle.dumps(forest)), "memory": memory}
    n_nodes = sum(tree.node_count for tree in forest.trees_)
    parts = [f"{what} {size / n_nodes:.1f}" for what, size in (sizes | {"loading": peak}).items()]
    theirs = 64 + 8 * forest.trees_[0].n_values
    figure("Bytes for each node of a forest", name, f"{', '.join(parts)}; scikit-learn {theirs}")
    assert max(sizes.values()) <= 20 * n_nodes


def test_against_the_reference(race):
    X, y = make_classification(2_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    ours = ft.DecisionTreeClassifier(max_depth=10, n_jobs=1).fit(X, y)
    reference = ft.reference.DecisionTreeClassifier(max_depth=10).fit(X, y)
    race(
        "Compiled against pure Python, predict",
        "2,000 x 20",
        lambda: ours.predict(X),
        lambda: reference.predict(X),
        peer_name="our reference",
    )
