import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fasttree.io import parquet as reader
from fasttree.io import read_batches, read_table
from fasttree.io.like import Schema
from fasttree.schema.features import to_features
from fasttree.schema.texts import Texts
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


def test_long_answers_are_fetched_as_codes(saved, monkeypatch):
    monkeypatch.setattr(reader, "_MANY_ROWS", 0)
    monkeypatch.setattr(Texts, "factorize", None)
    answers = ["it's a long answer," * 3, None, "another" * 9] * 200
    path = saved(x=answers, y=[1] * 600)
    X = read_table(path).X
    [batch] = read_batches(path, Schema(X.columns), keep="x")
    assert values(X) == values(batch.X) == [answers] == [batch.kept["x"].as_array().tolist()]


@pytest.mark.parametrize("name", ["x", "file_row_number"])
def test_wide_rows_are_read_in_windows(saved, monkeypatch, name):
    monkeypatch.setattr(reader, "_CHUNK_BYTES", 1)
    numbers = np.arange(5000) / 2
    path = saved(**{name: numbers, "y": numbers})
    batches = list(read_batches(path, Schema(read_table(path).X.columns)))
    assert [batch.X.n_rows for batch in batches] == [2048, 2048, 904]
    assert [n for batch in batches for n in batch.X.column(0)] == numbers.tolist()
