"""Forests export to Python and ONNX, and the views of a single tree say that they cannot."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import fasttree as ft
from tests.export import runtimes
from tests.export.tables import AWKWARD, mixed_probes, mixed_table

X, PROBES = mixed_table(120, 0), mixed_probes(120)
SETTINGS = {"n_estimators": 6, "categorical_features": [AWKWARD[4], AWKWARD[7]]}
LABELS = np.random.default_rng(0).choice(AWKWARD[:3], 120)

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
either = pytest.mark.parametrize("run", [runtimes.in_python, runtimes.in_onnx])


@either
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"costs": {(AWKWARD[0], AWKWARD[1]): 3}, "min_samples_leaf": 4},
        {"class_weight": "balanced"},
    ],
    ids=["tied votes", "costs", "class weights"],
)
def test_a_classifiers_labels_probabilities_and_leaves(run, more):
    forest = ft.RandomForestClassifier(**SETTINGS | more).fit(X, LABELS)
    run = partial(run, forest, PROBES)
    assert run() == forest.predict(PROBES).tolist()
    assert run(output="probability") == forest.predict_proba(PROBES)[:, -1].tolist()
    assert run(output="leaf") == forest.apply(PROBES).tolist()


@either
def test_a_regressors_means_are_the_same_to_the_bit(run):
    y = np.random.default_rng(0).normal(size=120)
    forest = ft.RandomForestRegressor(**SETTINGS).fit(X, y)
    assert run(forest, PROBES) == forest.predict(PROBES).tolist()


@either
def test_trees_of_one_leaf_among_others(run):
    table = pa.table({"x": [0.0, 1.0, 2.0]})
    forest = ft.RandomForestRegressor(12).fit(table, [0, 0, 5])
    assert {tree.get_n_leaves() for tree in forest.estimators_} == {1, 2}
    assert run(forest, table) == forest.predict(table).tolist()


@pytest.mark.parametrize(
    "view",
    [
        *(ft.export.text, ft.export.rules, ft.export.dot, ft.export.nested_dict, ft.export.sql),
        *(ft.plot.tree, ft.plot.pruning, partial(ft.explain, X=X[:1])),
    ],
)
def test_a_view_of_a_single_tree_says_so(view):
    forest = ft.RandomForestClassifier(2, max_depth=2).fit(X, LABELS)
    with pytest.raises(ValueError, match=r"single tree, but this is a forest.*estimators_"):
        view(forest)
    if view is not ft.plot.pruning:
        assert view(forest.estimators_[0])
