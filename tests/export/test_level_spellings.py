"""Spellings that `predict` takes for one level are one level in the exports too."""

import pyarrow as pa
import pytest

import fasttree as ft
from tests.export.runtimes import in_duckdb, in_onnx, in_postgres, in_python, in_sqlite
from tests.export.tables import one_column

CLEAN = {"New York City": "a", "Paris": "b", "1": "c", "-2": "d"}
COMMON = {"New\u00a0York\u00a0City": "a", "1.0": "c", "-2.00": "d", "NewYorkCity": "new"}
MIXED = {"New York\u00a0City": "a", "Paris\u00a0": "b"}
RARE = {"New  York\u202fCity": "a", "Paris\u200b": "b"}


def fit(folder, cells):
    """Empty cells have the class `new`, so levels that training never saw get it too."""
    lines = [f"{cell},{label}" for cell, label in {**cells, "": "new"}.items()] * 3
    (path := folder / "table.csv").write_text("\n".join(["x,y", *lines]), encoding="utf-8")
    table = ft.read_table(path, categorical=["x"])
    return ft.DecisionTreeClassifier().fit(table.X, table.y)


def assert_all_give(postgres, model, cells):
    table, expected = pa.table({"x": list(cells)}), list(cells.values())
    assert model.predict({"x": list(cells)}).tolist() == expected
    for run in in_python, in_duckdb, in_sqlite:
        assert run(model, table) == expected, run.__name__
    assert in_postgres(postgres, model, table) == expected


def test_spellings_that_training_never_saw(postgres, tmp_path):
    model = fit(tmp_path, CLEAN)
    assert_all_give(postgres, model, CLEAN | COMMON | MIXED)
    assert in_onnx(model, pa.table({"x": list(COMMON)})) == list(COMMON.values())
    assert in_python(model, pa.table({"x": list(RARE)})) == list(RARE.values())


def test_spellings_that_training_merged(postgres, tmp_path):
    model = fit(tmp_path, cells := CLEAN | COMMON | MIXED | RARE)
    assert set(model.columns_[0].levels) == {*CLEAN, "NewYorkCity"}
    assert_all_give(postgres, model, cells)


@pytest.mark.parametrize("levels", [["a b", "a\u00a0b", "c"], ["1", "1.0", "c"]])
def test_levels_that_a_table_in_memory_kept_apart_stay_apart(postgres, levels):
    model = one_column(levels, list("abc"))
    assert_all_give(postgres, model, dict(zip(levels, "abc", strict=True)))


def with_twins(model):
    """A model, and its answers. The first four levels differ in pairs only by their spaces."""
    levels = {"oak ": "a", " oak": "b", "a b": "c", "a  b": "d", "elm ": "e", "red ash": "f"}
    third = dict.fromkeys(["oak", "oak  ", " a b", "a\u00a0b"], "new")
    model.fit({"x": [*levels, None] * 9}, [*levels.values(), "new"] * 9)
    return model, levels | third | {"elm": "e", " elm": "e", "red\u00a0ash": "f"}


@pytest.mark.parametrize("model", [ft.DecisionTreeClassifier(), ft.RandomForestClassifier(3)])
def test_a_third_spelling_of_two_levels_is_new_and_other_levels_ignore_spaces(postgres, model):
    model, cells = with_twins(model)
    assert_all_give(postgres, model, cells)
    del cells[" elm"]  # ONNX cannot trim
    assert in_onnx(model, pa.table({"x": list(cells)})) == list(cells.values())


@pytest.mark.parametrize(("pad", "depth"), [("", 13), (" ", 12)])
def test_sqlite_parses_the_deepest_test_of_levels(tmp_path, pad, depth):
    def balanced(depth):
        lines = [f'"{pad}{k}",{k}' for k in range(2**depth)]
        (path := tmp_path / "table.csv").write_text("\n".join(["x,y", *lines, "other,0"]))
        table = ft.read_table(path, categorical=["x"])
        return ft.DecisionTreeRegressor().fit(table.X[:-1], table.y[:-1])

    assert in_sqlite(balanced(depth), pa.table({"x": ["5"]})) == [5]
