"""Compressed files, and the table in a ZIP archive."""

import bz2
import gzip
import lzma
import re
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fasttree._wording import listed, option, quoted
from fasttree.io.names import match

PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(?:1AY&SY|\x17r)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\(\xb5/\xfd|P\*M\x18": lambda file: pa.input_stream(file, "zstd"),  # pzstd starts otherwise
}
_OF_WORKBOOKS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_JUNK = r"(?i)(?:^|/)(?:__MACOSX/|\.[^/]+$|Thumbs\.db$|desktop\.ini$|_SUCCESS$)|/$"
_PAPERS = r"(?i)(?:^|/)(?:readme|licen[cs]e)(?:\.txt)?$|\.(?:md|pdf|names|html?|docx?)$"
_MOST_LISTED = 30


def is_packed(file: Path) -> bool:
    return _opener(file) is not None


def open_unpacked(file: Path) -> IO[bytes]:
    """A file's content, unpacked if it is compressed."""
    return opener(file) if (opener := _opener(file)) else open(file, "rb")


def is_archive(file: Path) -> bool:
    """Whether it is a ZIP file, and no workbook."""
    if not first_bytes(file).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    with zipfile.ZipFile(file) as archive:
        return _OF_WORKBOOKS.isdisjoint(archive.namelist())


def extract(file: Path, wanted: str | None, copy_path: Path) -> tuple[str, list[str]]:
    """Copy the archive's one table, or the `wanted` one. Give its name, and the other files'."""
    with zipfile.ZipFile(file) as archive:
        members = [one for one in archive.infolist() if not re.search(_JUNK, one.filename)]
        tables = [one for one in members if not re.search(_PAPERS, one.filename)]
        names = [table.filename for table in tables]
        if not names:
            raise zipfile.BadZipFile("it holds no table")
        index = None if wanted is None else match(wanted, names)
        if len(names) > 1 and (index is None or names.count(names[index]) > 1):
            fault = "" if wanted is None else f"there is no one file {quoted(wanted)}; "
            raise ValueError(
                f"{fault}the archive holds {listed(names, _MOST_LISTED)}; choose with "
                f"{option('table')}, or unpack it to read a folder of parts"
            )
        chosen = tables[index or 0]
        try:
            stream = archive.open(chosen.filename)
        except (RuntimeError, OSError) as error:  # encrypted, packed by a rare method, or damaged
            raise zipfile.BadZipFile(error) from error
        with stream:
            copy(stream, copy_path)
    return chosen.filename, [one.filename for one in members if one is not chosen]


def first_bytes(file: Path, count: int = 64) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(count)


def copy(stream: IO[bytes], path: Path) -> Path:
    with open(path, "wb") as out:
        shutil.copyfileobj(stream, out, 2**20)
    return path


def _opener(file: Path) -> Callable[[Path], Any] | None:
    start = first_bytes(file)
    return next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)
