"""Opening one file as what its first bytes say that it is."""

import bz2
import csv
import errno
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fasttree._wording import option, option_list
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.delimited import Delimited, wrong_encoding
from fasttree.io.grid import Grid, fill_merged
from fasttree.io.options import Options
from fasttree.io.parquet import ParquetFile
from fasttree.io.source import Source
from fasttree.io.workbook import read_sheet

_PARQUET = re.compile(rb"PAR1[\x00-\x08\x15]")
_WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d(?:1AY&SY|\x17r)": bz2, rb"\xfd7zXZ": lzma}
_PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")
_BINARY_SUFFIXES = (".parquet", ".parq", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHERS = (
    ".7z .arff .arrow .avro .db .dta .duckdb .feather .h5 .hdf5 .html .json .jsonl .mat .ndjson "
    ".npy .npz .orc .pdf .pickle .pkl .rdata .rds .sas7bdat .sav .sqlite .tar .tgz .xml .zip .zst"
)
_DAMAGE = pa.ArrowException, csv.Error, EOFError, lzma.LZMAError, zlib.error
_LARGEST_COPY = 2**22  # bytes; a larger UTF-8 file is parsed where it lies


@contextmanager
def open_file(path: str, options: Options, rows: range | None = None) -> Iterator[Source]:
    """Open a file, or standard input for "-". `rows` chooses among those of a Parquet file."""
    label = "standard input" if path == "-" else path
    try:
        with plain_errors(label), tempfile.TemporaryDirectory() as folder:
            yield _open(path, label, options, Path(folder), rows)
    except UnicodeError as error:
        raise wrong_encoding(label, options.encoding) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = f"the copy of {label} in {tempfile.gettempdir()} (see TMPDIR)"
        raise


@contextmanager
def plain_errors(label: str) -> Iterator[None]:
    """Raise what the libraries say of a damaged file as a ValueError of one line."""
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) is not None:
            raise
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{label} cannot be read: {cause}") from error


def is_parquet(path: str) -> bool:
    return bool(_PARQUET.match(_first_bytes(Path(path))))


def open_unpacked(file: Path) -> IO[bytes]:
    """A file's content, unpacked if it is compressed."""
    return (_packer(file).open if _packer(file) else open)(file, "rb")


def _open(path: str, label: str, options: Options, folder: Path, rows: range | None) -> Source:
    name = Path(path.lower())
    suffix = Path(name.stem).suffix if name.suffix in _PACKED_SUFFIXES else name.suffix
    file = Path(path).absolute()
    if path == "-" or not file.is_file():  # a pipe can be read only once
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            file = _copy(stream, folder / "piped")
    if suffix in _OTHERS.split():
        raise _not_read(path, suffix[1:].upper())
    if is_packed := bool(_packer(file)):
        with open_unpacked(file) as stream:
            file = _copy(stream, folder / "unpacked")
    start = _first_bytes(file)
    if _WORKBOOK.match(start):
        cells, merged, notes = read_sheet(file, label, options.sheet, options.force)
        if options.transpose:
            fill_merged(cells, merged)
        source = _transposed(cells[options.skip :], options) if options.transpose else None
        source = source or Grid(cells, options, "row", merged)
        source.notes[:0] = notes
        return source
    if options.sheet is not None:
        raise ValueError(f"{option('sheet')} is for workbooks, and {label} is not one")
    if _PARQUET.match(start):
        if (
            options.transpose
            or options.skip
            or options.skip_after_header
            or options.header is False
        ):
            raise ValueError(
                f"{option('transpose', True)}, {option('skip')} and {option('header', False)} do "
                "not apply to Parquet"
            )
        parquet = ParquetFile(file, rows)
        return ArrowSource(parquet.schema, parquet.read, options, len(parquet.rows))
    if suffix in _BINARY_SUFFIXES and start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise _not_read(label, "HTML or XML")
    if suffix in _BINARY_SUFFIXES and b"\0" in start and not options.encoding and start[0] < 0xFE:
        raise ValueError(f"{label} cannot be read: it is damaged, or not what its name says")
    text = Delimited(_as_utf8(file, options, folder), options)
    if suffix in _BINARY_SUFFIXES or (name.suffix in _PACKED_SUFFIXES and not is_packed):
        text.notes.insert(0, "Read the file as plain delimited text, which it is despite its name.")
    if not options.transpose:
        return text
    source = _transposed(list(text.rows()), options)
    source.notes[:0], source.sep = text.notes, text.sep
    return source


def _as_utf8(file: Path, options: Options, folder: Path) -> Path:
    """The text in UTF-8, with one kind of line end."""
    is_large = options.encoding is None and os.path.getsize(file) > _LARGEST_COPY
    if is_large and not re.search(rb"\r[^\n]", _first_bytes(file, 2**16)):
        return file
    copy = folder / "table.csv"
    with (
        open(file, encoding=options.encoding or "utf-8-sig") as text,
        open(copy, "w", encoding="utf-8", newline="") as plain,
    ):
        shutil.copyfileobj(text, plain)
    return copy


def _transposed(rows: list[list[Any]], options: Options) -> Source:
    for row in rows:
        if len(row) != len(rows[0]):
            raise ValueError(
                f"the line that starts with {row[0]!r:.40} has {len(row):,} cells, but the first "
                f"has {len(rows[0]):,}; mend it, or see {option_list('sep', 'quote', 'skip')}"
            )
    return Grid(list(map(list, zip(*rows, strict=True))), replace(options, skip=0), "column")


def _not_read(path: str, name: str) -> ValueError:
    return ValueError(
        f"{path} is in the {name} format, which fasttree does not read; "
        "save the table as CSV, Parquet or xlsx"
    )


def _packer(file: Path) -> Any:
    start = _first_bytes(file)
    return next((module for magic, module in _PACKED.items() if re.match(magic, start)), None)


def _first_bytes(file: Path, count: int = 64) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(count)


def _copy(stream: IO[bytes], copy: Path) -> Path:
    with open(copy, "wb") as out:
        shutil.copyfileobj(stream, out, 2**20)
    return copy
