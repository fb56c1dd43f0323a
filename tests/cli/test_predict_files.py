"""What `predict` reads and writes besides one CSV file."""

import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree.workflow import prediction

COLUMNS = {
    "id": [2**60 + 1, None, 3, 4],
    "day": [datetime.date(2024, 1, n) for n in (1, 2, 3, 4)],
    "remark": ["=1+1", "", None, "a,b"],
    "unused": [1.5] * 4,
    "x": [0.5, 1.5, 2.5, 3.5],
    "y": [1, 1, 2, 2],
}


@pytest.fixture
def run(run):
    Path("parts/k=a").mkdir(parents=True)
    pq.write_table(pa.table(COLUMNS), "parts/k=a/0.parquet")
    run("fit parts --drop id,day,remark --prune none -o m.json")
    return run


@pytest.mark.parametrize("output_cells", [3, 100])
def test_parquet_output_keeps_the_types(run, monkeypatch, output_cells):
    monkeypatch.setattr(prediction, "_OUTPUT_CELLS", output_cells)
    run("predict m.json parts --keep id,day,remark,k --proba -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        **{name: COLUMNS[name] for name in ("id", "day", "remark")},
        "k": ["a"] * 4,
        "predicted": [1, 1, 2, 2],
        "probability_1": [1, 1, 0, 0],
        "probability_2": [0, 0, 1, 1],
    }


def test_a_part_is_never_written_over(run):
    assert "already in use" in run("predict m.json parts -o parts/k=a/0.parquet", status=1).err


def test_a_late_fault_leaves_standard_output_empty(run):
    Path("new.csv").write_text("unused,x,k\n" + "1,2,a\n" * 500 + "1,2,a,\n")
    finished = run("predict m.json new.csv", status=1)
    assert (finished.out, "line 502" in finished.err) == ("", True)


def test_a_blank_line_in_one_column_is_a_row(run):
    run("fit parts --drop id,day,remark,unused,k --prune none -o m.json")
    Path("new.csv").write_text("x\n0.5\n\n3.5\n\n")
    assert [row["predicted"] for row in run("predict m.json new.csv").rows][::2] == ["1", "2"]
