"""The compact tree gives the same arrays, whether its class shares are sparse or dense."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.reference.growth import apply as reference_apply
from fasttree.tree import flat
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import ARRAYS, Tree


def dense_and_sparse(seed, n_classes):
    """One tree in both forms, and its rows. The weights are whole, so their sums are exact."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=150), rng.integers(0, 6, 150)]
    X[rng.random(X.shape) < 0.1] = np.nan
    y = rng.permutation(150) % n_classes
    weights = rng.integers(1, 4, 150)
    model = ft.DecisionTreeClassifier(min_samples_leaf=3, categorical_features=[1])
    tree = model.fit(X, y, weights).tree_
    counts = np.zeros((tree.node_count, n_classes))
    np.add.at(counts, (model.apply(X), y), weights)
    counts = counts[tree.leaf_nodes]
    offsets = np.append(0, np.count_nonzero(counts, axis=1)).cumsum()
    classes = counts.nonzero()[1].astype(np.uint16)
    leaves = ClassWeights(offsets, classes, counts[counts > 0], n_classes)
    return tree.replace(values=tree.value[:, 0]), tree.replace(values=leaves), X


def assert_same_arrays(tree, expected):
    for name, array in ARRAYS.items():
        assert getattr(tree, name).dtype == array.dtype
        assert not getattr(tree, name).flags.writeable
        assert_array_equal(getattr(tree, name), getattr(expected, name), name)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 3, 70]))
def test_sparse_and_dense_shares_agree(seed, n_classes):
    dense, sparse, _ = dense_and_sparse(seed, n_classes)
    rng = np.random.default_rng(seed)
    nodes, classes = rng.integers(0, dense.node_count, 40), rng.integers(0, n_classes, 40)
    assert_array_equal(sparse.majority_class, dense.majority_class)
    assert_array_equal(sparse.share_of(nodes, classes), dense.value[nodes, 0, classes])
    np.testing.assert_equal(tuple(sparse.class_shares), tuple(dense.class_shares))
    assert "value" not in vars(sparse)
    assert_same_arrays(pickle.loads(pickle.dumps(sparse)), dense)
    top = dense.is_split & (dense.depths < 3)
    assert_same_arrays(sparse.keep_splits(top), dense.keep_splits(top))
    assert_array_equal(sparse.keep_splits(top).value, dense.value[dense.depths <= 3])


def test_a_few_nodes_are_read_without_the_dense_shares(monkeypatch):
    dense, sparse, _ = dense_and_sparse(0, 70)
    monkeypatch.setattr(flat, "_SMALL_VALUE_CELLS", 0)
    assert_array_equal(sparse.values_at([4, 0, 4]), dense.value[[4, 0, 4], 0])
    assert "value" not in vars(sparse)


def test_apply_takes_a_matrix_and_paths_lead_to_its_leaves():
    tree, _, X = dense_and_sparse(1, 3)
    leaves = tree.apply(X)
    assert_array_equal(leaves, tree.apply([X[:, :1], X[:, 1:]]))
    assert_array_equal(leaves, tree.apply(X.tolist()))
    offsets, nodes = tree.paths_to(leaves)
    assert_array_equal(nodes[offsets[1:] - 1], leaves)
    assert_allclose(np.bincount(nodes), tree.n_node_samples)
    assert_array_equal(tree.decision_path(X).toarray().sum(axis=0), tree.n_node_samples)
    assert (tree.n_classes.tolist(), tree.n_outputs, tree.capacity) == ([3], 1, tree.node_count)


@pytest.mark.parametrize("is_split", [[], [1], [0, 0], [1, 0], [0, 1, 0], [1, 0, 0, 0], [1, 1, 0]])
def test_nodes_that_make_no_tree_are_refused(is_split):
    tree = dense_and_sparse(0, 2)[0].replace(is_split=np.array(is_split, bool))
    with pytest.raises(ValueError, match="one tree"):
        _ = tree.children_right


def test_the_public_arrays_make_the_same_tree():
    tree = dense_and_sparse(2, 3)[1]
    assert_same_arrays(Tree(**{name: getattr(tree, name) for name in ARRAYS}), tree)


@pytest.mark.parametrize("n_levels", [31, 33, 300, 5000])
def test_levels_are_followed_whether_a_split_saw_many_of_them_or_few(n_levels):
    rng = np.random.default_rng(n_levels)
    X = np.c_[np.arange(5000) % n_levels, rng.normal(size=5000)]
    model = ft.DecisionTreeRegressor(categorical_features=[0]).fit(X, rng.normal(size=5000))
    unseen = np.c_[rng.choice([-1, np.nan, n_levels, 65_535, 1e9], 500), X[:500, 1]]
    rows = np.r_[X[:1000], rng.permuted(X[:1000], axis=0), unseen]
    for block in rows, rows.astype(np.float32):
        assert_array_equal(model.tree_.apply(block), reference_apply(model.tree_, [block]))
