"""SQL gives predict's answers or stops, whatever the database makes of text and of its settings."""

import contextlib
import datetime as dt
import sqlite3

import duckdb
import numpy as np
import pg8000.dbapi
import pyarrow as pa
import pytest

import fasttree as ft
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS, ZERO_DATES
from tests.export.runtimes import in_postgres, in_python, in_sqlite
from tests.export.tables import one_column

DAYS = ["01/02/2024", "2/1/2024", "13/02/2024", "25/12/2023 9:05", "25/12/2023 09:05:01 PM"]


@pytest.fixture
def fit(tmp_path):
    """A tree that tells these cells of a CSV file apart, and an empty one from all of them."""

    def fit(cells, **reading):
        lines = [f"{cell};class {k}" for k, cell in enumerate([*cells, ""])] * 3
        (path := tmp_path / "table.csv").write_text("\n".join(["x;y", *lines]))
        table = ft.read_table(path, **reading)
        return ft.DecisionTreeClassifier().fit(table.X, table.y)

    return fit


def classes(cells):
    return [f"class {k}" for k in range(len(cells))]


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (["-inf", "-1", "0", "2.5e3", "inf"], {}),
        (["0", "1"], {}),
        (["true", "false"], {}),
        (["0", "1", "2"], {"categorical": ["x"]}),
        (["0", str(2**60), str(2**60 + 1)], {"categorical": ["x"]}),
        (["$1,250.50", "$7.10", "$0", "($4.50)", "$999"], {}),
        (["5%", "12.3%", "-57%", "0%", "100%"], {}),
        (["1.250", "1,5", "1,25", "-2.000,75", "0"], {"decimal": ","}),
        (["1970-01-01", "2024-02-29", "2024-02-29 12:00"], {}),
        (DAYS, {}),
        (["12.31.2024", "1.2.2024", "2.1.2024"], {}),
        (["12:00 AM", "9:05", "12:30 PM", "9:05 PM", "23:59:59.5"], {}),
    ],
)
def test_sqlite_reads_a_files_text_and_markers_that_training_never_saw(fit, cells, reading):
    model, markers = fit(cells, **reading), sorted(MARKERS_AMONG_NUMBERS)
    expected = classes(cells) + [f"class {len(cells)}"] * len(markers)
    assert in_sqlite(model, pa.table({"x": [*cells, *markers]})) == expected


@pytest.mark.parametrize("cells", [["1970-01-01", "2024-02-29"], DAYS])
def test_python_knows_zero_dates_that_training_never_saw(fit, cells):
    assert set(in_python(fit(cells), pa.table({"x": sorted(ZERO_DATES)}))) == {
        f"class {len(cells)}"
    }


def test_python_reads_a_stopwatchs_minutes_and_seconds(fit):
    cells = ["0:59", "12:30", "33:40", "33:40.5", "75:00", "1:20:00", "25:33:40"]
    assert in_python(fit(cells), pa.table({"x": cells})) == classes(cells)


def test_sqlite_knows_a_given_marker_that_the_column_never_held(fit):
    model = fit(["-1", "0", "9"], missing=["code 9", "-200"])
    assert in_sqlite(model, pa.table({"x": ["code 9", "-200", "9"]})) == [
        f"class {k}" for k in (3, 3, 2)
    ]


@pytest.mark.parametrize(
    ("cells", "cell"),
    [
        (["1", "12", "30"], "12 kg"),
        (["1", "12", "30"], "1,250"),
        (["2024-01-02", "2024-02-01"], "01/02/2024"),
        (["2024-01-02", "2024-02-01"], 1_700_000_000),
    ],
)
def test_sqlite_stops_on_a_value_that_it_cannot_read(fit, cells, cell):
    with pytest.raises(sqlite3.OperationalError, match=f"column x cannot be read: {cell}"):
        in_sqlite(fit(cells), pa.table({"x": [cell]}))


def test_sqlite_is_refused_dates_that_it_cannot_read(fit):
    with pytest.raises(ValueError, match="'x' holds dates like %d %b %Y"):
        ft.export.sql(fit(["13 Jan 2024", "1 Feb 2024"]), "sqlite")


