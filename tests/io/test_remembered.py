"""A model remembers the flags that say what a cell means; a new file may be in another style."""

import math
import pickle

import numpy as np
import pytest

import fasttree as ft
from fasttree.io import read_batches, source
from fasttree.io.like import Schema
from fasttree.schema.columns import FileStyle

MISSING = math.nan
COMMAS = "a;b;y\n1,5;1.000;p\n2,5;2.000;q\n", {"decimal": ","}
QUOTED_COMMAS = 'a,b,y\n"1,5",1.000,p\n"2,5",2.000,q\n', {"decimal": ","}
POINTS = "a;b;y\n1.5;1,000;p\n2.5;2,000;q\n", {"decimal": "."}
DAYS = "a,b,y\n01/02/1970,01/02/1970,p\n03/04/1970,03/04/1970,q\n", {"date_format": "%d/%m/%Y"}
MARKED = "a;b;y\n1,5;-99,9;p\n2,5;3;q\n", {"missing": "-99,9"}
MARKED_DAYS = DAYS[0], DAYS[1] | {"missing": "01/01/1900"}


@pytest.fixture
def read_after(write):
    """The numbers in a new file, with dates as days, for a model fitted on another."""

    def read_after(training, content, name="new.csv", **flags):
        table = ft.read_table(write(training[0]), **training[1])
        columns = ft.DecisionTreeClassifier().fit(table.X, table.y).columns_
        path = write(content, name) if isinstance(content, str) else content
        batches = read_batches(path, Schema(columns), **flags)
        numbers = np.vstack([np.asarray(batch.X, float) for batch in batches])
        return numbers / (864e8 if columns[0].kind == "date" else 1)

    return read_after


@pytest.mark.parametrize(
    ("training", "content", "flags", "expected"),
    [
        (COMMAS, "a;b\n1,234;1.234\n", {}, [1.234, 1234]),
        (COMMAS, "a,b\n1.5,1234\n", {}, [1.5, 1234]),
        (COMMAS, 'a,b\n1.5,"1,234.5"\n', {}, [1.5, 1234.5]),
        (COMMAS, "a\tb\n1,5\t1.234,5\n", {}, [1.5, 1234.5]),
        (COMMAS, "a,b\n1.234,1.234\n", {"decimal": "."}, [1.234, 1.234]),
        (QUOTED_COMMAS, 'a,b\n"1,5",1.234\n', {}, [1.5, 1234]),
        (POINTS, "a;b\n1.234;1,234\n", {}, [1.234, 1234]),
        (POINTS, "a;b\n1,5;7\n", {}, [1.5, 7]),
        (DAYS, "a,b\n01/02/1970,1970-01-03\n", {}, [31, 2]),
        (DAYS, "a;b\n01/13/1970;13.01.1970\n", {}, [12, 12]),
        (DAYS, "a,b\n01/02/1970,01/03/1970\n", {"date_format": "%m/%d/%Y"}, [1, 2]),
        (MARKED, "a;b\n-99,90;2\n", {}, [MISSING, 2]),
        (MARKED, "a,b\n-99.9,2\n", {}, [MISSING, 2]),
        (MARKED, "a,b\n-99.9,NA\n", {"missing": ""}, [-99.9, MISSING]),
        (MARKED_DAYS, "a,b\n1900-01-01,1970-01-03\n", {}, [MISSING, 2]),
    ],
)
def test_a_right_reading(read_after, training, content, flags, expected):
    np.testing.assert_array_equal(read_after(training, content, **flags), [expected])


@pytest.mark.parametrize("batch_cells", [1, 100])
@pytest.mark.parametrize(
    ("training", "content", "flag"),
    [
        (COMMAS, "a,b\n1.234,7\n", "--decimal"),
        (COMMAS, 'a,b\n"1,234",7\n', "--decimal"),
        (COMMAS, "a;b\n1.234;7\n8;1.5\n", "--decimal"),
        (COMMAS, "a;b\n1.5;7\n8;1,234\n", "--decimal"),
        (POINTS, "a;b\n1,234;1,5\n", "--decimal"),
        (POINTS, "a;b\n1.234;1,5\n", "--decimal"),
        (DAYS, "a;b\n01/02/1970;01/02/1970\n", "--date-format"),
        (DAYS, "a,b\n01/02/1970,\n,01/13/1970\n", "--date-format"),
    ],
)
def test_a_doubt_in_another_style_stops_the_reading(
    read_after, monkeypatch, batch_cells, training, content, flag
):
    monkeypatch.setattr(source, "_BATCH_CELLS", batch_cells)
    with pytest.raises(ValueError, match=f"column 'a'.*{flag}|column 'b'.*{flag}"):
        read_after(training, content)


def test_a_workbooks_numbers_mean_the_same_under_any_decimal_mark(read_after, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["a", "b"])
    book.active.append([1.234, 2.5])
    book.save(path := tmp_path / "new.xlsx")
    tabbed = COMMAS[0].replace(";", "\t"), COMMAS[1]
    for flags in {}, {"decimal": ","}, {"decimal": "."}:
        assert read_after(tabbed, path, **flags).tolist() == [[1.234, 2.5]]


@pytest.mark.parametrize("categorical", ["auto", ["b"]])
def test_the_flags_last_until_the_next_fit(write, tmp_path, categorical):
    table = ft.read_table(write(MARKED[0]), missing=[-200, "x"], decimal=",", date_format="%Y")
    model = ft.DecisionTreeClassifier(categorical_features=categorical)
    ft.save_model(model.fit(table.X[:2], table.y), tmp_path / "m.json")
    for again in ft.load_model(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert again.columns_.file_style == FileStyle(("-200", "x"), ",", "%Y", ";", "y")
    assert not any(vars(model.fit({"b": [1, 2]}, table.y).columns_.file_style).values())
