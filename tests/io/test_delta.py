import json
import pickle
import struct
import uuid
import zlib

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from fasttree.io import plan, plan_table, read_table
from tests.io.tables import values


def rows(*numbers, **more):
    return pa.table({"x": [n + 0.5 for n in numbers], **more, "y": ["a"] * len(numbers)})


def numbers(path):
    return [int(x) for x in values(read_table(path).X)[0]]


def commit(folder, *actions):
    path = folder / "_delta_log" / f"{DeltaTable(folder).version() + 1:020}.json"
    path.write_text("\n".join(map(json.dumps, actions)))


def test_only_live_rows_are_read_the_oldest_first(tmp_path):
    write_deltalake(tmp_path, rows(9, 9))
    write_deltalake(tmp_path, rows(0, 1), mode="overwrite")
    for n in 2, 3, 4:
        write_deltalake(tmp_path, rows(n), mode="append")
    (table := DeltaTable(tmp_path)).delete("x = 3.5")
    table.create_checkpoint()
    (tmp_path / "_delta_log" / f"{0:020}.json").unlink()
    (tmp_path / "uncommitted.parquet").write_bytes(next(tmp_path.glob("*.parquet")).read_bytes())
    assert numbers(tmp_path) == numbers(tmp_path / "*.parquet") == [0, 1, 2, 4]


def test_partitions_keep_their_type_and_place(tmp_path):
    folder = tmp_path / "a bé"
    for n, key in enumerate(["007", "a b/%41", None, "007"]):
        table = rows(n, k=pa.array([key], pa.string()))
        write_deltalake(folder, table, mode="append", partition_by="k")
    DeltaTable(folder).delete("x = 0.5")
    assert values(read_table(folder).X) == [[1.5, 2.5, 3.5], ["a b/%41", None, "007"]]
    assert numbers(folder / "k=007") == [3]
    assert numbers(tmp_path) == [1, 2, 3]


def test_a_column_that_was_added_later(tmp_path):
    write_deltalake(tmp_path, rows(0))
    write_deltalake(tmp_path, rows(1, z=[7]), mode="append", schema_mode="merge")
    np.testing.assert_equal(values(read_table(tmp_path, target="y").X), [[0.5, 1.5], [np.nan, 7]])


def test_columns_that_are_stored_under_other_names(tmp_path):
    mapped = {"delta.columnMapping.mode": "name"}
    write_deltalake(tmp_path, rows(0, 1, k=[7, 7]), configuration=mapped, partition_by="k")
    table = read_table(tmp_path)
    assert (table.feature_names, values(table.X)) == (["x", "k"], [[0.5, 1.5], [7, 7]])


def mark_deleted(folder, deleted):
    """As Spark deletes rows: by a Roaring bitmap beside the file, which stays as it is."""
    log = (folder / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    [added] = [action["add"] for action in map(json.loads, log) if "add" in action]
    n = len(deleted)
    bitmap = struct.pack(f"<IQIIIHHI{n}H", 1681511377, 1, 0, 12346, 1, 0, n - 1, 16, *deleted)
    size, check = (struct.pack(">I", number) for number in (len(bitmap), zlib.crc32(bitmap)))
    (folder / f"deletion_vector_{uuid.UUID(int=0)}.bin").write_bytes(b"\1" + size + bitmap + check)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": n}
    removed = {"path": added["path"], "dataChange": True}
    commit(folder, {"remove": removed}, {"add": added | {"deletionVector": vector}})


def test_rows_in_a_deletion_vector_stay_deleted(tmp_path, monkeypatch):
    folder, settings = tmp_path / "a b#c", {"delta.enableDeletionVectors": "true"}
    table = rows(*range(100), k=["a b?%41"] * 100)
    write_deltalake(folder, table, configuration=settings, partition_by="k")
    mark_deleted(folder, [0, 3, 70])
    live = sorted(set(range(100)) - {0, 3, 70})
    assert numbers(folder) == live
    monkeypatch.setattr(plan, "_PIECE_BYTES", 300)
    pieces = pickle.loads(pickle.dumps(plan_table(folder)))
    assert len(pieces.pieces) > 1
    assert [int(x) for n in range(len(pieces.pieces)) for x in pieces.read(n).X.column(0)] == live


def test_a_table_that_cannot_be_read_rightly_is_refused(tmp_path):
    write_deltalake(lost := tmp_path / "lost", rows(0))
    write_deltalake(lost, rows(1), mode="append")
    next(lost.glob("*.parquet")).unlink()
    with pytest.raises(ValueError, match="does not hold the file"):
        read_table(lost)
    write_deltalake(newer := tmp_path / "newer", rows(0))
    features = {"readerFeatures": ["novelty"], "writerFeatures": ["novelty"]}
    commit(newer, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(ValueError, match="novelty"):
        read_table(newer)
