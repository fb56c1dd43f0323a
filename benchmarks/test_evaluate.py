"""The main job: 10-fold cross-validation of a tree of depth 10."""

import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")


@pytest.mark.parametrize("name", ["synthetic", "covertype", "sports_activities"])
def test_against_cross_val_score(race, name, table):
    theirs = DecisionTreeClassifier(criterion="entropy", max_depth=10, random_state=0)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    cross_val_score(DummyClassifier(), *table, cv=folds, n_jobs=-1)  # starts the peer's workers
    race(
        "10-fold evaluation, depth 10, all cores",
        name,
        lambda: ft.evaluate(ft.DecisionTreeClassifier(max_depth=10), *table),
        lambda: cross_val_score(theirs, *table, cv=folds, n_jobs=-1),
        target="60",
    )


def test_against_the_reference(race):
    X, y = make_classification(400, 20, n_informative=10, flip_y=0.1, random_state=0)
    race(
        "Compiled against pure Python, 10-fold evaluation",
        "400 x 20",
        lambda: ft.evaluate(ft.DecisionTreeClassifier(max_depth=10), X, y, n_jobs=1),
        lambda: ft.evaluate(ft.reference.DecisionTreeClassifier(max_depth=10), X, y, n_jobs=1),
        peer_name="our reference",
    )
