import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from fasttree.schema import containers
from fasttree.schema.columns import Column
from fasttree.schema.features import conform, to_features

NAN, DAY = np.nan, 864e8
CELLS = {
    "size": [1.5, None, -2.0, 1.5],
    "count": [3, 1, None, 2],
    "wood": [None, "oak", "ash", "oak"],
    "dry": [True, None, False, True],
    "cut": [dt.datetime(1970, 1, 3), dt.datetime(1969, 12, 31, 12), None, dt.datetime(1970, 1, 1)],
}
KINDS = ["numeric", "numeric", "categorical", "numeric", "date"]
NUMBERS = [
    [1.5, NAN, -2, 1.5],
    [3, 1, NAN, 2],
    [NAN, 1, 0, 1],
    [1, NAN, 0, 1],
    [2 * DAY, -DAY / 2, NAN, 0],
]
ROWS = [list(row) for row in zip(*CELLS.values(), strict=True)]
DECLARED = ["yew", "oak", "ash"]

NAMED = {
    "dict": lambda: CELLS,
    "records": lambda: [dict(zip(CELLS, row, strict=True)) for row in ROWS],
    "pandas rows": lambda: [row for _, row in pd.DataFrame(CELLS).iterrows()],
    "dict of series": lambda: dict(pd.DataFrame(CELLS).items()),
    "dict of Arrow arrays": lambda: {name: pa.array(cells) for name, cells in CELLS.items()},
    "structured": lambda: np.array([*map(tuple, ROWS)], [(name, object) for name in CELLS]),
    "pandas": lambda: pd.DataFrame(CELLS, index=[9, 9, 2, 0]),
    "pandas objects": lambda: pd.DataFrame(CELLS).convert_dtypes().astype(object),
    "pandas nullable": lambda: pd.DataFrame(CELLS).convert_dtypes(),
    "pandas on Arrow": lambda: pa.table(CELLS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas Python text": lambda: pd.DataFrame(CELLS).astype({"wood": "string[python]"}),
    "pandas category": lambda: pd.DataFrame(CELLS).astype({"wood": pd.CategoricalDtype(DECLARED)}),
    "polars": lambda: pl.DataFrame(CELLS),
    "polars category": lambda: pl.DataFrame(CELLS).cast({"wood": pl.Categorical}),
    "Arrow": lambda: pa.table(CELLS),
    "Arrow batch": lambda: pa.record_batch(CELLS),
    "Arrow chunks": lambda: pa.Table.from_batches(pa.table(CELLS).to_batches(1)),
    "Arrow dictionary": lambda: pa.table(NAMED["pandas category"]()),
    "features": lambda: to_features(CELLS),
}
UNNAMED = {
    "rows": lambda: ROWS,
    "tuples": lambda: tuple(map(tuple, ROWS)),
    "objects": lambda: np.array(ROWS, object),
    "features as an array": lambda: np.asarray(to_features(CELLS)),
}


def numbers(features):
    return [features.column(index) for index in range(len(features.columns))]


@pytest.mark.parametrize("form", NAMED | UNNAMED)
def test_every_container_gives_the_same_columns(form):
    X = (NAMED | UNNAMED)[form]()
    before = repr(X)
    features = to_features(X)
    assert [column.kind for column in features.columns] == KINDS
    assert features.columns[2].levels == ("ash", "oak")
    assert [column.is_boolean for column in features.columns] == [name == "dry" for name in CELLS]
    assert features.named == (form in NAMED)
    assert features.columns[1].name == ("count" if features.named else "x1")
    assert_array_equal(numbers(features), NUMBERS)
    assert_array_equal(numbers(conform(X, to_features(CELLS).columns)), NUMBERS)
    assert repr(X) == before


@pytest.mark.parametrize("dtype", "?bBhHiIlLqQfd")
def test_arrays_are_not_copied(dtype):
    whole = np.arange(24).reshape(6, 4).astype(dtype)
    for X in whole, np.asfortranarray(whole), whole[::-2, 1::2], np.broadcast_to(whole[0], (3, 4)):
        features = to_features(X)
        assert features.columns[0].is_boolean == (dtype == "?")
        assert features.blocks[0] is conform(X, features.columns, False).blocks[0] is X


def test_numeric_columns_of_frames_are_not_copied():
    cells = np.arange(9, dtype=np.float32)
    frames = (
        pd.DataFrame({"a": cells}, copy=False),
        pl.DataFrame({"a": cells}),
        pa.table([cells], ["a"]),
    )
    for X in {"a": cells}, *frames:
        assert np.shares_memory(to_features(X).blocks[0], cells)
    matrix = cells.reshape(3, 3)
    assert np.shares_memory(to_features(matrix, [0]).blocks[1], cells)


@pytest.mark.parametrize(
    ("given", "read"), [("f2", "f4"), ("g", "f8"), (">f4", "f4"), (">i2", "i2")]
)
def test_rare_number_types_are_converted(given, read):
    block = to_features(np.array([[1], [3]], given)).blocks[0]
    assert (block.dtype, block.tolist()) == (read, [[1], [3]])


NOON = dt.datetime(1970, 1, 2, 12)
EAST = dt.timezone(dt.timedelta(hours=12))


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    ("cell", "kind", "number"),
    [
        (NOON.date(), "date", DAY),
        (NOON.replace(tzinfo=EAST), "date", DAY),
        (dt.timedelta(minutes=1.5), "numeric", 90),
        (dt.time(6, 30), "numeric", 6.5),
        (Decimal("1.25"), "numeric", 1.25),
        (2**40 + 1, "numeric", 2**40 + 1),
        (None, "numeric", NAN),
    ],
)
def test_each_type_of_cell(hold, cell, kind, number):
    features = to_features({"a": hold([cell, None])})
    assert features.columns == (Column("a", kind),)
    assert_array_equal(features.column(0), [number, NAN])


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
def test_the_unit_of_dates_does_not_matter(unit):
    X = np.array([["1970-01-02"], ["NaT"]], f"M8[{unit}]")
    assert_array_equal(numbers(to_features(X)), [[DAY, NAN]])
    assert_array_equal(numbers(to_features(X[:1])), [[DAY]])


