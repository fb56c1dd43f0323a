import datetime as dt
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fasttree as ft
from fasttree.io import read_table, stat_packages
from tests.io.tables import values

ENDS = {1: "Never", 5: "Always"}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setattr(stat_packages, "_BATCH_CELLS", 4)

    def save(file_format, labels=None, settings=None, **columns):
        columns.setdefault("y", [n % 2 for n in range(len(columns["x"]))])
        settings = (settings or {}) | ({"variable_value_labels": labels} if labels else {})
        path = tmp_path / f"t.{file_format}"
        getattr(pyreadstat, f"write_{file_format}")(pd.DataFrame(columns), path, **settings)
        return path

    return save


@pytest.fixture(params=["dta", "sav"])
def labelled(request, save):
    return lambda labels, **columns: save(request.param, labels, **columns)


def test_labels_are_levels_where_each_value_has_one(labelled):
    labels = {"x": {1: "Other", 2: "Bus", 3: "Other"}, "y": {0: "no", 1: "yes"}}
    table = read_table(path := labelled(labels, x=[1, 2, 3, 2]))
    assert values(table.X) == [["Other (1)", "Bus", "Other (3)", "Bus"]]
    assert (table.y.tolist(), table.notes) == (["no", "yes"] * 2, [])
    assert read_table(path, task="regression").y.tolist() == [0, 1, 0, 1]


def test_a_partly_labelled_variable_stays_numbers(labelled):
    path = labelled({"x": {99: "Unsure"}}, x=[99, 30, 41, 52])
    table = read_table(path)
    assert values(table.X) == [[99, 30, 41, 52]]
    assert "only some values have one, as 99 is 'Unsure'" in table.notes[0]
    for marker in 99, "Unsure":
        table = read_table(path, missing=marker)
        np.testing.assert_equal((values(table.X), table.notes), ([[np.nan, 30, 41, 52]], []))


def test_the_model_decides_between_codes_and_labels(labelled):
    labels = {"x": ENDS, "y": ENDS}
    of_codes = read_table(labelled(labels, x=[1, 3, 5], y=[1, 3, 5]))
    of_labels = read_table(path := labelled(labels, x=[1, 5], y=[5, 1]))
    test = read_table(path, like=ft.DecisionTreeClassifier().fit(of_codes.X, of_codes.y))
    assert (values(test.X), test.y.tolist()) == ([[1, 5]], [5, 1])
    test = read_table(labelled(labels, x=[1, 3, 5], y=[1, 3, 5]), like=of_labels)
    assert values(test.X) == [["Never", None, "Always"]]
    assert test.y.tolist() == ["Never", "3", "Always"]
    assert "never saw in 1 row, such as '3'" in test.notes[0]


def test_spss_s_ordinal_variables_and_missing_codes(save):
    settings = {
        "variable_measure": {"x": "ordinal"},
        "missing_ranges": {"x": [8, 9], "age": [{"lo": 97, "hi": 99}, -1], "town": ["ZZ"]},
    }
    labels = {"x": {1: "poor", 2: "fair", 3: "good", 9: "Refused"}, "town": {"K": "Köln"}}
    columns = {"x": [3, 9, 1, 8, 2], "age": [30, 98, -1, None, 41], "town": [*"KKK", "ZZ", ""]}
    table = read_table(save("sav", labels, settings, **columns))
    assert (table.X.columns[0].kind, table.X.columns[0].levels) == (
        "ordinal",
        ("poor", "fair", "good"),
    )
    nan = np.nan
    expected = [[2, nan, 0, nan, 1], [30, nan, nan, nan, 41], [*["Köln"] * 3, None, None]]
    np.testing.assert_equal(values(table.X), expected)


@pytest.mark.parametrize(("file_format", "codes"), [("dta", "az"), ("sas7bdat", "AZ")])
def test_lettered_missing_codes(save, file_format, codes):
    path = save(file_format, None, {"missing_user_values": {"x": [*codes]}}, x=[1.5, *codes, None])
    np.testing.assert_equal(values(read_table(path).X), [[1.5, np.nan, np.nan, np.nan]])


DAY_1970 = (dt.date(1970, 1, 1) - dt.date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("file_format", "shown", "stored", "kind", "value"),
    [
        ("dta", "%tdnn/dd/YY", DAY_1970 + 1, "date", 864e8),
        ("dta", "%tc", DAY_1970 * 864e5 + 1, "date", 1000),
        ("dta", "%tm", 700, "numeric", 700),
        ("sas7bdat", "MMDDYY10.", DAY_1970 + 1, "date", 864e8),
        ("sas7bdat", "DATETIME20.3", DAY_1970 * 86400 + 0.5, "date", 5e5),
        ("sav", "TIME8", 5400, "numeric", 1.5),
        ("sav", "TIME8", 30 * 3600, "numeric", 30 * 3600),
    ],
)
def test_dates_and_times(save, file_format, shown, stored, kind, value):
    table = read_table(save(file_format, None, {"variable_format": {"x": shown}}, x=[stored, None]))
    np.testing.assert_equal((table.X.columns[0].kind, values(table.X)), (kind, [[value, np.nan]]))


def test_sas_s_labels_come_from_a_catalog_beside_the_file(save, monkeypatch):
    path = save("sas7bdat", None, {"variable_format": {"x": "OFTEN6."}}, x=[1, 5])
    assert values(read_table(path).X) == [[1, 5]]
    path.with_name("formats.sas7bcat").write_bytes(bytes(999))
    with pytest.raises(ValueError, match=r"formats\.sas7bcat cannot be read"):
        read_table(path)
    catalog = SimpleNamespace(value_labels={"OFTEN": ENDS})  # only SAS can write one
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalog))
    assert values(read_table(path).X) == [["Never", "Always"]]


def test_a_transport_file_of_several_data_sets_is_refused(save):
    content = (path := save("xport", x=[1, 5])).read_bytes()
    path.write_bytes(content + content[240:])
    with pytest.raises(ValueError, match="several data sets"):
        read_table(path)


def test_a_file_in_another_encoding(save):
    path = save("xport", x=["K#ln", "Bonn"])
    path.write_bytes(path.read_bytes().replace(b"K#ln", "Köln".encode("latin-1")))
    with pytest.raises(ValueError, match="--encoding"):
        read_table(path)
    assert values(read_table(path, encoding="latin-1").X) == [["Köln", "Bonn"]]
