"""A folder or glob of parts is one table, read whole or piece by piece."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fasttree.io import estimate_memory, plan, plan_table, read_batches, read_table
from fasttree.io.like import Schema
from tests.io.tables import NAMES, ROWS, assert_is_the_table, values

FRAME = pd.DataFrame(ROWS, columns=NAMES)


@pytest.fixture
def save(tmp_path):
    def save(name, frame, **options):
        (path := tmp_path / "table" / name).parent.mkdir(parents=True, exist_ok=True)
        (frame.to_csv if ".csv" in name else frame.to_parquet)(path, index=False, **options)
        return tmp_path / "table"

    return save


@pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz"])
def test_parts_are_one_table(save, suffix):
    save(f"part-2.{suffix}", FRAME[:25])
    save(f"part-3.{suffix}", FRAME[:0])
    folder = save(f"part-10.{suffix}", FRAME[25:][NAMES[::-1]])
    for other in "_SUCCESS", ".part-0.crc", f"part-0.{suffix}":
        (folder / other).touch()
    save(f"_temporary/part-0.{suffix}", FRAME)
    for path in folder, folder / f"*.{suffix}":
        table = read_table(path)
        assert_is_the_table(table)
        batches = list(read_batches(path, Schema(table.X.columns)))
        assert [day for batch in batches for day in batch.X.column(0)] == values(table.X)[0]


def test_csv_parts_without_headers(save):
    save("a.csv", FRAME[:59], header=False)
    assert_is_the_table(read_table(save("b.csv", FRAME[59:], header=False)))
    with pytest.raises(ValueError, match=r"c\.csv has a header"):
        read_table(save("c.csv", FRAME))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_hive_folders_are_columns(save, suffix):
    frame = pd.DataFrame({"x": [0.5], "y": ["a"]})
    save(f"year=2023/town=New%20York/p.{suffix}", frame)
    folder = save(f"year=2024/town=__HIVE_DEFAULT_PARTITION__/p.{suffix}", frame)
    for path in folder, folder / "*" / "*" / "p.*", folder / "**" / "p.*":
        table = read_table(path)
        assert (table.feature_names, table.target_name) == (["x", "year", "town"], "y")
        assert values(table.X)[1:] == [[2023, 2024], ["New York", None]]
    assert read_table(folder, target="year").y.tolist() == [2023, 2024]
    assert read_table(folder / "year=2023").feature_names == ["x", "town"]


@pytest.mark.parametrize(
    ("name", "frame", "complaint"),
    [
        ("b.parquet", FRAME.drop(columns="town"), "b.parquet lacks 'town'"),
        ("b.parquet", FRAME.assign(more=1), "b.parquet also has 'more'"),
        ("b.parquet", FRAME.assign(count="x"), "b.parquet holds 'count' as text"),
        ("b.csv", FRAME, "b.csv is not Parquet"),
        ("k=1/b.parquet", FRAME, "b.parquet lies in folders for 'k'"),
    ],
)
def test_a_part_that_disagrees_is_named(save, name, frame, complaint):
    save("a.parquet", FRAME)
    with pytest.raises(ValueError, match=complaint):
        read_table(save(name, frame))


@pytest.mark.parametrize("line", ["1,2", "2024-01-01,Köln,oops,2,F,no"])
def test_a_bad_line_names_its_part(save, line):
    save("a.csv", FRAME)
    folder = save("b.csv", FRAME)
    with open(folder / "b.csv", "a", encoding="utf-8") as part:
        part.write(line)
    with pytest.raises(ValueError, match=r"b\.csv: line 62|row 61 of .*b\.csv"):
        read_table(folder)


@pytest.mark.parametrize("stored", ["object", "float64"])
def test_a_column_of_nulls_in_one_part(save, stored):
    save("a.parquet", pd.DataFrame({"x": pd.Series([None], dtype=stored), "y": [1]}))
    table = read_table(save("b.parquet", pd.DataFrame({"x": ["oak"], "y": [2]})))
    assert values(table.X) == [[None, "oak"]]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_pieces_of_a_plan_add_up_to_the_table(save, monkeypatch, suffix):
    monkeypatch.setattr(plan, "_SAMPLE_CELLS", 1)
    monkeypatch.setattr(plan, "_PIECE_BYTES", 60_000)
    rows = np.arange(9000)
    late = np.where(rows % 4500 > 4000, 1.5, np.nan)
    frame = pd.DataFrame({"id": rows, "word": (rows // 3000).astype(str), "late": late})
    frame = frame.assign(word="w" + frame.word, y=rows // 400)
    save(f"k=1/a.{suffix}", frame[:4500])
    folder = save(f"k=2/a.{suffix}", frame[4500:])
    whole, planned = read_table(folder), pickle.loads(pickle.dumps(plan_table(folder)))
    assert (planned.schema.columns.names, planned.schema.task) == (
        ["word", "late", "k"],
        "regression",
    )
    assert (whole.feature_names, whole.task) == (planned.schema.columns.names, planned.schema.task)
    assert len(planned.pieces) == (4 if suffix == "parquet" else 2)
    pieces = [planned.read(index) for index in range(len(planned.pieces))]
    assert np.concatenate([piece.y for piece in pieces]).tolist() == whole.y.tolist()
    cells = [row for piece in pieces for row in np.asarray(piece.X).tolist()]
    assert str(cells).split() == str(np.asarray(whole.X).tolist()).split()
    assert 0.5 < estimate_memory(folder) / (9000 * 4 * 8) < 2
