import datetime
import decimal
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fasttree.io import parquet as reader
from fasttree.io import read_batches, read_table
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.like import Schema
from fasttree.io.options import Options
from fasttree.io.reading import read
from fasttree.schema.columns import Column
from fasttree.schema.features import to_features
from tests.io.tables import values


@pytest.fixture
def saved(tmp_path):
    def saved(name="table.parquet", **columns):
        parquet.write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return saved


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "byte": pa.array([5, 1, 3], pa.int8()),
        "holed": pa.array([1, None, 3], pa.int16()),
        "single": pa.array([0.5, None, 2], pa.float32()),
        "flag": [True, False, True],
        "money": [decimal.Decimal("1.50")] * 3,
        "day": [datetime.date(1970, 1, 2), None, None],
        "moment": [datetime.datetime(1970, 1, 1, 1, tzinfo=datetime.UTC)] * 3,
        "clock": [datetime.time(6, 30)] * 3,
        'co"de': ["007", "NA", None],
        "nested": [[1], [2], [3]],
        "y": [True, False, True],
        "__index_level_0__": [7, 3, 9],
    }
    (tmp_path / "year=2020").mkdir()
    path = tmp_path / "year=2020" / "d[1].parquet"
    parquet.write_table(pa.table(columns), path)
    table = read_table(path)
    assert table.feature_names == list(columns)[:9]
    dtypes = [block.dtype for block in table.X.blocks[:4]]
    assert [column.name for column in table.X.columns if column.is_boolean] == ["flag"]
    assert dtypes == [np.int8, np.float32, np.float32, np.bool_]
    assert [column[0] for column in values(table.X)] == [5, 1, 0.5, 1, 1.5, 864e8, 36e8, 6.5, "007"]
    assert values(table.X)[-1] == ["007", "NA", None]
    assert table.y.tolist() == [True, False, True]
    assert read_table(path, categorical="single").X.columns[2].levels == ("0.5", "2")


@pytest.mark.parametrize("name", ["table.parquet.gzip", "part-0000", "table.csv"])
def test_parquet_is_known_by_its_content(saved, name):
    assert read_table(saved(name, x=[1.5], y=["a"])).y.tolist() == ["a"]


