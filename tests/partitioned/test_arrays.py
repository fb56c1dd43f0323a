"""An array on the workers gives what NumPy's does, and is fetched only where it must be."""

from unittest.mock import patch

import dask
import numpy as np
import pytest
from hypothesis import given, settings

from fasttree import _arrays
from fasttree.partitioned import stored
from fasttree.partitioned.array import PartitionedArray
from fasttree.schema.features import to_features
from tests.partitioned.in_process import opened
from tests.tree.problems import seeds

RECIPES = [
    lambda x, k: np.where(k > 1, x, -x) / 2 + np.abs(x).clip(0.5),
    lambda x, k: x[k == 1],
    lambda x, k: x[3:-2:3],
    lambda x, k: x[::-1][2:],
    lambda x, k: x[1:] - x[:-1],
    lambda x, k: np.concatenate([x[k == 2], k[5:9], x[:0]]),
    lambda x, k: np.concatenate([x[k == 2], x[k == 0]])[np.flatnonzero(x[:4] < 9)],
    lambda x, k: np.cumsum(k),
    lambda x, k: _arrays.places_by_code(k),
    lambda x, k: _arrays.scattered(x[k == 1], np.flatnonzero(k == 1), x),
    lambda x, k: _arrays.scattered(True, slice(4, 11), x),
    lambda x, k: _arrays.looked_up(np.array([5, 6, 7, 8]), k),
    lambda x, k: _arrays.repeated(np.array([0.25, 0.75]), x)[:, 1],
    lambda x, k: _arrays.kept(x * k),
    lambda x, k: _arrays.distinct_sums(x, k * 1.0)[1],
    lambda x, k: _arrays.dealt(np.arange(99, 0, -1).copy, _arrays.places_by_code(k)),
]
REDUCTIONS = [
    lambda x, k: (x.sum(), x.mean(), x.min(), x.max(), np.ptp(x), (k > 2).any(), (k > 0).all()),
    lambda x, k: (x.argmin(), x.argmax(), np.count_nonzero(k), x.min(initial=9, where=k > 1)),
    lambda x, k: (
        x[0],
        x[-1],
        x[k > 9].sum(),
        _arrays.is_ascending(x),
        _arrays.is_ascending(x * 0),
    ),
    lambda x, k: np.bincount(k, x, 6),
    lambda x, k: np.cumsum(k).searchsorted([0, 7, 999], "right"),
    lambda x, k: x[np.array([[9, 0], [-1, 9]])],
]


def both_kinds(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(40, 90))
    x, k = rng.normal(size=n_rows).round(1), rng.integers(0, 4, n_rows)
    cuts = np.sort(rng.integers(0, n_rows, rng.integers(5)))
    return (x, k), opened(to_features(x[:, np.newaxis]), cuts, x=x, k=k)[1:]


@pytest.fixture(autouse=True, scope="module")
def _small_is_large():
    with patch.multiple("fasttree.partitioned.settings", DRIVER_ROWS=0, BUCKET_ROWS=10):
        yield


@settings(max_examples=30)
@given(seeds)
def test_recipes_and_reductions_fetch_no_whole_array(seed):
    plain, held = both_kinds(seed)
    fetch = PartitionedArray.fetch

    def only_few(array, purpose=""):
        assert len(array) <= 4
        return fetch(array)

    with patch.object(PartitionedArray, "fetch", only_few):
        made, reduced = ([each(*held) for each in kind] for kind in (RECIPES, REDUCTIONS))
    for recipe, array in zip(RECIPES, made, strict=True):
        assert isinstance(array, PartitionedArray)
        np.testing.assert_array_equal(np.asarray(array), recipe(*plain), strict=True)
    for reduction, found in zip(REDUCTIONS, reduced, strict=True):
        np.testing.assert_allclose(found, reduction(*plain), atol=1e-12)


def test_anything_else_fetches_it():
    (x, k), (held, _) = both_kinds(0)
    assert np.median(held) == np.median(x)
    assert held.tolist() == x.tolist()
    np.testing.assert_array_equal(held + k, x + k)
    with pytest.raises(IndexError, match="outside"):
        held[len(x)]


def test_it_is_not_fetched_into_a_driver_without_room():
    rows = _arrays.positions(both_kinds(0)[1][0])
    many = np.concatenate([rows] * 20_000)
    with (
        dask.config.set({"fasttree.driver-memory": "300MB"}),
        pytest.raises(ValueError, match=r"sorting needs [\d,]+ rows at hand.* raise it to 1GB"),
    ):
        _arrays.in_memory(many, "sorting")


def test_arrays_beyond_a_workers_room_go_to_a_file_that_goes_with_them(tmp_path):
    arrays = {"a": np.arange(50_000.0)[::2], 3: np.arange(7).astype("M8[us]"), "b": np.ones((0, 2))}
    with patch.multiple(stored._Shelf, folder=str(tmp_path), room=0):
        held = stored.Stored(arrays)
        assert (len(list(tmp_path.iterdir())), held.__sizeof__()) == (1, 0)
        np.testing.assert_equal(held.get(), arrays)
        make, arguments = held.__reduce__()
        np.testing.assert_equal(make(*arguments).get(), arrays)
        del held
    assert list(tmp_path.iterdir()) == []
