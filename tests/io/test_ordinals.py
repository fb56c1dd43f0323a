"""Ordinal columns in files: from `ordered=`, and from what pandas, polars and Arrow write."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import fasttree as ft

ORDER = ("awful", "poor", "fair", "fine", "good")
CELLS, RANKS = [None, None, "good", "good", "poor", "fair"], [np.nan, np.nan, 4, 4, 1, 2]
Y = [0.5, 0.5, 4.5, 4.5, 1.5, 2.5]


@pytest.fixture
def csv(tmp_path):
    def csv(cells, name="table.csv"):
        lines = [f"{cell or ''},{row % 2},{row}.5" for row, cell in enumerate(cells)]
        (path := tmp_path / name).write_text("\n".join(["state,n,y", *lines]))
        return path

    return csv


def frame(order=ORDER, cells=CELLS):
    return pd.DataFrame({"state": pd.Categorical(cells, order, ordered=True), "y": Y})


def enum():
    return pl.DataFrame({"state": pl.Series(CELLS, dtype=pl.Enum(ORDER)), "y": Y})


def as_polars_1(path):
    """It left Arrow's flag unset, and named the levels in the field's metadata."""
    table = pa.table(frame().assign(state=pd.Categorical(CELLS, ORDER)))
    field = table.schema.field(0).with_metadata(
        {"_PL_ENUM_VALUES": "5;awful4;poor4;fair4;fine4;good"}
    )
    pq.write_table(table.cast(table.schema.set(0, field)), path)


WRITERS = {
    "pandas": lambda path: frame().to_parquet(path),
    "pandas in groups": lambda path: frame().to_parquet(path, row_group_size=2),
    "polars": lambda path: enum().write_parquet(path),
    "polars in groups": lambda path: enum().write_parquet(path, row_group_size=2),
    "polars 1": as_polars_1,
}


def assert_ordinal(table, levels=ORDER, ranks=RANKS):
    column = table.X.columns[0]
    assert (column.kind, column.levels) == ("ordinal", levels)
    assert_array_equal(table.X.blocks[0][:, 0], ranks)


def test_ordered_gives_the_levels_their_ranks(csv):
    table = ft.read_table(csv(CELLS), ordered={"State": ORDER}, extra="state")
    assert_ordinal(table)
    assert "2 features (1 numeric, 1 ordinal), 2 missing values" in table.describe()[0]
    assert table.extra["state"].tolist() == CELLS


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        ([" b ", "'a'", "c  d"], ["b", "a", "c d"]),
        (["3.0", "1", "2"], [3, 1.0, 2]),
        (["TRUE", "false"], [True, False]),
        (["NA", "Po", "TA"], ["NA", "Po", "TA"]),
        (["2024-03-01", "2024-01-01"], ["2024-03-01", "2024-01-01"]),
    ],
)
def test_a_listed_level_is_found_however_it_is_spelled_or_whatever_it_spells(csv, cells, order):
    path, ranks = csv([*cells, "", "?"] * 2), [*range(len(cells)), np.nan, np.nan] * 2
    table = ft.read_table(path, ordered={0: order})
    assert_ordinal(table, tuple(map(str, order)), ranks)
    assert_ordinal(ft.read_table(path, like=table), tuple(map(str, order)), ranks)


def test_a_cell_that_is_not_listed_is_refused(csv):
    path = csv([*CELLS, "Good"])
    with pytest.raises(ValueError, match="column 'state', line 8: 'Good' is not among the ordered"):
        ft.read_table(path, ordered={"state": ORDER})
    table = ft.read_table(path, ordered={"state": ORDER}, missing="Good")
    assert_ordinal(table, ranks=[*RANKS, np.nan])


def test_rows_that_are_left_out_need_no_listed_level(csv):
    path = csv(CELLS)
    path.write_text(path.read_text() + "\nstate,n,y\nunheard of,1,")
    assert_ordinal(ft.read_table(path, ordered={"state": ORDER}))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"ordered": {"stale": ORDER}}, "no column 'stale'"),
        ({"ordered": {"state": ["poor"]}}, "two or more levels"),
        ({"ordered": {"state": [*ORDER, " "]}}, "none of them empty"),
        ({"ordered": {"state": [*ORDER, "poor "]}}, "a level twice"),
        ({"ordered": {"state": ORDER, 0: ORDER[::-1]}}, "two orders"),
        ({"ordered": {"state": ORDER}, "missing": "poor"}, "lists 'poor', and so does --missing"),
        ({"ordered": {"state": ORDER}, "categorical": "state"}, "both name 'state'"),
        ({"ordered": {"state": ORDER}, "target": "state"}, "'state' is the target"),
        ({"ordered": {"state": ORDER}, "set_aside": "state"}, "'state' is set aside"),
        ({"ordered": {"state": set(ORDER)}}, "takes a list"),
        ({"ordered": "state"}, "takes a dict"),
    ],
)
def test_an_order_that_makes_no_sense_is_refused(csv, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ft.read_table(csv(CELLS), **keywords)


@pytest.mark.parametrize("writer", WRITERS)
def test_parquet_holds_the_order(tmp_path, writer):
    WRITERS[writer](path := tmp_path / "table.parquet")
    assert_ordinal(ft.read_table(path))
    assert ft.read_table(path, categorical="state").X.columns[0].levels == ("fair", "good", "poor")
    reversed_ = ft.read_table(path, ordered={"state": ORDER[::-1]})
    assert_ordinal(reversed_, ORDER[::-1], 4 - np.array(RANKS))
    without = ft.read_table(path, missing="poor")
    assert_ordinal(without, ("awful", *ORDER[2:]), [np.nan, np.nan, 3, 3, np.nan, 1])
    assert ft.read_table(path, target="state").y.tolist() == CELLS[2:]


def test_ordered_dates_are_levels_unless_they_are_set_aside(tmp_path):
    days = ("2024-03-01", "2024-01-01")
    frame(days, days * 3).assign(n=Y).to_parquet(path := tmp_path / "table.parquet")
    assert_ordinal(ft.read_table(path), days, [0, 1] * 3)
    assert ft.read_table(path, set_aside="state").set_aside["state"].dtype.kind == "M"


def test_the_order_of_the_rows_is_not_taken_for_one_that_the_file_lost(tmp_path):
    frame().to_parquet(path := tmp_path / "table.parquet", use_dictionary=False)
    assert ft.read_table(path).X.columns[0].kind == "categorical"


def test_parts_must_share_their_order(tmp_path):
    frame().to_parquet(tmp_path / "1.parquet")
    enum().write_parquet(tmp_path / "2.parquet")
    assert_ordinal(table := ft.read_table(tmp_path), ranks=RANKS * 2)
    frame(ORDER[::-1]).to_parquet(tmp_path / "3.parquet")
    with pytest.raises(ValueError, match=r"'state' has the order .* in another; see --ordered"):
        ft.read_table(tmp_path)
    assert_ordinal(ft.read_table(tmp_path, ordered={"state": ORDER}), ranks=RANKS * 3)
    assert_ordinal(ft.read_table(tmp_path, like=table), ranks=RANKS * 3)


def test_a_model_reads_new_files_in_its_own_order(csv, tmp_path):
    model = ft.DecisionTreeRegressor().fit(frame()[["state"]], Y)
    path, out = csv(["awful", "fine", "superb", "good"]), tmp_path / "out.csv"
    table = ft.read_table(path, like=model, ordered={"state": ORDER})
    assert_ordinal(table, ranks=[0, 3, np.nan, 4])
    notes = ft.predict_file(model, path, out)
    assert pd.read_csv(out)["predicted"].tolist() == [1.5, 2.5, 0.5, 4.5]
    assert "never saw in 1 row, such as 'superb'" in notes[-1]
    with pytest.raises(ValueError, match="does not take 'state' in that order"):
        ft.predict_file(model, path, out, ordered={"state": ORDER[::-1]})
    with pytest.raises(ValueError, match="none of the levels of training"):
        ft.predict_file(model, csv(["1", "2"] * 20), out)


def test_a_model_of_categories_takes_an_ordered_file_as_plain_levels(tmp_path):
    model = ft.DecisionTreeRegressor().fit({"state": CELLS}, Y)
    frame().to_parquet(path := tmp_path / "table.parquet")
    for table in ft.read_table(path), ft.read_table(path, like=model):
        assert model.predict(table.X).tolist() == Y
