"""Today's fits against the last release's: their time, and that the trees are the same."""

from contextlib import closing

import pandas as pd
import pytest

from benchmarks.conftest import ROOT
from benchmarks.fit_process import FitProcess
from benchmarks.tables import REGRESSION_SETS, SIX_SETS

CLASSIFIER, REGRESSOR = "DecisionTreeClassifier", "DecisionTreeRegressor"
SECONDS_EACH = 1.0  # the two sides take turns for about this long each, and their best times count
MIN_ROUNDS = 2

TIMED = {
    "depth 10": {"max_depth": 10},
    "fully grown": {},
    "1,000 leaves": {"max_leaf_nodes": 1000},
}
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
    """The names of the release's arrays that today's last tree does not match, bit for bit."""
    ours, theirs = (side.ask("arrays") for side in sides)

    def bits(array):
        return array.dtype, array.shape, array.tobytes()

    return [name for name in theirs if bits(ours[name]) != bits(theirs[name])]


@pytest.mark.parametrize("limit", TIMED)
@pytest.mark.parametrize("name", SIX_SETS + REGRESSION_SETS)
def test_fit(sides, times, quick, name, table, limit):
    estimator = REGRESSOR if name in REGRESSION_SETS else CLASSIFIER
    for side in sides:
        side.ask("load", *table)
    ours, theirs = [], []
    while len(ours) < MIN_ROUNDS or max(sum(ours), sum(theirs)) < SECONDS_EACH / (
        5 if quick else 1
    ):
        for side, seconds in zip(sides, (ours, theirs), strict=True):
            seconds.append(side.ask("fit", estimator, TIMED[limit]))
    row = f"Fit against the release, {limit}, one thread"
    times(row, name, min(ours), min(theirs), peer_name="the release", target="0.95")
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
    figure("The release's trees, bit for bit", kind, f"{n_same} of {len(index)} sets")
    assert differing == {}
