"""One fit, timed as the whole public call."""

import numpy as np
import pytest
from sklearn import tree as sklearn
from sklearn.datasets import make_classification

import fasttree as ft
from benchmarks.tables import FULL_SKLEARN_TREES, REGRESSION_SETS, SIX_SETS

DEPTHS = {10: "depth 10", None: "fully grown"}


def ours(**settings):
    return ft.DecisionTreeClassifier(**{"n_jobs": 1} | settings)


def theirs(**settings):
    return sklearn.DecisionTreeClassifier(criterion="entropy", random_state=0, **settings)


@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize(("depth", "target"), [(10, "50; each 12"), (None, "35; each 10")])
def test_entropy(race, name, table, depth, target):
    peer = theirs(max_depth=depth)
    race(
        f"Entropy fit, {DEPTHS[depth]}, one thread",
        name,
        lambda: ours(max_depth=depth).fit(*table),
        lambda: peer.fit(*table),
        target=target,
    )
    if depth is None:
        FULL_SKLEARN_TREES[name] = peer


@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("kind", ["Gini", "Uneven weights"])
def test_other_kinds_of_fit(race, name, table, depth, kind):
    criterion, weights = "gini", None
    if kind != "Gini":
        criterion, weights = "entropy", np.random.default_rng(0).lognormal(size=len(table[1]))
    race(
        f"{kind}, {DEPTHS[depth]}, one thread",
        name,
        lambda: ours(criterion=criterion, max_depth=depth).fit(*table, weights),
        lambda: ours(max_depth=depth).fit(*table),
        peer_name="our entropy fit",
        target="0.67",
    )


@pytest.mark.parametrize("name", REGRESSION_SETS)
@pytest.mark.parametrize(("depth", "target"), [(10, "20"), (None, "8")])
def test_regression(race, name, table, depth, target):
    race(
        f"Regression fit, {DEPTHS[depth]}, one thread",
        name,
        lambda: ft.DecisionTreeRegressor(max_depth=depth, n_jobs=1).fit(*table),
        lambda: sklearn.DecisionTreeRegressor(max_depth=depth, random_state=0).fit(*table),
        target=target,
    )


@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize("depth", DEPTHS)
def test_two_threads(race, name, table, depth):
    race(
        f"Two threads, {DEPTHS[depth]}",
        name,
        lambda: ours(max_depth=depth, n_jobs=2).fit(*table),
        lambda: ours(max_depth=depth).fit(*table),
        peer_name="our one thread",
        target="1.6",
    )


@pytest.mark.parametrize("name", SIX_SETS)
def test_self_tuning(race, name, table):
    race(
        'prune="cv", one thread',
        name,
        lambda: ours(prune="cv").fit(*table),
        lambda: ours().fit(*table),
        peer_name="our full fit",
        target="0.091",
    )


def test_pima(race, data_dir):
    rows = np.loadtxt(data_dir / "classic" / "pima-indians-diabetes.csv", delimiter=",")
    X, y = rows[:, :-1].astype(np.float32), rows[:, -1].astype(int)
    race(
        "Small table, fully grown",
        "Pima, 768 x 8",
        lambda: ours().fit(X, y),
        lambda: theirs().fit(X, y),
        target="5",
    )


def test_reference(race, quick):
    n_rows = 2_000 if quick else 20_000
    X, y = make_classification(n_rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    race(
        "Compiled against pure Python, depth 10",
        f"{n_rows:,} x 20",
        lambda: ours(max_depth=10).fit(X, y),
        lambda: ft.reference.DecisionTreeClassifier(max_depth=10).fit(X, y),
        peer_name="our reference",
    )