def test_masked_cells_are_missing():
    assert_array_equal(numbers(to_features(np.ma.masked_equal([[1], [9]], 9))), [[1, NAN]])


def test_masked_dates_stay_dates():
    features = to_features(np.ma.array(np.array([[1], [2]], "M8[D]").astype("M8[ns]"), mask=[0, 1]))
    assert features.columns[0].kind == "date"
    assert_array_equal(numbers(features), [[DAY, NAN]])


def test_a_period_is_the_date_of_its_start():
    features = to_features(pd.DataFrame({"a": pd.PeriodIndex(["1970-02", None], freq="M")}))
    assert features.columns == (Column("a", "date"),)
    assert_array_equal(numbers(features), [[31 * DAY, NAN]])


@pytest.mark.parametrize("hold", [list, pd.array, pl.Series, pa.array])
@pytest.mark.parametrize("levels", [(2**60, 2**60 + 1), (False, True)])
def test_a_missing_value_changes_no_level(hold, levels):
    features = to_features({"a": hold([*levels, None])}, ["a"])
    assert repr(features.columns[0].levels) == repr(levels)
    assert_array_equal(features.column(0), [0, 1, NAN])


def test_long_codes_in_rows_are_not_rounded_by_the_floats_beside_them():
    features = to_features([[2**60, 0.5], [2**60 + 1, 0.5], [NAN, 1]], [0])
    assert features.columns[0].levels == (2**60, 2**60 + 1)


def test_numbers_beside_text_stay_numbers():
    features = to_features([[1, "b"], [NAN, NAN], [2.5, "a"]])
    assert_array_equal(numbers(features), [[1, NAN, 2.5], [1, NAN, 0]])