def test_sqlite_parses_the_deepest_test_of_dates(tmp_path):
    def balanced(depth):
        days = [dt.date(2020, 1, 13) + dt.timedelta(k) for k in range(2**depth)]
        lines = [f"{day:%d/%m/%Y},{k}" for k, day in enumerate(days)]
        (path := tmp_path / "days.csv").write_text("\n".join(["x,y", *lines, "NA,0"]))
        table = ft.read_table(path)
        return ft.DecisionTreeRegressor().fit(table.X[:-1], table.y[:-1])

    assert in_sqlite(balanced(10), pa.table({"x": ["15/01/2020"]})) == [2]


def test_sqlite_is_refused_more_marks_than_it_can_nest(fit):
    with pytest.raises(ValueError, match=r"column 'x' needs more nested.*missing="):
        ft.export.sql(fit(["1", "2"], missing=[str(-k) for k in range(1, 13)]), "sqlite")


def test_levels_that_spell_one_value_stop_the_query_unless_they_are_text(postgres):
    model = one_column(["1", "01", "2"], list("abc"))
    with pytest.raises(sqlite3.OperationalError, match="as text"):
        in_sqlite(model, pa.table({"x": [1]}))
    with pytest.raises(pg8000.dbapi.DatabaseError, match="as text"):
        in_postgres(postgres, model, pa.table({"x": [1]}))


@pytest.mark.parametrize("header", ["", "a,,b,y\n"])
def test_duckdb_is_refused_the_names_that_the_reader_made_up(tmp_path, header):
    rows = np.column_stack([np.ones(20), np.arange(20) % 4 / 2, np.ones(20), np.arange(20) % 4 > 1])
    path = tmp_path / "table.csv"
    path.write_text(header + "\n".join(",".join(map(str, row)) for row in rows))

    def export(**reading):
        table = ft.read_table(path, **reading)
        return ft.export.sql(ft.DecisionTreeClassifier().fit(table.X, table.y))

    with pytest.raises(ValueError, match=r"'column2'.*names="):
        export()
    names = ["a", "b", "c", "label"]
    with duckdb.connect() as database:
        answers = database.read_csv(str(path), names=names).select(export(names=names)).fetchall()
    assert [answer for (answer,) in answers] == rows[:, -1].tolist()


@contextlib.contextmanager
def session(postgres, settings):
    for name, value in settings.items():
        postgres.cursor().execute(f"SET {name} = '{value}'")
    try:
        yield
    finally:
        postgres.cursor().execute("RESET ALL")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"DateStyle": "SQL, DMY", "TimeZone": "Europe/Berlin", "extra_float_digits": 0},
        {"DateStyle": "German", "TimeZone": "America/New_York", "extra_float_digits": -15},
        {"DateStyle": "Postgres, YMD", "TimeZone": "UTC", "standard_conforming_strings": "off"},
    ],
)
def test_postgres_does_not_depend_on_the_sessions_settings(postgres, fit, settings):
    hours = [dt.datetime(2024, 2, 1, hour) for hour in range(5)]
    zoned = [f"{hour}+00:00" for hour in hours]
    loaded = [
        (zoned, pa.array(hours, pa.timestamp("us", "+05:30"))),
        (zoned, hours),
        (zoned, [f"{hour + dt.timedelta(hours=2)}+02" for hour in hours]),
        (DAYS, DAYS),
        (DAYS[:3], [dt.date(2024, 2, 1), dt.date(2024, 1, 2), dt.date(2024, 2, 13)]),
        (["13 Jan 2024", "1 Feb 2024"], ["13 Jan 2024", "1 Feb 2024"]),
        (["0", "1"], [0.5, np.nextafter(0.5, 1)]),
        (["0", "1"], [False, True]),
    ]
    with session(postgres, settings):
        for cells, x in loaded:
            assert in_postgres(postgres, fit(cells), pa.table({"x": x})) == classes(cells)
        with pytest.raises(pg8000.dbapi.DatabaseError, match="order of day, month and year"):
            in_postgres(postgres, fit(zoned), pa.table({"x": ["01/02/2024"]}))
