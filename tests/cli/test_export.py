import csv
import runpy
import sys
from pathlib import Path

import duckdb
import onnx
import pytest

import fasttree as ft
from fasttree.export.dialects import DIALECTS


@pytest.fixture
def predicted(run):
    run("fit penguins.csv --target species -o model.json --prune none")
    return [row["predicted"] for row in run("predict model.json penguins.csv").rows]


def test_exported_sql_gives_predicts_answers(run, predicted):
    expression = run("export model.json --format sql").out
    query = f"SELECT {expression} FROM read_csv('penguins.csv', nullstr = 'NA')"
    answers = duckdb.connect().execute(query).fetchall()
    assert [answer for (answer,) in answers] == predicted


def test_code_applies_the_marks_of_missing_values(run):
    run("fit penguins.csv --target species --max-depth 1 --missing -200 --missing NA -o model.json")
    expression = run("export model.json --format sql").out
    query = f"SELECT {expression} FROM (VALUES (-200), (NULL), (180)) t(flipper_length_mm)"
    marked, missing, short = duckdb.connect().execute(query).fetchall()
    assert marked == missing != short


def test_sql_for_a_file_without_a_header_is_refused_for_duckdb(run):
    Path("bare.csv").write_text("1,5,a\n2,6,b\n3,7,b\n")
    run("fit bare.csv --prune none -o model.json")
    assert "--names" in run("export model.json --format sql", 1).err
    assert not run("export model.json --format sql --dialect sqlite").err


def test_exported_python_gives_predicts_answers(run, predicted):
    assert not run("export model.json --format python -o model.py").out
    predict = runpy.run_path("model.py")["predict"]
    rows = csv.DictReader(Path("penguins.csv").read_text().splitlines())
    rows = [{name: None if cell == "NA" else cell for name, cell in row.items()} for row in rows]
    assert list(map(predict, rows)) == predicted


def test_a_forest_is_shown_and_exported_where_that_makes_sense(run):
    run("fit penguins.csv --target species --forest --trees 3 -o model.json")
    shown = run("show model.json").out
    assert "A forest of 3 trees" in shown
    assert "flipper_length_mm" in shown
    assert "def predict(row)" in run("export model.json --format python").out
    assert "GREATEST" in run("export model.json --format sql --dialect spark").out
    assert "this is a forest" in run("export model.json --format rules", 1).err


def test_a_forest_that_is_too_large_for_sql_is_told_the_flag(run, monkeypatch):
    monkeypatch.setattr(type(DIALECTS["duckdb"]), "max_forest_leaves", 36)
    run("fit penguins.csv --target species --forest --trees 3 -o model.json")
    assert "--forest-with max-leaf-nodes=4," in run("export model.json --format sql", 1).err
    smaller = "--trees 3 --forest-with max-leaf-nodes=4"
    run(f"fit penguins.csv --target species --forest {smaller} -o m.json")
    assert run("export m.json --format sql").out


def test_each_format_is_the_librarys(run, predicted):
    model = ft.load_model("model.json")
    for flags, expected in {
        **{f"sql --dialect {name}": ft.export.sql(model, name) for name in DIALECTS},
        "sql --output-kind leaf": ft.export.sql(model, output="leaf"),
        "python --output-kind probability --positive Adelie": ft.export.python(
            model, "probability", positive="Adelie"
        ),
        "rules": ft.export.rules(model),
        "text --max-depth 1": ft.export.text(model, 1),
        "dot": ft.export.dot(model, None),
    }.items():
        assert run(f"export model.json --format {flags}").out == expected.rstrip() + "\n"
    run("export model.json --format onnx -o model.onnx")
    assert onnx.load("model.onnx") == ft.export.onnx(model)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("model.json --format rules --dialect sqlite", 2, "--dialect goes with"),
        ("model.json --format sql --max-depth 2", 2, "would change the answers"),
        ("model.json --format rules --output-kind leaf", 2, "--output-kind goes with"),
        ("model.json --format sql --positive Adelie", 2, "--positive goes with"),
        ("model.json --format sql --output-kind probability --positive Emu", 1, "'Emu'"),
        ("model.json --format sql -o model.json", 1, "already in use"),
        ("absent.json --format sql", 1, "absent.json"),
        ("penguins.csv --format sql", 1, "penguins.csv"),
        ("model.json --format onnx -o model.onnx", 1, 'pip install ".[onnx]"'),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(
    run, predicted, monkeypatch, line, status, cause
):
    monkeypatch.setitem(sys.modules, "onnx", None)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"export {line}", status).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