@pytest.mark.parametrize("wanted", [["b"], [1], np.array([False, True]), ("b", 1)])
def test_columns_named_as_categorical(wanted):
    features = to_features({"a": [1, 2, 3, 4], "b": [10.0, NAN, -0.0, 0.0]}, wanted)
    assert features.columns == (Column("a"), Column("b", "categorical", (0, 10)))
    assert_array_equal(features.column(1), [1, NAN, 0, 0])
    later = conform({"a": [1, 1, 1], "b": np.array([10, 7, 0], np.uint8)}, features.columns)
    assert_array_equal(later.column(1), [1, NAN, 0])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["5more", 3, 2.5], (2.5, 3, "5more")),
        ([True, None, False], (False, True)),
        ([NOON, NOON.date()], ("1970-01-02", "1970-01-02T12:00")),
        (np.array([NOON, None], "M8[ns]"), ("1970-01-02T12:00",)),
        (np.array([b"b", b"a"]), ("a", "b")),
        (pd.cut([1, 6], [0, 5, 9]), ("(0, 5]", "(5, 9]")),
        (pa.array([7, 2, None]).dictionary_encode(), (2, 7)),
        (np.array([2**63 + 1, 2**63], np.uint64), (2**63, 2**63 + 1)),
    ],
)
def test_levels_are_plain_sorted_values(cells, levels):
    assert repr(to_features({"a": cells}, ["a"]).columns[0].levels) == repr(levels)


def test_arrow_chunks_may_each_have_a_dictionary_with_repeats():
    chunks = [
        pa.DictionaryArray.from_arrays([1, 0, 2], ["b", "a", "b"]),
        pa.DictionaryArray.from_arrays([None, 1], ["unused", "c"]),
    ]
    for n_chunks in 1, 2:
        features = to_features({"a": pa.chunked_array(chunks[:n_chunks])})
        assert_array_equal(features.column(0), [0, 1, 1, NAN, 2][: features.n_rows])


def test_arrow_dictionaries_may_outgrow_their_indexes_and_hold_a_null():
    indexes = pa.array(range(100), pa.int8())
    names = [[f"{chunk}{n:02}" for n in range(99)] + [None] for chunk in "ab"]
    chunks = [pa.DictionaryArray.from_arrays(indexes, levels) for levels in names]
    features = to_features(pa.table({"a": pa.chunked_array(chunks)}))
    assert np.asarray(features)[:, 0].tolist() == names[0] + names[1]


@pytest.mark.parametrize("hold", [pa.array, pl.Series, pd.arrays.ArrowExtensionArray])
def test_times_of_day_in_nanoseconds(hold):
    times = pa.array([5400 * 10**9 + 1, None], pa.time64("ns"))
    assert_array_equal(to_features({"a": hold(times)}).column(0), [1.5, NAN])


@pytest.mark.parametrize("hold", [list, pa.array, pl.Series])
def test_decimals_round_as_their_text_does(hold):
    assert to_features({"a": hold([Decimal("0.35")])}).column(0) == 0.35


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dok", "lil"])
def test_a_sparse_matrix_is_made_dense_in_pieces(form, monkeypatch):
    monkeypatch.setattr(containers, "_PIECE_BYTES", 24)
    dense = np.float32([[0, 1, 0], [NAN, 0, 2], [0, 0, 0], [3, 0, 0], [0, 0, 4]])
    sparse = scipy.sparse.csr_array(dense).asformat(form)
    features = to_features(sparse)
    assert features.blocks[0].dtype == np.float32
    assert_array_equal(features.blocks[0], dense)
    assert_array_equal(conform(sparse, features.columns, False).blocks[0], dense)
    assert [len(piece) for piece in containers.dense_pieces(sparse)] == [2, 2, 1]


def test_columns_are_matched_by_name_and_others_are_not_read():
    columns = to_features(pd.DataFrame({7: [1.0], 0: ["a"]})).columns
    later = conform(pd.DataFrame({"junk": [{}, {}], 0: ["new", "a"], 7: [5, 6]}), columns)
    assert_array_equal(numbers(later), [[5, 6], [NAN, 0]])


