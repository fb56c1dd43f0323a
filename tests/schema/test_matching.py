"""A model fitted on a file reads that file's frame as it read the file."""

import datetime as dt

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import fasttree as ft
from fasttree.io import read_batches
from fasttree.io.like import Schema
from fasttree.schema.columns import Column, Columns
from fasttree.schema.features import conform, to_features

LOADERS = {
    "pandas": pd.read_csv,
    "polars": pl.read_csv,
    "DuckDB": lambda path: duckdb.read_csv(str(path)).df(),
}
CELLS = {
    "true": ["True", "False", "True", ""],
    "yes": ["yes", "no", "no", "yes"],
    "letter": ["T", "F", "", "T"],
    "code": ["007", "12", "", "12"],
    " padded ": [" a", "b ", "", "a"],
    "marked": ["1.5", "?", "-200", "2"],
    "money": ["$1.50", "($2.25)", "$3", ""],
    "share": ["5%", "12.5%", "", "7%"],
    "day": ["2024-01-02", "", "2024-03-04", "2024-01-02"],
    "coded day": ["2024-01-02", "", "2024-03-04", "2024-01-02"],
    "other day": ["01/02/2024", "13/02/2024", "", "02/01/2024"],
    "clock": ["06:30:00", "18:00:01", "", "06:30:00"],
    "wait": ["0 days 00:15:00", "", "1 days 00:00:00", "0 days 00:15:00"],
    "y": list("abab"),
}


@pytest.fixture
def path(tmp_path):
    pd.DataFrame(CELLS).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.mark.parametrize("loader", LOADERS)
def test_a_frame_gives_the_numbers_of_its_file(path, loader):
    X = ft.read_table(path, categorical=["code", "coded day"], missing=-200).X
    again = conform(LOADERS[loader](path), X.columns)
    np.testing.assert_array_equal(np.asarray(again, float), np.asarray(X, float))


def test_columns_record_what_their_cells_were(path):
    columns = {column.name: column for column in ft.read_table(path).X.columns}
    types = [columns[name].source_type for name in ("marked", "money", "day", "clock", "wait")]
    assert types == ["number", "text", "date", "time", "duration"]
    assert columns["other day"].text_format == "%d/%m/%Y"
    assert columns["marked"].missing_text == ("?",)
    assert (columns["padded"].is_padded, columns["yes"].is_padded) == (True, False)


def test_one_row_is_read_in_the_order_of_day_and_month_of_the_training_file(path):
    X = ft.read_table(path).X
    first = pd.read_csv(path)[:1]
    first.to_csv(path, index=False)
    [batch] = read_batches(path, Schema(X.columns))
    for again in batch.X, conform(first, X.columns):
        np.testing.assert_array_equal(np.asarray(again, float), np.asarray(X[:1], float))


def test_a_number_that_two_levels_spell_is_refused():
    columns = to_features({"a": ["007", "7", "8"]}).columns
    assert conform({"a": [8]}, columns).column(0).tolist() == [2]
    with pytest.raises(ValueError, match="any of the levels '007', '7'"):
        conform({"a": [7]}, columns)


def test_a_workbooks_cells_as_pandas_loads_them(path):
    X = ft.read_table(path).X
    frame = pd.read_csv(path).assign(true=[1, 0, 1, np.nan], marked=[1.5, "?", -200, 2])
    np.testing.assert_array_equal(
        np.asarray(conform(frame, X.columns), float), np.asarray(X, float)
    )


def test_zero_is_not_the_letter_f():
    with pytest.raises(ValueError, match="holds numbers such as 0, but held text"):
        conform({"a": [0]}, to_features({"a": ["F", "M"]}).columns)


@pytest.mark.parametrize(
    ("cell", "text"),
    [(True, "yes"), (dt.time(6, 30), "06:30"), (dt.datetime(2024, 1, 2, 3), "2024-01-02 03:00:00")],
)
@pytest.mark.parametrize("categorical", ["auto", ["a"]])
def test_text_matches_the_typed_cells_that_it_spells(cell, text, categorical):
    X = to_features({"a": [cell]}, categorical)
    assert conform({"a": [text]}, X.columns).column(0) == X.column(0)


def assert_version_1_reads(path, name, expected):
    columns = Columns([Column(name, unit="file")])
    [batch] = read_batches(path, Schema(columns))
    for X in batch.X, conform(ft.read_table(path).X, columns):
        np.testing.assert_array_equal(X.column(0), expected)


def test_a_model_of_format_version_1_keeps_whole_percentages(path):
    assert_version_1_reads(path, "share", [5, 12.5, np.nan, 7])


def test_a_model_of_format_version_1_keeps_the_hours_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in ["wait", "y"], [dt.timedelta(minutes=90), "a"], [dt.timedelta(hours=7), "b"]:
        book.active.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert_version_1_reads(path, "wait", [1.5, 7])


@pytest.mark.parametrize("levels", [("(2.5)", "1.5"), ("01JAN2024", "02JAN2024"), ("\\N", "oak")])
def test_levels_of_format_version_1_are_not_lost_in_silence(tmp_path, levels):
    (path := tmp_path / "t.csv").write_text("x,n,y\n{},1,a\n{},2,b\n".format(*levels))
    columns = Columns([Column("x", "categorical", levels, unit="file")])
    with pytest.raises(ValueError, match="fit it again"):
        conform(ft.read_table(path).X, columns)
    as_written = ft.read_table(path, categorical="x", missing="").X
    [batch] = read_batches(path, Schema(columns))
    assert batch.X.column(0).tolist() == conform(as_written, columns).column(0).tolist() == [0, 1]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_model_of_format_version_1_keeps_the_ticks_of_parquet(tmp_path, unit):
    waits = pl.Series([7000, None, 123_456_789_000]).cast(pl.Duration(unit))
    pl.DataFrame({"wait": waits, "y": list("aba")}).write_parquet(path := tmp_path / "t.parquet")
    assert_version_1_reads(path, "wait", [7000, np.nan, 123_456_789_000])
