import csv
import gzip
import re

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fasttree as ft
from fasttree.cli import main
from fasttree.io.table_writer import write_table

TEXTS = ["a,b", 'say "hi"', "two\nlines", "\r", "", " é ", "x" * 40, "=1+1"]


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as text:
        return list(csv.reader(text))


@pytest.mark.fuzz
def test_only_text_that_would_run_as_a_formula_gets_an_apostrophe(tmp_path):
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list('=+-@1.,e a"\n'), n)) for n in rng.integers(0, 6, 3000)]
    with write_table(str(tmp_path / "out.csv")) as append:
        append({"text": [*cells, "\tx"], "n": np.arange(3001)})
    runs, number = r"\s*[=+\-@]|\t", r"\s*[+-]?[\d.,]*(?:\de[+-]?\d+)? *"
    for row, cell in zip(rows_of(tmp_path / "out.csv")[1:], [*cells, "\tx"], strict=True):
        assert row[0] == "'" * bool(re.match(runs, cell) and not re.fullmatch(number, cell)) + cell


def test_parquet_keeps_types_and_text(tmp_path):
    columns = {'te"xt': TEXTS, "n": list(range(8)), "ok": [True] * 8, "some": [None, "a"] * 4}
    shares = np.random.default_rng(0).random((8, 2))
    with write_table(str(tmp_path / "it's [1].parquet")) as append:
        for _ in range(2):
            append(columns | {("p_a", "p_b"): shares})
    expected = columns | {"p_a": shares[:, 0].tolist(), "p_b": shares[:, 1].tolist()}
    written = pq.read_table(tmp_path / "it's [1].parquet").to_pydict()
    assert written == {name: cells * 2 for name, cells in expected.items()}


def test_a_lone_empty_cell_is_not_a_blank_line(tmp_path):
    with write_table(str(tmp_path / "out.csv")) as append:
        append({"a": ["", "b"]})
    assert rows_of(tmp_path / "out.csv") == [["a"], [""], ["b"]]


def test_the_name_says_the_format(tmp_path):
    with write_table(str(tmp_path / "out.csv.gz")) as append:
        append({"a": [0.1]})
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"a\n0.1\n"
    with pytest.raises(ValueError, match="CSV or Parquet"), write_table(str(tmp_path / "o.xlsx")):
        pass


def test_quotes_only_where_they_are_needed(tmp_path):
    with write_table(str(tmp_path / "out.csv")) as append:
        append({"a,b": TEXTS[:5], "n": pa.array([1, None, 3, 4, 5]), ("p", "q"): np.eye(5, 2)})
    assert (tmp_path / "out.csv").read_bytes() == (
        b'"a,b",n,p,q\n"a,b",1,1.0,0.0\n"say ""hi""",,0.0,1.0\n"two\nlines",3,0.0,0.0\n'
        b'"\'\r",4,0.0,0.0\n,5,0.0,0.0\n'
    )


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_predict_writes_classes_that_differ_in_case_and_a_long_cell(tmp_path, form):
    texts, labels = ["b" * 3_000_000, "c"], ["A", "a"]
    pq.write_table(pa.table({"x": [1, 2], "text": texts}), data := tmp_path / "t.parquet")
    ft.save_model(ft.DecisionTreeClassifier().fit({"x": [1, 2]}, labels), tmp_path / "m.json")
    output = tmp_path / f"out.{form}"
    arguments = ["predict", tmp_path / "m.json", data, "--proba", "--keep", "text", "-o", output]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, arguments)))
    written = getattr(pl, f"read_{form}")(output).to_dict(as_series=False)
    probabilities = {"probability_A": [1, 0], "probability_a": [0, 1]}
    assert written == {"text": texts, "predicted": labels} | probabilities


def test_parquet_refuses_a_kept_column_that_outgrows_its_first_type(tmp_path):
    with write_table(str(tmp_path / "out.parquet")) as append:
        append({"id": pa.array([1])})
        with pytest.raises(ValueError, match="--keep has another type in a later part"):
            append({"id": pa.array([1.5])})
