"""Opening one file as what its first bytes say that it is, or a server by its address."""

import csv
import errno
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fasttree._wording import listed, option, option_list, quoted
from fasttree.io import archives
from fasttree.io.addresses import is_address
from fasttree.io.archives import PACKED_SUFFIXES, first_bytes
from fasttree.io.arff import open_arff
from fasttree.io.arrow_files import open_feather, open_orc
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.databases import DatabaseError, open_duckdb, open_sqlite
from fasttree.io.delimited import Delimited, wrong_encoding
from fasttree.io.delta import DeltaFile
from fasttree.io.grid import Grid, fill_merged
from fasttree.io.json_lines import open_json_lines
from fasttree.io.options import Options
from fasttree.io.parquet import ParquetFile
from fasttree.io.postgres import open_postgres
from fasttree.io.source import Source
from fasttree.io.stat_packages import open_stat_file
from fasttree.io.workbook import read_sheet

Opener = Callable[[Path, Options, Path], Source]  # takes the file, and a temporary folder

_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*+"
_MAGIC = {
    "a workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x08\x15]",
    "Feather": rb"ARROW1\0",
    "ORC": rb"ORC.{0,60}[\x00-\x08]",  # a header may start with ORCID
    "SQLite": rb"SQLite format 3\0",
    "DuckDB": rb".{8}DUCK..\0",
    "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "ARFF": _TEXT_START + rb"(?:%[^\r\n]*+\s*+)*+(?i:@relation)\s",
    "JSON lines": _TEXT_START + rb'\{\s*"[^\r\n]*\}[ \t]*(?:[\r\n]|\Z)',
}
_MAGIC_BYTES = 2**16
# Their first line, or their comments, may be longer than that, or not in UTF-8.
_BY_SUFFIX = {".arff": "ARFF"} | dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON lines")
_DATABASES = ("SQLite", "DuckDB", "PostgreSQL")
_OPENERS: dict[str, Opener] = {
    "Feather": open_feather,
    "ORC": open_orc,
    "SQLite": open_sqlite,
    "DuckDB": open_duckdb,
    "Stata": partial(open_stat_file, "dta"),
    "SPSS": partial(open_stat_file, "sav"),
    "SAS": partial(open_stat_file, "sas7bdat"),
    "SAS transport": partial(open_stat_file, "xport"),
    "ARFF": open_arff,
    "JSON lines": open_json_lines,
}
_WORKBOOK_SUFFIXES = ".xlsx .xlsm .xlsb .xls .ods"
_BINARY_SUFFIXES = (
    f"{_WORKBOOK_SUFFIXES} .parquet .parq .pq .feather .arrow .orc .db .sqlite .sqlite3 .duckdb "
    ".dta .sav .zsav .sas7bdat .xpt .zip"
)
_OTHERS = (
    ".7z .avro .h5 .hdf5 .html .mat .npy .npz .pdf .pickle .pkl .por .rdata .rds .tar .tgz .xml"
)
_DAMAGE = (
    *(pa.ArrowException, csv.Error, DatabaseError),
    *(EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile),
)
_LARGEST_COPY = 2**22  # bytes; a larger UTF-8 file is parsed where it lies


@contextmanager
def open_file(
    path: str, options: Options, rows: range | None = None, delta: DeltaFile | None = None
) -> Iterator[Source]:
    """Open a file, an address, or standard input for "-". `rows` and `delta` are for Parquet."""
    label = label_of(path)
    try:
        with plain_errors(label), tempfile.TemporaryDirectory() as folder:
            if is_address(path):
                _check_options("PostgreSQL", label, options)
                yield open_postgres(path, options, Path(folder))
            else:
                file, name, options, notes = _unpacked(path, options, Path(folder))
                source = _open(file, name, label, options, Path(folder), rows, delta)
                source.notes[:0] = notes
                yield source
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


def label_of(path: str) -> str:
    """What a message calls it."""
    return "standard input" if path == "-" else "the database" if is_address(path) else path


def is_parquet(path: str) -> bool:
    return _format_of(first_bytes(Path(path))) == "Parquet"


def is_database(path: str) -> bool:
    if not os.path.isfile(path):
        return is_address(path)
    with plain_errors(path), archives.open_unpacked(Path(path)) as stream:
        return _format_of(stream.read(64)) in _DATABASES


