"""Writing a table in batches, as CSV or Parquet."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.csv_lines import escape_cells, join_lines
from fasttree.io.database import connect, literal, path_literal, plain_errors
from fasttree.io.output import atomic_write
from fasttree.schema.coding import factorize
from fasttree.schema.file_column import FileColumn
from fasttree.schema.texts import Texts
from fasttree.schema.vectors import as_array

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".zst")
_SQL_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "UBIGINT", "f": "DOUBLE", "M": "TIMESTAMP"}
_ROW_GROUP_CELLS = 2**21

# A list or an array under a name; or a 2-D array under the names of its columns.
NamedValues = Mapping[Any, Any]


class TableWriter:
    """Appends batches of columns to a stream, as CSV in UTF-8."""

    def __init__(self, stream: IO[bytes], for_spreadsheets: bool = True) -> None:
        self._stream, self._for_spreadsheets = stream, for_spreadsheets
        self.names: list[str] = []
        self.sql_types: list[str] = []

    def __call__(self, batch: NamedValues) -> None:
        blocks = [_coded(values) for values in batch.values()]
        if not self.names:
            for key, (_, codes, sql_type) in zip(batch, blocks, strict=True):
                self.names += key if isinstance(key, tuple) else [key]
                self.sql_types += [sql_type] * codes.shape[1]
            if self._for_spreadsheets:
                self._write([(Texts.of(self.names), np.arange(len(self.names))[np.newaxis], "")])
        self._write(blocks)

    def _write(self, blocks: list[tuple[Texts, NDArray[Any], str]]) -> None:
        """The blocks' texts go into one pool, whose first text is that of a missing value."""
        width = sum(codes.shape[1] for _, codes, _ in blocks)
        # Quotes tell empty text from a blank line, and in Parquet from a missing value.
        quote_empty = width == 1 or not self._for_spreadsheets
        pool, offsets = [], [np.zeros(2, np.int64)]
        cells = np.empty((len(blocks[0][1]), width), np.int32)
        n_texts, n_bytes, column = 1, 0, 0
        for texts, codes, _ in blocks:
            data, ends = escape_cells(
                texts.data, texts.offsets.astype(np.int64), self._for_spreadsheets, quote_empty
            )
            out = cells[:, column : column + codes.shape[1]]
            np.add(codes, n_texts, out=out, dtype=np.int32, casting="unsafe")
            if codes.min(initial=0) < 0:
                out[codes < 0] = 0
            pool.append(data)
            offsets.append(ends[1:] + n_bytes)
            n_texts, n_bytes = n_texts + len(texts), n_bytes + len(data)
            column += codes.shape[1]
        self._stream.write(join_lines(np.concatenate(pool), np.concatenate(offsets), cells).data)


def _coded(values: Any) -> tuple[Texts, NDArray[Any], str]:
    """The distinct values as text, 2-D codes with -1 for a missing value, and their type in SQL."""
    if isinstance(values, FileColumn):
        texts = values.levels if isinstance(values.levels, Texts) else Texts.of(values.levels)
        return texts, values.cells[:, np.newaxis], values.sql_type
    array = as_array(values)
    distinct, codes = factorize(array.ravel())
    items: Any = distinct if array.dtype.kind == "M" else distinct.tolist()
    if array.dtype.kind == "O" and None in items:
        codes[codes == items.index(None)] = -1
    width = array.shape[1] if array.ndim == 2 else 1
    sql_type = _SQL_TYPES.get(array.dtype.kind, "VARCHAR")
    return Texts.of(map(str, items)), codes.reshape(len(array), width), sql_type


def check_format(path: str | None) -> None:
    """Refuse a name that promises a format which is not written."""
    if path is not None and Path(path).suffix.lower() in _OTHER_SUFFIXES:
        raise ValueError(f"{path}: tables are written as CSV or Parquet; name it .csv or .parquet")


@contextmanager
def write_table(path: str | None) -> Iterator[TableWriter]:
    """Write a file whose name says its format, or CSV to standard output for None or "-".

    Nothing appears until the block ends without an error.
    """
    check_format(path)
    suffix = Path(path or "").suffix.lower()
    if path is None or path == "-":
        with tempfile.TemporaryFile() as spool:
            yield TableWriter(spool)
            spool.seek(0)
            sys.stdout.flush()
            shutil.copyfileobj(spool, sys.stdout.buffer)
    elif suffix in PARQUET_SUFFIXES:
        with tempfile.TemporaryDirectory() as folder:
            with open(spool_path := Path(folder, "rows.csv"), "wb") as stream:
                yield (writer := TableWriter(stream, for_spreadsheets=False))
            _to_parquet(spool_path, writer, path)
    elif suffix in _COMPRESSORS:
        module = import_module(_COMPRESSORS[suffix])
        with atomic_write(path, "wb") as packed, module.open(packed, "wb") as stream:
            yield TableWriter(stream)
    else:
        with atomic_write(path, "wb") as stream:
            yield TableWriter(stream)


def _to_parquet(rows: Path, writer: TableWriter, path: str) -> None:
    """DuckDB writes Parquet in one statement, so it converts the finished CSV."""
    types = {f"c{index}": sql_type for index, sql_type in enumerate(writer.sql_types)}
    names = ", ".join(
        f'c{index} AS "{name.replace(chr(34), 2 * chr(34))}"'
        for index, name in enumerate(writer.names)
    )
    scan = (
        f"read_csv({path_literal(rows)}, columns = {literal(types)}, auto_detect = false, "
        "header = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
        "allow_quoted_nulls = false, hive_partitioning = false)"
    )
    group_rows = min(max(_ROW_GROUP_CELLS // len(types), 2048), 2**17)
    draft = rows.with_suffix(".parquet")
    with connect() as database, plain_errors(f"{path} cannot be written"):
        database.execute(
            f"COPY (SELECT {names} FROM {scan}) TO {literal(str(draft))} "
            f"(FORMAT parquet, ROW_GROUP_SIZE {group_rows})"
        )
    with open(draft, "rb") as finished, atomic_write(path, "wb") as stream:
        shutil.copyfileobj(finished, stream)
