"""Forests export to SQL, Python and ONNX, and the views of a single tree say that they cannot."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import fasttree as ft
from fasttree.export.descriptions import describe_forest_rules
from tests.export import runtimes
from tests.export.tables import AWKWARD, mixed_probes, mixed_table

X, PROBES = mixed_table(120, 0), mixed_probes(120)
SETTINGS = {"n_estimators": 6, "categorical_features": [AWKWARD[4], AWKWARD[7]]}
LABELS = np.random.default_rng(0).choice(AWKWARD[:3], 120)

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "python", "onnx"])
def run(request):
    run = getattr(runtimes, f"in_{request.param}")
    return partial(run, request.getfixturevalue("postgres")) if request.param == "postgres" else run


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
    gives_leaves, run = run in (runtimes.in_python, runtimes.in_onnx), partial(run, forest, PROBES)
    assert run() == forest.predict(PROBES).tolist()
    assert run(output="probability") == forest.predict_proba(PROBES)[:, -1].tolist()
    if gives_leaves:
        assert run(output="leaf") == forest.apply(PROBES).tolist()
    else:
        with pytest.raises(ValueError, match=r"a leaf for each tree.*estimators_"):
            run(output="leaf")


def test_a_regressors_means_are_the_same_to_the_bit(run):
    y = np.random.default_rng(0).normal(size=120)
    forest = ft.RandomForestRegressor(**SETTINGS).fit(X, y)
    assert run(forest, PROBES) == forest.predict(PROBES).tolist()


def test_trees_of_one_leaf_among_others(run):
    table = pa.table({"x": [0.0, 1.0, 2.0]})
    forest = ft.RandomForestRegressor(12).fit(table, [0, 0, 5])
    assert {tree.get_n_leaves() for tree in forest.estimators_} == {1, 2}
    assert run(forest, table) == forest.predict(table).tolist()


@pytest.mark.parametrize(
    ("labels", "more"),
    [
        ("a", {}),
        ("ab", {}),
        ("ab", {"positive": "a", "costs": {("a", "b"): 1}}),
        ("ab", {"costs": {("a", "b"): 2}}),
        ("ab", {"costs": {("a", "b"): 1e12, ("b", "b"): 0.5}}),
        ("abcd", {}),
        ("abcd", {"costs": {("a", "b"): 2, ("c", "d"): 0, ("d", "a"): 10_000}}),
    ],
)
def test_sql_breaks_ties_as_predict_does(labels, more):
    """Leaves of halves and thirds tie often, though their sums differ in the last bit."""
    rng = np.random.default_rng(0)
    X, probes = (pa.table(list(rng.random((2, n))), names=["u", "v"]) for n in (60, 3000))
    forest = ft.RandomForestClassifier(6, min_samples_leaf=2, **more)
    forest.fit(X, rng.choice(list(labels), 60))
    assert runtimes.in_duckdb(forest, probes) == forest.predict(probes).tolist()


def test_sql_adds_huge_means_without_overflow():
    table = pa.table({"x": [0.0, 1.0, 2.0]})
    forest = ft.RandomForestRegressor(5).fit(table, [1.7e308, 1.1e308, -1.3e308])
    assert runtimes.in_duckdb(forest, table) == forest.predict(table).tolist()


@pytest.mark.parametrize("classes", [2, 3])
def test_sqlite_parses_the_deepest_forest(classes):
    bits = np.arange(2**10)[:, None] >> np.arange(10) & 1
    table = pa.table({f"x{k}": pa.array(bits[:, k], pa.timestamp("us")) for k in range(10)})
    forest = ft.RandomForestClassifier(2, bootstrap=False, max_features=None)
    forest.fit(table, bits.sum(axis=1) % classes)
    assert runtimes.in_sqlite(forest, table[::50]) == forest.predict(table[::50]).tolist()


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "more", "cause"),
    [
        (4, 2, {"n_estimators": 201}, "at most 200 trees, not 201.*n_estimators=200"),
        (1000, 2, {}, r"at most 20,000 leaves.*max_leaf_nodes=200,"),
        (300, 10, {}, r"once for each of 10 classes.*max_leaf_nodes=20,.*probability"),
        (200, 60, {"n_estimators": 200, "max_depth": 1}, "fit it with fewer trees"),
        (404, 101, {"n_estimators": 1}, "at most 100 classes"),
        (9, 3, {"costs": {(0, 1): 1e5}}, "costs of 1 and 100000"),
    ],
)
def test_a_forest_beyond_sql_is_refused(n_rows, n_classes, more, cause):
    rows = np.arange(n_rows)
    forest = ft.RandomForestClassifier(**more).fit({"x": rows}, rows % n_classes)
    with pytest.raises(ValueError, match=cause):
        ft.export.sql(forest)


@pytest.mark.parametrize(
    "view",
    [
        *(ft.export.text, ft.export.rules, ft.export.dot, ft.export.nested_dict),
        *(ft.plot.tree, ft.plot.pruning, partial(ft.explain, X=X[:1])),
    ],
)
def test_a_view_of_a_single_tree_says_so(view):
    forest = ft.RandomForestClassifier(2, max_depth=2).fit(X, LABELS)
    with pytest.raises(ValueError, match=r"single tree, but this is a forest.*estimators_"):
        view(forest)
    if view is not ft.plot.pruning:
        assert view(forest.estimators_[0])


def test_a_forest_names_all_its_exports():
    forest = ft.RandomForestClassifier(2, max_depth=2).fit(X, LABELS)
    assert "Python, ONNX and, up to a size, SQL." in describe_forest_rules(forest)