def _format_of(start: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if re.match(magic, start, re.DOTALL)), None)


def _suffix(name: str) -> str:
    """The one before that of any compression."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in PACKED_SUFFIXES else path.suffix


def _unpacked(path: str, options: Options, folder: Path) -> tuple[Path, str, Options, list[str]]:
    """A plain file with the table, its name, the options that are left for it, and notes."""
    file, name, notes = Path(path).absolute(), path, []
    if path == "-" or not file.is_file():  # a pipe can be read only once
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            file = archives.copy(stream, folder / "piped")
    if _suffix(path) not in f"{_WORKBOOK_SUFFIXES} {_OTHERS}".split() and archives.is_archive(file):
        name, others = archives.extract(file, options.table, file := folder / "member")
        if options.table is not None and options.table.casefold() == name.casefold():
            options = replace(options, table=None)  # any other is a table of that database
        if others:
            notes.append(f"Read {quoted(name)} of the archive, and not {listed(others)}.")
    if _suffix(name) in _OTHERS.split():
        raise _not_read(name, _suffix(name)[1:].upper())
    if archives.is_packed(file):
        with archives.open_unpacked(file) as stream:
            file = archives.copy(stream, folder / "unpacked")
        name = Path(name).stem if name.lower().endswith(PACKED_SUFFIXES) else name
    return file, name, options, notes


def _check_options(file_format: str | None, label: str, options: Options) -> None:
    """Refuse those that the format would ignore. Delimited text is None."""
    if options.sheet is not None and file_format != "a workbook":
        raise ValueError(f"{option('sheet')} is for workbooks, and {label} is not one")
    for keyword in ("table", "query") if file_format not in _DATABASES else ():
        if getattr(options, keyword) is not None:
            raise ValueError(f"{option(keyword)} is for databases, and {label} is not one")
    is_laid_out = options.transpose or options.skip or options.skip_after_header
    if (is_laid_out or options.header is False) and file_format not in (None, "a workbook"):
        raise ValueError(
            f"{option('transpose', True)}, {option('skip')} and {option('header', False)} do "
            f"not apply to {file_format}"
        )


def _open(
    file: Path,
    name: str,
    label: str,
    options: Options,
    folder: Path,
    rows: range | None,
    delta: DeltaFile | None,
) -> Source:
    head, suffix = first_bytes(file, _MAGIC_BYTES), _suffix(name)
    start, file_format = head[:64], _format_of(head) or _BY_SUFFIX.get(suffix)
    is_misnamed = file_format is None and suffix in _BINARY_SUFFIXES.split()
    if is_misnamed and start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise _not_read(label, "HTML or XML")
    if is_misnamed and b"\0" in start and not options.encoding and start[0] < 0xFE:
        raise ValueError(f"{label} cannot be read: it is damaged, or not what its name says")
    _check_options(file_format, label, options)
    if file_format in _OPENERS:
        return _OPENERS[file_format](file, options, folder)
    if file_format == "a workbook":
        cells, merged, notes = read_sheet(file, label, options.sheet, options.force)
        if options.transpose:
            fill_merged(cells, merged)
        source = _transposed(cells[options.skip :], options) if options.transpose else None
        source = source or Grid(cells, options, "row", merged)
        source.notes[:0] = notes
        return source
    if file_format == "Parquet":
        parquet = ParquetFile(file, rows)
        if delta is not None:
            return delta.source(parquet, options)
        return ArrowSource(parquet.schema, parquet.read, options, len(parquet.rows))
    text = Delimited(_as_utf8(file, options, folder), options)
    if is_misnamed or name.lower().endswith(PACKED_SUFFIXES):
        text.notes.insert(0, "Read the file as plain delimited text, which it is despite its name.")
    if not options.transpose:
        return text
    source = _transposed(list(text.rows()), options)
    source.notes[:0], source.sep = text.notes, text.sep
    return source


def _as_utf8(file: Path, options: Options, folder: Path) -> Path:
    """The text in UTF-8, with one kind of line end."""
    is_large = options.encoding is None and os.path.getsize(file) > _LARGEST_COPY
    if is_large and not re.search(rb"\r[^\n]", first_bytes(file, 2**16)):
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
