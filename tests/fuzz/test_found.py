"""Faults that the fuzzers and the sanitizers found."""

import numpy as np
import pyarrow as pa
import pytest

import fasttree as ft
from fasttree.schema.target import check_weights, to_numbers

pytestmark = pytest.mark.fuzz


def test_a_constant_target_of_many_rows_is_one_leaf():
    X = np.random.default_rng(0).random((2000, 2))
    model = ft.DecisionTreeRegressor().fit(X, np.full(2000, 0.1))
    assert (model.get_n_leaves(), model.predict(X[:1])[0]) == (1, 0.1)


def test_unaligned_targets_and_weights_are_aligned_for_the_kernels():
    y = np.frombuffer(b"\0" + np.float64([1, 2, 3]).tobytes(), offset=1)
    assert to_numbers(y).flags.aligned
    assert check_weights(y, 3).flags.aligned
    X = [[0], [1], [2]]
    assert ft.DecisionTreeRegressor().fit(X, y, y).predict(X).tolist() == [1, 2, 3]


@pytest.mark.parametrize("level", [pa.null(), pa.string(), pa.string_view(), pa.date32()], ids=str)
def test_an_arrow_category_without_chunks_has_no_rows(level):
    column = pa.chunked_array([], pa.dictionary(pa.int32(), level))
    with pytest.raises(ValueError, match="X has no rows"):
        ft.DecisionTreeClassifier().fit({"kind": column}, [])


@pytest.mark.parametrize("seed", range(20))
def test_a_very_light_row_among_equal_targets_gives_the_right_variance(seed):
    """Their mean takes many passes to settle, as it starts from the far row's."""
    rng = np.random.default_rng(seed)
    weights = np.r_[1e-250, rng.random(5), 1]
    X, y = np.arange(7)[:, None], np.r_[1, np.zeros(5), rng.random() * 1e9]
    model = ft.DecisionTreeRegressor().fit(X, y, weights)
    assert model.tree_.impurity[1] == pytest.approx(1e-250 / weights[:6].sum(), abs=0, rel=1e-9)


def test_a_mistyped_number_of_threads_does_not_fill_the_memory():
    X = np.random.default_rng(0).random((3000, 2))
    assert ft.DecisionTreeClassifier(n_jobs=2**31).fit(X, X[:, 0] > 0.5).get_n_leaves() == 2
