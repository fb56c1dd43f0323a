"""Today's fits against the last release's: their time, and that the trees are the same."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from benchmarks.conftest import ROOT
from benchmarks.fit_process import FitProcess
from benchmarks.tables import ORDINARY_SETS, REGRESSION_SETS, SIX_SETS, task_of

CLASSIFIER, REGRESSOR = "DecisionTreeClassifier", "DecisionTreeRegressor"
SECONDS_EACH = 1.0  # the two sides take turns for about this long each, and their best times count

TIMED = {
    "depth 10": {"max_depth": 10},
    "fully grown": {},
    "1,000 leaves": {"max_leaf_nodes": 1000},
}
TARGETS = {
    ("Regressor", "depth 10"): "1.3",
    ("Regressor", "fully grown"): "1.5",
    ("Classifier", "fully grown"): "1.15",
}
FORESTS = {"a forest": {}, "extra trees": {"splitter": "random", "bootstrap": False}}
ON_THE_SUITE = {
    "plain": {},
    'prune="cv"': {"prune": "cv", "random_state": 0},
    'prune="1se"': {"prune": "1se", "random_state": 0},
    'prune="auto"': {"prune": "auto", "random_state": 0},
    "Gini": {"criterion": "gini"},
}


@pytest.fixture(scope="module")
def sides(release):
    with closing(FitProcess(ROOT)) as ours, closing(FitProcess(release)) as theirs:
        yield ours, theirs


def differing_arrays(sides):
    """The names of the release's arrays that today's last tree does not match.

    The splits must be the same bit for bit. Impurities and means are float sums, and may be rounded
    in another way.
    """
    ours, theirs = (side.ask("arrays") for side in sides)

    def is_same(name, one, other):
        if (one.dtype, one.shape) != (other.dtype, other.shape):
            return False
        if name in ("impurity", "value"):
            return np.allclose(one, other, rtol=1e-9, atol=1e-12 * np.abs(other).max())
        return one.tobytes() == other.tobytes()

    return [name for name in theirs if not is_same(name, ours[name], theirs[name])]


def best_times(sides, table, estimator, settings, quick, min_rounds=2):
    for side in sides:
        side.ask("load", *table)
    ours, theirs = [], []
    while len(ours) < min_rounds or sum(theirs) < SECONDS_EACH / (5 if quick else 1):
        for side, seconds in zip(sides, (ours, theirs), strict=True):
            seconds.append(side.ask("fit", estimator, settings))
    return min(ours), min(theirs)


@pytest.mark.parametrize("limit", TIMED)
@pytest.mark.parametrize("name", SIX_SETS + REGRESSION_SETS)
def test_fit(sides, times, quick, name, table, limit):
    task = task_of(name)
    seconds = best_times(sides, table, f"DecisionTree{task}", TIMED[limit], quick)
    row = f"Fit a {task.lower()} against the release, {limit}, one thread"
    times(row, name, *seconds, peer_name="the release", target=TARGETS.get((task, limit), "1"))
    assert differing_arrays(sides) == []


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("name", ORDINARY_SETS + SIX_SETS + REGRESSION_SETS)
def test_forest(sides, times, quick, name, table, kind):
    task, is_large = task_of(name), name not in ORDINARY_SETS
    settings = FORESTS[kind] | {"n_estimators": 20 if is_large else 100}
    seconds = best_times(sides, table, f"RandomForest{task}", settings, quick, 2 - is_large)
    row = f"Fit {kind} against the release: {task.lower()}, {'large' if is_large else 'ordinary'}"
    target = "2.5" if kind == "extra trees" else "1.5" if is_large else "2"
    times(row, name, *seconds, peer_name="the release", target=target)
    # The release searched sets of levels even where they differed only by chance.
    if kind == "extra trees" or isinstance(table[0], np.ndarray):
        assert differing_arrays(sides) == []


@pytest.mark.parametrize("kind", ON_THE_SUITE)
def test_same_trees_on_the_suite(sides, figure, data_dir, quick, kind):
    index = pd.read_csv(data_dir / "suite" / "index.csv")
    if kind == "Gini":
        index = index[index["task"] == "classification"]
    if quick:
        index = index[index["rows"] < 1000]
    differing = {}
    for name, task in zip(index["name"], index["task"], strict=True):
        X = pd.read_csv(data_dir / "suite" / f"{name}.csv", keep_default_na=False, na_values=[""])
        y = X.pop(X.columns[-1]).to_numpy()
        for side in sides:
            side.ask("load", X, y)
            side.ask("fit", REGRESSOR if task == "regression" else CLASSIFIER, ON_THE_SUITE[kind])
        if arrays := differing_arrays(sides):
            differing[name] = arrays
    n_same = len(index) - len(differing)
    figure("The release's trees", kind, f"{n_same} of {len(index)} sets")
    assert differing == {}