@pytest.mark.parametrize(
    ("cells", "stored"),
    [
        *[([1500, None, -7], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")],
        *[([15 * 10**8 + 701, None], pa.timestamp(u, "Asia/Tokyo")) for u in ("ms", "us", "ns")],
        ([15 * 10**8 + 701, None], pa.timestamp("ns")),
        ([5400 * 10**9 + 701, None], pa.time64("ns")),
        ([5400_001, None], pa.time32("ms")),
        ([decimal.Decimal("0.35"), None], pa.decimal128(30, 20)),
        ([decimal.Decimal("-12.5"), None], pa.decimal256(50, 2)),
        ([2**63 + 2048, 1], pa.uint64()),
        ([np.float16(1.5), None], pa.float16()),
        ([True, None], pa.bool_()),
    ],
    ids=str,
)
def test_a_file_gives_what_its_frame_gives(saved, cells, stored):
    column = pa.array(cells, stored)
    nested = [{"a": {"b": 1}, "c": [2]}] * len(cells)
    path = saved(nested=nested, x=column, y=["a"] * len(cells))
    X, expected = read_table(path).X, to_features({"x": column})
    np.testing.assert_array_equal(X.column(0), expected.column(0))
    assert X.columns[0].source_type == expected.columns[0].source_type
    [batch] = read_batches(path, Schema(expected.columns))
    np.testing.assert_array_equal(batch.X.column(0), expected.column(0))


def test_durations_that_polars_wrote(tmp_path):
    pl.DataFrame({"x": [datetime.timedelta(hours=1)], "y": [1]}).write_parquet(tmp_path / "t")
    assert values(read_table(tmp_path / "t").X) == [[3600]]


def test_names_that_differ_only_in_case(saved):
    table = read_table(saved(t=[1.5], T=[2.5], p=[3.5]), target="T")
    assert (table.feature_names, table.y.tolist()) == (["t", "p"], [2.5])


def test_a_named_index_is_neither_target_nor_feature(tmp_path):
    frame = pd.DataFrame({"plot": [7, 3, 3], "x": [1.5, 2, 3], "ok": list("aba")})
    frame.set_index("plot").to_parquet(path := tmp_path / "table.parquet")
    table = read_table(path)
    assert (table.feature_names, table.target_name) == (["x"], "ok")
    assert read_table(path, keep="plot").feature_names == ["x", "plot"]


def test_long_labels_beside_a_null_stay_apart(saved):
    table = read_table(saved(x=[0.5] * 3, y=[2**60, None, 2**60 + 1]))
    assert table.y.tolist() == [2**60, 2**60 + 1]


def test_long_answers_are_fetched_as_codes(saved):
    answers = ["it's a long answer," * 3, None, "another" * 9] * 200
    path = saved(x=answers, y=[1] * 600)
    assert pa.types.is_dictionary(next(reader.ParquetFile(path).read([0])).schema.types[0])
    table = read_table(path)
    [batch] = read_batches(path, table, keep="x")
    assert values(table.X) == values(batch.X) == [answers] == [batch.kept["x"].to_pylist()]


def test_wide_rows_are_read_in_small_batches(saved, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH_BYTES", 1)
    numbers = np.arange(5000) / 2
    path = saved(x=numbers, y=numbers)
    batches = list(read_batches(path, read_table(path)))
    assert [batch.X.n_rows for batch in batches] == [2048, 2048, 904]
    assert [n for batch in batches for n in batch.X.column(0)] == numbers.tolist()


@pytest.mark.parametrize("rows", [range(0), range(3), range(5, 23), range(14, 21), range(29, 30)])
def test_a_run_of_rows_across_row_groups(tmp_path, rows):
    parquet.write_table(pa.table({"x": np.arange(30)}), path := tmp_path / "t", row_group_size=7)
    batches = reader.ParquetFile(path, rows).read([0])
    assert [cell for batch in batches for cell in batch["x"].to_pylist()] == list(rows)


def test_names_that_repeat_or_hold_a_dot(tmp_path):
    for names in ["a", "a.b", "x", "y"], ["a", "a.b", "y", "y"]:
        parquet.write_table(pa.table([[{"b": 1}], [2.5], [3.5], ["p"]], names), tmp_path / "t")
        table = read_table(tmp_path / "t")
        [batch] = read_batches(tmp_path / "t", table)
        assert (values(table.X), values(batch.X), *table.y) == ([[2.5], [3.5]],) * 2 + ("p",)


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-NOV", "M", "W", "W-WED", "B", "D", "h", "15min", "s", "ms"]
)
@pytest.mark.filterwarnings("ignore::FutureWarning")  # of business days
def test_periods_are_their_first_moments_as_in_memory(tmp_path, frequency):
    periods = pd.Series(pd.period_range("1969-11-20", periods=30, freq=frequency)).shift()
    frame = pd.DataFrame({"x": periods, "y": 1})
    frame.to_parquet(path := tmp_path / "t.parquet")
    X, expected = read_table(path).X, to_features(frame[["x"]])
    assert X.columns[0].kind == "date"
    np.testing.assert_array_equal(X.column(0), expected.column(0))
    [batch] = read_batches(path, Schema([Column("x")]))  # a model that was fitted on the ordinals
    assert batch.X.column(0)[1:].tolist() == [period.ordinal for period in periods[1:]]


def test_reading_and_writing_import_neither_pandas_nor_duckdb(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    frame = pd.DataFrame({"x": months, "day": ["2024-01-02", None], "n": [1.5, None]})
    frame["y"] = ["=", "a"]
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False, na_rep="NA")
    code = """if True:
        import sys
        from fasttree.io import read_batches, read_table
        from fasttree.io.table_writer import write_table
        for form in "csv", "parquet":
            table = read_table(f"t.{form}")
            assert table.X.column(0)[0] == 1704067200e6
            [batch] = read_batches(f"t.{form}", table, keep="x,day,n,y")
            for output in "out.csv", "out.parquet":
                with write_table(output) as append:
                    append(batch.kept | {"predicted": table.y, "row": table.rows})
        assert not {"pandas", "duckdb"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_types_that_a_database_writes(tmp_path):
    code = "6735171c-3089-46c6-8af9-6950d23f4dad"
    first = f"INTERVAL '1 month 90 minutes' AS wait, '{code}'::UUID AS code, DATE '1970-01-02' AS d"
    with duckdb.connect() as database:
        second = "NULL, NULL, DATE 'infinity'"
        rows = database.sql(f"SELECT {first}, 1 AS y UNION ALL SELECT {second}, 2")
        rows.write_parquet(str(tmp_path / "t"))
    expected = [[30 * 86400 + 5400, np.nan], [code, None], [864e8, np.nan]]
    np.testing.assert_equal(values(read_table(tmp_path / "t").X), expected)


@pytest.mark.parametrize(
    ("cells", "stored", "levels"),
    [
        ([1e15, 1.5e-5, np.nan], pa.float64(), ["1000000000000000", "1.5e-05", None]),
        ([0.1, 1e7], pa.float32(), ["0.1", "10000000"]),
        ([-7, None], pa.int8(), ["-7", None]),
        ([True], pa.bool_(), ["true"]),
        ([decimal.Decimal(0)], pa.decimal128(9, 8), ["0.00000000"]),
        ([1], pa.date32(), ["1970-01-02"]),
        ([500, 0], pa.timestamp("ms"), ["1970-01-01 00:00:00.5", "1970-01-01 00:00:00"]),
        ([0], pa.timestamp("us", "Asia/Tokyo"), ["1970-01-01 00:00:00+00"]),
        ([10_000], pa.time32("ms"), ["00:00:10"]),
        ([1500, 2000], pa.duration("ms"), ["1.5", "2"]),
        ([b"a\xff"], pa.binary(), ["a\\xFF"]),
        ([1 - 2**31, 2**31 - 1], pa.date32(), ["-infinity", "infinity"]),
        ([2**63 - 1], pa.timestamp("us", "UTC"), ["infinity"]),
        ([86_400_000_000, 0], pa.time64("us"), ["24:00:00", "00:00:00"]),
        ([[("a", 1), ("b", 2)]], pa.map_(pa.string(), pa.int8()), ["{a=1, b=2}"]),
        ([1, 0], pa.bool8(), ["1", "0"]),
        ([{"a": ["x", None]}], None, ["{'a': [x, NULL]}"]),
    ],
    ids=str,
)
def test_typed_cells_as_levels_keep_the_spellings_of_saved_models(saved, cells, stored, levels):
    path = saved(x=pa.array(cells, stored), y=[1] * len(cells))
    assert values(read_table(path, categorical="x").X) == [levels]


@pytest.mark.parametrize("stored", [pa.bool8(), pa.opaque(pa.int8(), "grade", "school")], ids=str)
def test_an_extension_of_numbers_holds_numbers(saved, stored):
    column = pa.ExtensionArray.from_storage(stored, pa.array([1, None, 0], pa.int8()))
    np.testing.assert_equal(values(read_table(saved(x=column, y=[1, 2, 1])).X), [[1, np.nan, 0]])


def test_integers_of_128_bits_are_refused_by_name(tmp_path):
    pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128), "y": [1]}).write_parquet(tmp_path / "t")
    with pytest.raises(ValueError, match="cannot be read: Integers with more than 64 bits"):
        read_table(tmp_path / "t")


@pytest.mark.parametrize("metadata", ["{", "[1]", '{"index_columns": 1}'])
def test_damaged_metadata(tmp_path, metadata):
    table = pa.table({"x": [1.5], "y": [1]}, metadata={"pandas": metadata})
    parquet.write_table(table, tmp_path / "t")
    with pytest.raises(ValueError, match="cannot be read: its metadata is damaged"):
        read_table(tmp_path / "t")


def test_any_reader_of_arrow_batches_is_a_source():
    table = pa.table({"x": [1.5, None], "town": ["a", "b"], "y": [0, 1]})
    source = ArrowSource(
        table.schema, lambda i: (b for b in table.select(i).to_batches(1)), Options()
    )
    np.testing.assert_equal(values(read(source).X), [[1.5, np.nan], ["a", "b"]])


def test_no_columns(saved):
    with pytest.raises(ValueError, match="cannot be read: it has no columns"):
        read_table(saved())
