"""Ordered categories of any library become ranks, and any spelling of their levels finds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from fasttree.schema.features import conform, to_features
from fasttree.schema.target import encode_labels

ORDER = ("awful", "poor", "fair", "fine", "good")
CELLS, RANKS = ["good", "poor", None, "fair"], [4, 1, np.nan, 2]


def ordered(cells=CELLS, order=ORDER):
    return pd.Categorical(cells, order, ordered=True)


def frame():
    return pd.DataFrame({"state": ordered()})


ORDINAL = {
    "pandas": frame,
    "dict": lambda: {"state": ordered()},
    "pandas on Arrow": lambda: pa.table(frame()).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame({"state": pl.Series(CELLS, dtype=pl.Enum(ORDER))}),
    "Arrow": lambda: pa.table(frame()),
    "Arrow batch": lambda: pa.record_batch(frame()),
    "Arrow chunks": lambda: pa.Table.from_batches(pa.table(frame()).to_batches(1)),
    "features": lambda: to_features(frame()),
}
OTHERS = {
    "text": lambda: {"state": CELLS},
    "rows": lambda: [[cell] for cell in CELLS],
    "unordered": lambda: {"state": pd.Categorical(CELLS)},
    "reversed": lambda: {"state": ordered(order=ORDER[::-1])},
    "other categories": lambda: {"state": ordered(order=["good", "new", "fair", "poor"])},
    "a new level": lambda: {"state": [cell or "superb" for cell in CELLS]},
    "reversed features": lambda: to_features({"state": ordered(order=ORDER[::-1])}),
    "features of text": lambda: to_features({"state": CELLS}),
}


@pytest.mark.parametrize("form", ORDINAL)
def test_every_declared_level_has_its_rank(form):
    for features in to_features(ORDINAL[form]()), to_features(ORDINAL[form](), [False]):
        (column,) = features.columns
        assert (column.kind, column.levels, column.source_type) == ("ordinal", ORDER, "text")
        assert_array_equal(features.blocks[0][:, 0], RANKS)
        assert np.asarray(features)[:, 0].tolist() == CELLS
        assert features.columns.n_levels.tolist() == [0]
        assert not features.columns.levels


@pytest.mark.parametrize("form", ORDINAL)
def test_categorical_features_drops_the_order(form):
    X = to_features(ORDINAL[form](), ["state"])
    assert X.columns[0].kind == "categorical"
    assert list(X.columns[0].levels) == sorted(X.columns[0].levels)
    assert np.asarray(X)[:, 0].tolist() == CELLS


@pytest.mark.parametrize("form", ORDINAL | OTHERS)
def test_the_models_columns_decide_at_prediction(form):
    X = (ORDINAL | OTHERS)[form]()
    assert_array_equal(conform(X, to_features(frame()).columns).blocks[0][:, 0], RANKS)
    assert_array_equal(
        conform(X, to_features({"state": CELLS}).columns).column(0), [1, 2, np.nan, 0]
    )


def test_levels_that_are_numbers_keep_their_declared_order():
    X = to_features({"n": ordered([1, 3, 2], [3, 1, 2])})
    assert X.columns[0].levels == (3, 1, 2)
    assert_array_equal(conform(np.array([[2.0], [3], [0]]), X.columns).column(0), [2, 0, np.nan])
    assert_array_equal(conform(X, to_features({"n": [7]}).columns).column(0), [1, 3, 2])


def test_intervals_are_in_the_order_of_their_numbers():
    X = to_features({"age": pd.cut([50, 7], [0, 5, 10, 100])})
    assert X.columns[0].levels == ("(0, 5]", "(5, 10]", "(10, 100]")
    assert X.column(0).tolist() == [2, 1]


def test_ranks_are_not_taken_for_levels():
    with pytest.raises(ValueError, match="'state' holds numbers"):
        conform({"state": [1, 2]}, to_features(frame()).columns)


def test_an_ordinal_column_may_have_any_number_of_levels():
    X = to_features({"n": pd.Categorical.from_codes([69_999, -1], range(70_000), True)}, "auto", 9)
    assert_array_equal(X.column(0), [69_999, np.nan])


def test_chunks_in_two_orders_cannot_be_learnt_from():
    X = pa.table(
        {"state": pa.chunked_array([pa.array(ordered(order=o)) for o in (ORDER, ORDER[::-1])])}
    )
    with pytest.raises(ValueError, match=r"'state' has the order 'awful', .* and 'good', "):
        to_features(X)
    assert_array_equal(conform(X, to_features(frame()).columns).column(0), RANKS * 2)
    assert to_features(X, ["state"]).columns[0].levels == ("fair", "good", "poor")


def test_an_order_of_no_levels_is_none():
    for values in [], [None]:
        cells = pa.DictionaryArray.from_arrays(
            pa.nulls(2, "int8"), pa.array(values, "str"), ordered=True
        )
        assert to_features({"state": cells}).columns[0].kind == "categorical"


def test_an_ordered_target_has_the_sorted_classes_that_occur():
    assert encode_labels(pd.Series(ordered(["poor", "good"]))).classes.tolist() == ["good", "poor"]
