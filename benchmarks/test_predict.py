"""Prediction by each library's own fully grown tree."""

import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft
from benchmarks.tables import FULL_SKLEARN_TREES, SIX_SETS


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
