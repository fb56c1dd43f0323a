"""JSON lines, ARFF, and archives."""

import gzip
import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from fasttree.io import read_table, records
from tests.io.tables import assert_is_the_table, saved, values


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(records, "_BATCH_CELLS", 20)


def json_lines(last):
    rows = [{"a": n % 30 * 2, "y": "ab"[n % 2]} for n in range(50)]
    return "\n".join(map(json.dumps, rows)) + "\n\n" + last


def test_json_keys_and_types_may_change_late(read):
    table = read(json_lines('{"a": 0.5, "late": true, "o": {"p": [1]}, "y": "a"}'), "t.jsonl")
    assert (table.feature_names, table.target_name) == (["a", "late"], "y")
    np.testing.assert_equal([cells[-2:] for cells in values(table.X)], [[38, 0.5], [np.nan, 1]])
    assert table.notes == ["Left out 'o' for holding neither numbers, text nor dates."]
    for cell, value in ('"7"', 7), ("NaN", np.nan), ('""', np.nan), ("1" + "0" * 20, 1e20):
        table = read(json_lines(f'{{"y": "a", "a": {cell}}}'), "t.jsonl")
        np.testing.assert_equal(values(table.X)[0][-2:], [38, value])


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('{"a": "many", "y": "a"}', "row 51: 'many' does not read as a number"),
        ('{"a": [1], "y": "a"}', r"row 51: '\[1\]' does not read as a number"),
        ('{"a": 1, "a": 2, "y": "a"}', "line 52 has the key 'a' twice"),
        ('{"a": 1, "y": "a"} {"a": 2}', "line 52, .* is not a whole JSON object"),
        ('[1, "a"]', "line 52, .* is not a whole JSON object"),
    ],
)
def test_json_that_is_no_row_is_refused(read, last, cause):
    with pytest.raises(ValueError, match=cause):
        read(json_lines(last), "t.jsonl")


def test_a_json_document_is_refused(read):
    with pytest.raises(ValueError, match="one object on each line"):
        read(json.dumps([{"a": 1, "y": 2}], indent=2), "t.json")
    with pytest.raises(ValueError, match="line 1 is a whole table"):  # as pandas writes by default
        read('{"a": {"0": 1, "1": 2}, "y": {"0": 3, "1": 4}}', "t.json")


def test_json_keeps_long_codes_apart_and_text_as_text(read):
    rows = [{"code": 2**70 + n % 2, "zip": f"0{n % 2}", "y": n % 2} for n in range(4)]
    table = read("\r\n".join(map(json.dumps, rows)).encode("utf-8-sig"), "t")
    levels = [column.levels for column in table.X.columns]
    assert levels == [(str(2**70), str(2**70 + 1)), ("00", "01")]


def test_parts_of_json_lines(write, tmp_path):
    write(gzip.compress(json_lines("").encode()), "1.jsonl.gz")
    write("", "2.jsonl")
    write('{"y": "c", "a": 1.5}', "3.jsonl")
    assert read_table(tmp_path).y.tolist() == [*"ab" * 25, "c"]


def test_spark_s_parts_end_in_json_and_so_does_metadata(write, tmp_path):
    write(json_lines(""), "part-0.json")
    write('{"a": 1, "y": "c"}', "part-1.json")
    assert read_table(tmp_path).y.tolist() == [*"ab" * 25, "c"]
    write("a,y\n1,d\n2,e\n", "table.csv")
    assert read_table(tmp_path).y.tolist() == ["d", "e"]


ARFF = """% A comment, with 'one quote
@RELATION 'a table'

@ATTRIBUTE 'body mass' REAL
@attribute grade{1,2, 3}
@attribute "it's" string % a remark
@attribute class {'no, never',yes}
@DATA
1.5, 2, 'it\\'s 5%', yes % a remark
% 9, 9, 9, 9
?\t?\t"?"\t'no, never'
{2 NA, 3 yes}
"""


def test_arff(read):
    table = read(ARFF, "t")
    assert table.feature_names == ["body mass", "grade", "it's"]
    expected = [[1.5, np.nan, 0], ["2", None, "1"], ["it's 5%", "?", "NA"]]
    np.testing.assert_equal(values(table.X), expected)
    assert table.y.tolist() == ["yes", "no, never", "yes"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1, 2, yes", "3 values for 4 attributes"),
        ("1, 2, a b, yes", "5 values for 4 attributes"),
        ("1, 2, a, yes, {5}", "a weight"),
        ("1, 2, 'a, yes", "a quote is left open"),
        ("heavy, 2, a, yes", "'body mass' holds 'heavy'"),
        ("{2 a, 4 yes}", "index"),
        ("{2 a, 2 b}", "index"),
        ("{2 a, 3 yes", "index"),
        ("{3 yes}", "leaves out the text"),
    ],
)
def test_a_faulty_row_of_arff_is_refused(read, line, cause):
    with pytest.raises(ValueError, match=f"line 13 is not a row of ARFF: .*{cause}"):
        read(ARFF + line, "t.arff")


def test_a_relational_attribute_is_refused(read):
    with pytest.raises(ValueError, match=r"line 6, .* is not an ARFF attribute"):
        read(ARFF.replace("string", "relational"), "t.arff")


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_an_archive_s_junk_is_passed_over(read):
    junk = dict.fromkeys(["d/", "__MACOSX/d/._t.csv", "d/.DS_Store", "README.txt"], "")
    table = read(zipped(junk | {"d/t.csv.gz": gzip.compress(saved().encode())}), "t.zip")
    assert_is_the_table(table)
    assert table.notes == ["Read 'd/t.csv.gz' of the archive, and not 'README.txt'."]
    with pytest.raises(ValueError, match="holds no table"):
        read(zipped(junk), "t.zip")


def test_an_archive_of_several_tables_needs_a_choice(read):
    content = zipped({"train.csv": saved(), "test.csv": "a,b\n1,2\n"})
    assert_is_the_table(read(content, "t.zip", table="train.csv"))
    for table in None, "other.csv":
        with pytest.raises(ValueError, match=r"'train.csv', 'test.csv'; choose with --table"):
            read(content, "t.zip", table=table)


def test_a_damaged_or_encrypted_archive_is_refused(read):
    content = zipped({"t.csv": saved()})
    with pytest.raises(ValueError, match="CRC"):
        read(content.replace(b"yes", b"yet", 1), "t.zip")
    flags = content.rindex(b"PK\1\2") + 8
    with pytest.raises(ValueError, match="encrypted"):
        read(content[:flags] + b"\1" + content[flags + 1 :], "t.zip")


def test_each_frame_of_zstd_is_read(read):
    text = saved().encode()
    frames = [pa.compress(part, "zstd", asbytes=True) for part in (text[:999], text[999:])]
    assert_is_the_table(read(b"".join(frames), "t.csv.zst"))
