"""One table gives the same model from every source."""

import csv
import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import date

import deltalake
import duckdb
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather, orc

import fasttree as ft
from fasttree.io import records, stat_packages
from tests.io.tables import NAMES, ROWS, values

# With a row counter, and a missing value in each feature.
HEADER = ["id", *NAMES]
CELLS = [
    [n + 1, *(None if j == n < 5 else cell for j, cell in enumerate(row))]
    for n, row in enumerate(ROWS)
]
TABLE = pa.table(dict(zip(HEADER, map(list, zip(*CELLS, strict=True)), strict=True)))
CREATE = """CREATE TABLE t (
    id integer PRIMARY KEY, day date, town text, income numeric(8, 2), count integer,
    remark varchar(9), label text
); INSERT INTO t VALUES """


def rows_as_text(quote, null):
    def spell(cell):
        return null if cell is None else quote(str(cell)) if isinstance(cell, str | date) else cell

    return [",".join(str(spell(cell)) for cell in row) for row in CELLS]


SQL = CREATE + ",".join(f"({row})" for row in rows_as_text("'{}'".format, "NULL"))


def to_csv(path):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADER, *CELLS])


def to_zip(path):
    to_csv(plain := path.with_name("t.csv"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plain, "t.csv")


def to_zstd(path):
    to_csv(path)
    path.write_bytes(pa.compress(path.read_bytes(), "zstd", asbytes=True))


def to_json_lines(path):
    rows = ({k: v for k, v in row.items() if v is not None} for row in TABLE.to_pylist())
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


def to_arff(path):
    kinds = ["integer", "date yyyy-MM-dd", "string", "real", "numeric", "string", "{yes,no}"]
    lines = [f"@attribute {name} {kind}" for name, kind in zip(HEADER, kinds, strict=True)]
    path.write_text("\n".join(["@relation t", *lines, "@data", *rows_as_text(repr, "?")]), "utf-8")


def to_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SQL)


def to_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.execute(SQL)


def to_delta(path):
    deltalake.write_deltalake(path, TABLE)


def to_stat_file(write):
    frame = pd.DataFrame(CELLS, columns=HEADER).astype({"id": float})
    return lambda path: write(frame.fillna({"town": "", "remark": ""}), path)


WRITERS = {
    "zip": to_zip,
    "zstd": to_zstd,
    "feather": lambda path: feather.write_feather(TABLE, path, chunksize=7),
    "orc": lambda path: orc.write_table(TABLE, path, compression="zstd"),
    "jsonl": to_json_lines,
    "arff": to_arff,
    "sqlite": to_sqlite,
    "duckdb": to_duckdb,
    "delta": to_delta,
    "stata": to_stat_file(pyreadstat.write_dta),
    "spss": to_stat_file(pyreadstat.write_sav),
    "zsav": to_stat_file(lambda frame, path: pyreadstat.write_sav(frame, path, compress=True)),
    "sas": to_stat_file(pyreadstat.write_sas7bdat),
    "xport": to_stat_file(pyreadstat.write_xport),
}


def fitted_on(path):
    table = ft.read_table(path)
    return table, ft.DecisionTreeClassifier().fit(table.X, table.y)


@pytest.mark.parametrize("name", [*WRITERS, "postgres"])
def test_one_table_gives_the_same_model_and_predictions(name, tmp_path, request, monkeypatch):
    monkeypatch.setattr(records, "_BATCH_CELLS", 50)
    monkeypatch.setattr(stat_packages, "_BATCH_CELLS", 7 * 20)  # the last batch is a full one
    to_csv(plain := tmp_path / "plain.csv")
    if name == "postgres":
        path = request.getfixturevalue("new_postgres")(SQL)
    else:
        WRITERS[name](path := tmp_path / "no suffix? #é")
    (expected, expected_model), (table, model) = fitted_on(plain), fitted_on(path)
    assert table.feature_names == NAMES[:-1]
    assert (table.X.columns, table.notes) == (expected.X.columns, expected.notes)
    assert str(values(table.X)) == str(values(expected.X))  # as text, NaN equals NaN
    assert ft.export.text(model) == ft.export.text(expected_model)
    ft.predict_file(expected_model, plain, tmp_path / "a.csv", keep="id,town", proba=True)
    ft.predict_file(expected_model, path, tmp_path / "b.csv", keep="id,town", proba=True)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert ft.read_table(path, like=model).y.tolist() == expected.y.tolist()


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"delta"}))
def test_a_file_that_was_cut_short_is_refused_in_one_line(name, tmp_path):
    WRITERS[name](path := tmp_path / "table")
    path.write_bytes(
        path.read_bytes()[: path.stat().st_size * (1 if name == "duckdb" else 5) // 7 - 1]
    )
    with pytest.raises(ValueError, match=r"cannot be read|^line \d+") as refusal:
        ft.read_table(path)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("duckdb", "duckdb", "duckdb"),
        ("delta", "deltalake", "delta"),
        ("stata", "pyreadstat", "stats"),
        ("postgres", "adbc_driver_postgresql.dbapi", "postgres"),
    ],
)
def test_a_missing_extra_is_named(name, module, extra, tmp_path, monkeypatch, postgres_server):
    path = "postgresql://{host}:{port}".format(**postgres_server)
    if name in WRITERS:
        WRITERS[name](path := tmp_path / "table")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"the '{extra}' extra"):
        ft.read_table(path)


def test_reading_text_loads_no_other_source_s_library(tmp_path):
    to_csv(path := tmp_path / "t.csv")
    program = f"import sys, fasttree; fasttree.read_table({str(path)!r}); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    heavy = "sqlite3 duckdb deltalake pyreadstat adbc_driver_manager pandas pyarrow.orc"
    assert not set(run.stdout.split()) & set(heavy.split())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("feather", {"table": "t"}, "--table is for databases"),
        ("zip", {"table": "other.csv"}, "--table is for databases"),
        ("zstd", {"query": "SELECT 1"}, "--query is for databases"),
        ("sqlite", {"table": "t", "query": "SELECT 1"}, "exclude each other"),
        ("sqlite", {"sheet": "t"}, "--sheet is for workbooks"),
        ("jsonl", {"skip": 1}, "do not apply to JSON lines"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(name, options, cause, tmp_path):
    WRITERS[name](path := tmp_path / "table")
    with pytest.raises(ValueError, match=cause):
        ft.read_table(path, **options)


def test_feather_keeps_the_order_of_levels(tmp_path):
    import polars as pl

    size = pl.Series(["S", "L", "M", None], dtype=pl.Enum(["S", "M", "L"]))
    pl.DataFrame({"size": size, "y": list("abab")}).write_ipc(tmp_path / "t.feather")
    assert ft.read_table(tmp_path / "t.feather").X.columns[0].levels == ("S", "M", "L")


def test_text_that_starts_like_another_format(read):
    assert read("ORCID,y\n1.5,a\n2.5,b\n").feature_names == ["ORCID"]
    assert read('{"a"}\t1.5\tb\n{"c"}\t2.5\td\n', header=False, quote="").X.shape == (2, 2)
