"""Opening a file by its extension.

Whatever is not Parquet becomes UTF-8 delimited text in a temporary folder, so that one parser and
one set of rules see it.
"""

import bz2
import csv
import errno
import gzip
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from fasttree.data.reading.delimited import NOT_UTF8, Delimited
from fasttree.data.reading.options import Options
from fasttree.data.reading.parquet import Parquet
from fasttree.data.reading.source import Source
from fasttree.data.reading.workbook import read_sheet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_PARQUET = (".parquet", ".parq", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHERS = (
    ".7z .arff .arrow .avro .db .dta .duckdb .feather .h5 .hdf5 .html .json .jsonl .mat .ndjson "
    ".npy .npz .orc .pdf .pickle .pkl .rdata .rds .sas7bdat .sav .sqlite .tar .tgz .xml .zip .zst"
)
_LARGEST_COPY = 2**25  # bytes; a larger UTF-8 file is parsed where it lies


@contextmanager
def open_source(path: str | os.PathLike[str], options: Options) -> Iterator[Source]:
    """Open a file, or standard input for "-". The parsers' errors come out as ValueError."""
    import duckdb

    label = "standard input" if path == "-" else os.fspath(path)
    offline: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline) as database:
            database.execute("SET enable_progress_bar = false")
            yield _open(database, os.fspath(path), options, Path(folder))
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(f"reading {label}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # all that DuckDB keeps of a Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except UnicodeError as error:
        encoding = options.encoding or "UTF-8"
        raise ValueError(f"{label} is not {encoding} text; {NOT_UTF8}") from error
    except OSError as error:
        if error.errno is None:  # how gzip and bz2 report a file that is not theirs
            raise ValueError(f"{label} cannot be read: {error}") from error
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = f"the copy of {label} in {tempfile.gettempdir()} (see TMPDIR)"
        raise
    except (duckdb.Error, csv.Error, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = str(error).splitlines()[0]
        if "sniffing" in cause:
            cause = (
                "its lines do not form a table; see --sep, --quote, --skip and --encoding "
                "(which also evens out mixed line ends)"
            )
        elif "Maximum line size" in str(error):
            cause = "a row is longer than 2 MB; if a quote is left open, mend it or set --quote"
        raise ValueError(f"{label} cannot be read: {cause}") from error


def _open(database: "DuckDBPyConnection", path: str, options: Options, folder: Path) -> Source:
    file = Path(path).absolute()
    name = Path(path.lower())
    suffix = Path(name.stem).suffix if name.suffix in _PACKED else name.suffix
    if path != "-" and (file.is_dir() or not file.exists()):
        open(path).close()  # raises the system's own error
    if suffix in _OTHERS.split():
        raise ValueError(
            f"{path} is in the {suffix[1:].upper()} format, which fasttree does not read; "
            "save the table as CSV, Parquet or xlsx"
        )
    if options.sheet is not None and suffix not in _WORKBOOKS:
        raise ValueError(f"--sheet is for workbooks, and {path} is not one")
    if suffix in _PARQUET:
        if options.transpose or options.skip or options.header is False:
            raise ValueError("--transpose, --skip and --no-header do not apply to Parquet")
        return Parquet(database, file, options)

    copy, unit = folder / "table.csv", "line"
    notes: list[str] = []
    if suffix in _WORKBOOKS:
        cells, notes = read_sheet(file, options.sheet, options.decimal or options.presumed.decimal)
        options, unit = _rewrite(cells, copy, options), "row"
    elif options.sep == "whitespace":
        with _open_text(path, options) as text:
            lines = (line.replace("\t", " ").strip() for line in text)
            quote = options.quote_mark or None
            rows = csv.reader(lines, delimiter=" ", skipinitialspace=True, quotechar=quote)
            options = _rewrite(rows, copy, options)
    elif _is_large_and_plain(file, options):
        copy = file
    else:
        with _open_text(path, options) as text, open(copy, "w", encoding="utf-8") as plain:
            shutil.copyfileobj(text, plain)
    if options.transpose:
        samples = zip(
            *Delimited(database, copy, replace(options, header=False), unit).all_rows(), strict=True
        )
        copy, unit = folder / "transposed.csv", "column"
        options = _rewrite(samples, copy, replace(options, skip=0))
    source = Delimited(database, copy, options, unit)
    source.notes += notes
    return source


def _is_large_and_plain(file: Path, options: Options) -> bool:
    plain = options.encoding is None and file.suffix.lower() not in (".bz2", ".xz")
    return plain and file.is_file() and file.stat().st_size > _LARGEST_COPY


def _open_text(path: str, options: Options) -> IO[str]:
    encoding = options.encoding or "utf-8-sig"
    if path == "-":
        return open(sys.stdin.fileno(), encoding=encoding, closefd=False)
    return _PACKED.get(Path(path).suffix.lower(), open)(path, "rt", encoding=encoding)


def _rewrite(rows: Iterable[Sequence[Any]], copy: Path, options: Options) -> Options:
    """Save rows as delimited text, and give the options that read it."""
    with open(copy, "w", encoding="utf-8", newline="") as text:
        csv.writer(text, delimiter="\t").writerows(rows)
    return replace(options, sep="\t", quote=None)