def test_without_names_on_either_side_columns_are_matched_in_order():
    columns = to_features([[1, 2]]).columns
    assert_array_equal(numbers(conform({"x1": [5], "x0": [6]}, columns, named=False)), [[5], [6]])


@pytest.mark.parametrize("missing", [[None], [NAN], pl.Series([None], dtype=pl.String), [pd.NaT]])
def test_a_column_of_missing_values_suits_any_kind(missing):
    later = conform(dict.fromkeys(CELLS, missing), to_features(CELLS).columns)
    assert np.isnan(numbers(later)).all()


def test_categories_that_are_numbers_suit_a_numeric_column():
    later = conform({"a": pd.Categorical([7, None, 2.5])}, to_features({"a": [1]}).columns)
    assert_array_equal(later.column(0), [7, NAN, 2.5])


def test_features_with_other_levels_are_coded_anew():
    later = conform(to_features({"a": ["b", "c"]}), to_features({"a": ["a", "b"]}).columns)
    assert_array_equal(later.column(0), [1, NAN])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": ["big"] * 4}, "'size' holds categories such as 'big', but held numbers"),
        ({"wood": [1] * 4}, "'wood' holds numbers such as 1, but held text"),
        ({"cut": [1] * 4}, "'cut' holds numbers, but held dates"),
        ({"count": [NOON] * 4}, "'count' holds dates, but held numbers"),
    ],
)
def test_a_column_of_another_kind_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        conform(CELLS | change, to_features(CELLS).columns)


def test_rows_of_features_can_be_chosen_and_pickled():
    features = pickle.loads(pickle.dumps(to_features(CELLS)))
    for rows in [3, 0], slice(None, None, -3), (np.array([3, 0]), ...):
        assert_array_equal(np.asarray(features[rows], float).T, np.array(NUMBERS)[:, [3, 0]])
    assert (len(features), features.shape) == (4, (4, 5))
    with pytest.raises(TypeError, match="choose rows"):
        features[:, 0]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "no rows"),
        (np.zeros((0, 2)), ValueError, "no rows"),
        (pd.DataFrame({"a": pd.Series([], dtype=str)}), ValueError, "no rows"),
        ({}, ValueError, "no columns"),
        ([[], []], ValueError, "no columns"),
        ([1, 2], ValueError, "must be 2-D"),
        (["ab", "cd"], ValueError, "must be 2-D"),
        (pl.Series([1, 2]), ValueError, "must be 2-D"),
        (np.zeros((2, 2, 2)), ValueError, "3 dimensions"),
        ([[1, 2], [3]], ValueError, "row 0 has 2 values, and row 1 has 1"),
        ({"a": [1, 2], "b": [1]}, ValueError, "'a' has 2 values, and 'b' has 1"),
        ({"a": 1}, ValueError, "column 'a' must be 1-D"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "2 columns named 'a'"),
        (pa.table([[1], [2]], ["a", "a"]), ValueError, "'a'"),
        ({"a": [1, "?"]}, ValueError, "column 'a' mixes .*'\\?'"),
        ({"a": [NOON, 1]}, ValueError, "column 'a' mixes"),
        ([[10**400]], ValueError, "too large"),
        ([[1j]], ValueError, "complex"),
        ({"a": [{}, {}]}, TypeError, "column 'a' holds a value of type dict"),
        (pl.DataFrame({"a": [[1], [2]]}), TypeError, "column 'a' has the type List"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
        (scipy.sparse.coo_array((50_000, 50_000)), ValueError, "18.6 GiB when dense.*2 GiB"),
        ("table.csv", TypeError, "must be a table"),
        (None, TypeError, "must be a table"),
    ],
)
def test_what_is_no_table_is_refused_by_its_cause(X, error, message):
    with pytest.raises(error, match=message):
        to_features(X)


@pytest.mark.parametrize("wanted", [["Wood"], [5], [-1], [True]])
def test_categorical_features_that_name_no_column(wanted):
    with pytest.raises(ValueError, match="categorical_features"):
        to_features(CELLS, wanted)
