"""Packed trees give back what went in, and send each row where the plain definition does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree._core.fitted.packed import PackedTree
from fasttree.reference.growth import apply as reference_apply
from fasttree.tree.criteria import criterion_named
from fasttree.tree.ensemble import Ensemble, pack
from fasttree.tree.flat import ARRAYS, STORED, Tree
from fasttree.tree.training import SIMD_LEVELS

STATISTICS = ("impurity", "weighted_n_node_samples", "value")
ODD_CELLS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -1e-40, 3.5e38, -1e300, 1e300]


def awkward_cells(rng, n_rows):
    """Numbers that float32 cannot tell apart or cannot hold, and few, 60 and 3,000 levels."""
    columns = [
        rng.normal(size=n_rows),
        rng.integers(-9, 9, n_rows) / 10,
        1.7e15 + rng.integers(0, 1000, n_rows),
        rng.choice(ODD_CELLS, n_rows),
        rng.normal(size=n_rows) * 1e-42,
        rng.integers(-5, 5, n_rows),
        *(rng.integers(0, n_levels, n_rows) for n_levels in (3, 66, 3000)),
    ]
    return np.column_stack(columns)


def grown(seed, kind, has_levels, n_rows=400, **arguments):
    rng = np.random.default_rng(seed)
    X = awkward_cells(rng, n_rows)[:, : 9 if has_levels else 6]
    y = rng.integers(0, 4, n_rows) if kind == "Classifier" else rng.exponential(size=n_rows)
    weights = [None, rng.integers(1, 40, n_rows), rng.random(n_rows)][seed % 3]
    model = getattr(ft, f"DecisionTree{kind}")(
        categorical_features=[6, 7, 8] if has_levels else "auto", max_features=2, **arguments
    )
    model.set_params(random_state=seed).fit(X, y, weights)
    return model.tree_, np.hstack(model._table_of(X).features.blocks).astype(float)


def probes(rng, tree, X, n_rows):
    """Training cells, thresholds, and their neighbours as doubles and as floats."""
    cells = rng.permuted(X[rng.integers(len(X), size=n_rows)], axis=0)
    for column in range(6):
        if len(own := tree.threshold[tree.feature == column]):
            with np.errstate(over="ignore"):
                near = [own, own.astype(np.float32)]
                near += [np.nextafter(each, to) for each in near for to in (np.inf, -np.inf)]
            rows = rng.random(n_rows) < 0.5
            cells[rows, column] = rng.choice(np.concatenate([*near, ODD_CELLS]), rows.sum())
    cells[:, 6:][rng.random(cells[:, 6:].shape) < 0.1] = rng.choice([np.nan, -1, 63, 65_535])
    return cells


def layouts(cells):
    with np.errstate(over="ignore"):
        narrow = cells.astype(np.float32)
    for block in cells, narrow:
        yield from (
            [block],
            [np.asfortranarray(block)],
            [block[::-1]],
            [block[:, :2], block[:, 2:]],
            [block.repeat(2, axis=1)[:, ::2]],
        )
    yield [narrow[:, :2], cells[:, 2:]]
    yield [cells[:, :1].copy(), cells[:, 1:]]


@settings(max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 2**30),
    simd=st.sampled_from(SIMD_LEVELS),
    has_levels=st.booleans(),
    max_depth=st.sampled_from([1, 2, None, None]),
    n_rows=st.sampled_from([0, 1, 7, 40, 101, 256, 530]),
)
def test_rows_reach_the_reference_s_leaves(seed, simd, has_levels, max_depth, n_rows):
    rng = np.random.default_rng(seed)
    tree, X = grown(seed, "Classifier", has_levels, max_depth=max_depth)
    trees = [tree, tree.keep_splits(tree.is_split & (tree.depths < seed % 4)), tree.replace()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTTREE_CPU", simd)
        forest = Ensemble([pack(each, True) for each in trees], None, None)
        alone = Ensemble(forest.trees[:1], None, None)
        for blocks in layouts(probes(rng, tree, X, n_rows)):
            expected = [reference_apply(each, blocks) for each in trees]
            rows = rng.integers(n_rows or 1, size=n_rows)
            assert_array_equal(tree.apply(blocks), expected[0])
            assert_array_equal(tree.apply(blocks, rows), expected[0][rows])
            assert_array_equal(forest.apply(blocks, 1).T, expected)
            means = sum(map(Tree.values_at, trees, expected)) / 3
            assert_array_equal(forest.means(blocks, None, 1), means)
            assert_array_equal(forest.means(blocks, rows, 1), means[rows])
            assert_array_equal(alone.means(blocks, None, 1), tree.values_at(expected[0]))


@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_a_tree_with_far_children_beside_a_small_one(simd, monkeypatch):
    monkeypatch.setenv("FASTTREE_CPU", simd)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 2))
    y = X[:, 0] + X[:, 1] / 100
    trees = [ft.DecisionTreeRegressor(max_depth=depth).fit(X, y).tree_ for depth in (None, 3)]
    forest = Ensemble([pack(tree, True) for tree in trees], None, None)
    assert_array_equal(forest.unpacked(0).threshold, trees[0].threshold)
    for n_rows in 3, 1000:
        for blocks in layouts(rng.normal(size=(n_rows, 2)).repeat([1, 20], axis=1)):
            expected = [reference_apply(tree, blocks) for tree in trees]
            assert_array_equal(forest.apply(blocks, 2).T, expected)
            assert_array_equal(trees[0].apply(blocks), expected[0])


@settings(max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 2**30),
    criterion=st.sampled_from(["entropy", "gini", "squared_error", "poisson"]),
    has_levels=st.booleans(),
    min_samples_leaf=st.sampled_from([1, 5, 30, 400]),
    keeps_inner=st.booleans(),
)
def test_a_tree_comes_back(seed, criterion, has_levels, min_samples_leaf, keeps_inner):
    kind = "Classifier" if criterion in ("entropy", "gini") else "Regressor"
    tree = grown(seed, kind, has_levels, criterion=criterion, min_samples_leaf=min_samples_leaf)[0]
    again = Ensemble([pack(tree, keeps_inner)], criterion_named(criterion), None).unpacked(0)
    assert_array_equal(again.value[tree.leaf_nodes], tree.value[tree.leaf_nodes])
    for name in ARRAYS:
        if name in STATISTICS and not keeps_inner:
            assert_allclose(getattr(again, name), getattr(tree, name), rtol=1e-10, atol=1e-13)
        else:
            assert getattr(again, name).tobytes() == getattr(tree, name).tobytes(), name


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1.7e308])
def test_the_splits_of_extreme_targets_come_back(scale):
    rng = np.random.default_rng(0)
    y = rng.uniform(-1, 1, 50) * scale
    tree = ft.DecisionTreeRegressor().fit(rng.random((50, 1)), y).tree_
    again = Ensemble([pack(tree, False)], criterion_named("squared_error"), None).unpacked(0)
    assert_allclose(again.value / scale, tree.value / scale, atol=1e-14)
    assert_allclose(again.impurity, tree.impurity, atol=1e-320)


@settings(max_examples=200, deadline=None)
@given(st.sampled_from(sorted(STORED)), st.integers(0, 2**30), st.integers(-2, 70))
def test_arrays_that_are_no_tree_are_refused_or_harmless(name, seed, item):
    tree, X = grown(0, "Classifier", True, n_rows=30)
    array = tree.stored[name].copy()
    array[seed % len(array)] = np.array(item).astype(array.dtype)
    stored = tree.stored | {name: array[: len(array) - (seed % 7 == 0)]}
    try:
        forest = Ensemble([PackedTree(stored, tree.stored_values)], None, None)
        leaves = forest.apply([X.repeat(5, axis=0)], 1)
    except ValueError:
        return
    assert not forest.as_packed(0).is_split[leaves].any()
