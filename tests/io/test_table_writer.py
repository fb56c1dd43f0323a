import csv
import gzip
import re

import numpy as np
import pyarrow.parquet as pq
import pytest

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
