import bz2
import csv
import gzip
import io
import lzma
import signal
import threading

import pytest

from fasttree.io import delimited, formats, read_table
from tests.io.tables import NAMES, ROWS, assert_is_the_table, saved


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, packer):
    packed = packer.compress(saved().encode())
    assert_is_the_table(read(packed, f"table.csv.{suffix}"))
    assert_is_the_table(read(packed, "unnamed"))
    for broken in (packed[:-30], packed[:-8] + bytes(8)):
        with pytest.raises(ValueError, match=f"{suffix} cannot be read"):
            read(broken, f"table.csv.{suffix}")
    with pytest.raises(ValueError, match="TAR format"):
        read(packed, f"table.tar.{suffix}")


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
    with pytest.raises(ValueError, match="AVRO format"):
        read("Obj\1", "table.avro")
    with pytest.raises(ValueError, match="HTML"):
        read("<html><table>", "table.xls")
    with pytest.raises(ValueError, match="cannot be read"):
        read(b"PAR1\x15\x00" + bytes(30), "table.parquet")
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "*.csv")


@pytest.mark.parametrize("name", ["table.xls", "table.parquet", "table.csv.gz"])
def test_text_under_another_name(read, name):
    table = read(saved(), name)
    assert_is_the_table(table)
    assert "despite its name" in table.notes[0]


def test_a_large_gzip_file_is_checked_to_its_end(read, monkeypatch):
    monkeypatch.setattr(formats, "_LARGEST_COPY", 0)
    packed = gzip.compress(saved().encode())
    with pytest.raises(ValueError, match="CRC"):
        read(packed[:-8] + bytes(4) + packed[-4:], "table.csv.gz")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_large_file_with_a_title_and_a_footer(read, monkeypatch, end):
    monkeypatch.setattr(formats, "_LARGEST_COPY", 0)
    assert_is_the_table(read(f"\ufeffSurvey{end}{saved(lineterminator=end)}{end}The end{end}"))


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs a signal to one thread")
def test_ctrl_c_inside_the_parser_stays_a_keyboard_interrupt(read, monkeypatch):
    parse, n_threads = delimited.Delimited._parse, threading.active_count()

    def interrupted(*arguments):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return parse(*arguments)

    monkeypatch.setattr(delimited.Delimited, "_parse", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read(saved())
    for thread in threading.enumerate()[n_threads:]:
        thread.join(10)
    assert threading.active_count() == n_threads
