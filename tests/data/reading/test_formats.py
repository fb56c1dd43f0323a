import bz2
import csv
import datetime
import decimal
import gzip
import io
import lzma
import signal

import numpy as np
import pytest

from fasttree.data.reading import formats, read_table
from fasttree.data.reading.options import Options
from tests.data.reading.tables import NAMES, ROWS, assert_is_the_table, saved, values


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, packer):
    packed = packer.compress(saved().encode())
    assert_is_the_table(read(packed, f"table.csv.{suffix}"))
    for broken in (packed[:-30], saved()):
        with pytest.raises(ValueError, match=f"{suffix} cannot be read"):
            read(broken, f"table.csv.{suffix}")
    with pytest.raises(ValueError, match="ARFF format"):
        read(packed, f"table.arff.{suffix}")


@pytest.mark.parametrize("name", ["d[1].csv", "year=2020/d.csv", "it's é.CSV", "d.csv.gz"])
def test_a_large_file_is_parsed_where_it_lies(read, write, monkeypatch, name):
    monkeypatch.setattr(formats, "_LARGEST_COPY", 0)
    write("a,b\n1,2\n", "d1.csv")
    content = saved().encode()
    assert_is_the_table(read(gzip.compress(content) if name.endswith("gz") else content, name))


def test_a_large_file_in_another_encoding(read, monkeypatch):
    monkeypatch.setattr(formats, "_LARGEST_COPY", 0)
    for content in ("°C,y\n1,2\n", "a,y\n" + "b,1\n" * 30_000 + "é,2\n"):
        with pytest.raises(ValueError, match="--encoding"):
            read(content.encode("latin-1"))


@pytest.mark.parametrize("header", [True, False])
def test_transposed(read, header):
    stream = io.StringIO()
    csv.writer(stream).writerows(zip(*[NAMES] * header, *ROWS, strict=True))
    table = read(stream.getvalue(), transpose=True, names=None if header else NAMES)
    assert_is_the_table(table)
    assert table.feature_names == NAMES[:-1]


def test_a_table_on_its_side_names_transpose(read):
    stream = io.StringIO()
    csv.writer(stream).writerows(zip(*ROWS, strict=True))
    with pytest.raises(ValueError, match="add --transpose"):
        read(stream.getvalue())


def test_other_formats_are_refused_by_name(read, tmp_path):
    with pytest.raises(ValueError, match="ARFF format"):
        read("@relation r\n", "table.arff")
    with pytest.raises(ValueError, match="cannot be read"):
        read(saved(), "table.parquet")
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "*.csv")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_ctrl_c_inside_the_parser_stays_a_keyboard_interrupt(write):
    def query_for_a_while():
        with formats.open_source(write(saved()), Options()) as source:
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            source.database.execute("SELECT sum(hash(range)) FROM range(100000000)").fetchall()

    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            query_for_a_while()
    finally:
        signal.signal(signal.SIGALRM, earlier)


def test_a_workbook(read, tmp_path):
    pytest.importorskip("python_calamine")
    workbook = pytest.importorskip("openpyxl").Workbook()
    for row in [NAMES, *ROWS]:
        workbook.active.append(row)
    codes = workbook.create_sheet("Codes")
    for row in [["Title"], ["code", "y"], [1, "a"], ["2b", "b"]]:
        codes.append(row)
    path = tmp_path / "book.xlsx"
    workbook.save(path)
    table = read_table(path)
    assert_is_the_table(table)
    assert table.notes == ["Read the sheet 'Sheet'; --sheet also takes 'Codes'."]
    assert read_table(path, sheet="codes", skip=1).X.columns[0].levels == ("1", "2b")
    with pytest.raises(ValueError, match="--sheet takes 'Sheet', 'Codes'"):
        read_table(path, sheet="other")
    with pytest.raises(ValueError, match="as a workbook"):
        read(saved(), "text.xlsx")


def test_parquet_keeps_its_types(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "byte": pa.array([5, 1, 3], pa.int8()),
        "gappy": pa.array([1, None, 3], pa.int16()),
        "single": pa.array([0.5, None, 2], pa.float32()),
        "flag": [True, False, True],
        "money": [decimal.Decimal("1.50")] * 3,
        "day": [datetime.date(1970, 1, 2), None, None],
        "moment": [datetime.datetime(1970, 1, 1, 1, tzinfo=datetime.UTC)] * 3,
        "clock": [datetime.time(6, 30)] * 3,
        'co"de': ["007", "NA", None],
        "nested": [[1], [2], [3]],
        "y": [True, False, True],
        "__index_level_0__": [7, 3, 9],
    }
    (tmp_path / "year=2020").mkdir()
    path = tmp_path / "year=2020" / "d[1].parquet"
    parquet.write_table(pa.table(columns), path)
    table = read_table(path)
    assert table.feature_names == list(columns)[:9]
    dtypes = [block.dtype for block in table.X.blocks[:4]]
    assert [column.name for column in table.X.columns if column.is_boolean] == ["flag"]
    assert dtypes == [np.int8, np.float32, np.float32, np.bool_]
    assert [column[0] for column in values(table.X)] == [5, 1, 0.5, 1, 1.5, 864e8, 36e8, 6.5, "007"]
    assert values(table.X)[-1] == ["007", "NA", None]
    assert table.y.tolist() == [True, False, True]
    assert read_table(path, categorical="single").X.columns[2].levels == ("0.5", "2")
