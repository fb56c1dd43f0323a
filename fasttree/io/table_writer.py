"""Writing a table in batches, as CSV or Parquet."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree._types import Codes
from fasttree._wording import option
from fasttree.io.cell_text import spell, with_suffix
from fasttree.io.output import atomic_write
from fasttree.schema import arrow
from fasttree.schema.coding import factorize
from fasttree.schema.vectors import as_array

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".zst")
_PARQUET_TYPES = {"b": "bool", "i": "int64", "u": "uint64", "f": "float64", "M": "M8[us]"}
_FORMULA = r"^[\x00-\x20]*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^[\x00-\x20]*[+-][\d.,]*(?:\d[eE][+-]?\d+)? *$"  # or a lone sign

# A list or an array, NumPy's or Arrow's, under a name; or a 2-D array under its columns' names.
NamedValues = Mapping[Any, Any]
Append = Callable[[NamedValues], None]


def check_format(path: str | None) -> None:
    """Refuse a name that promises a format which is not written."""
    if path is not None and Path(path).suffix.lower() in _OTHER_SUFFIXES:
        raise ValueError(f"{path}: tables are written as CSV or Parquet; name it .csv or .parquet")


@contextmanager
def write_table(path: str | None) -> Iterator[Append]:
    """Write a file whose name says its format, or CSV to standard output for None or "-".

    Nothing appears until the block ends without an error.
    """
    check_format(path)
    if path is None or path == "-":
        with tempfile.TemporaryFile() as spool:
            yield _CsvWriter(spool)
            spool.seek(0)
            sys.stdout.flush()
            shutil.copyfileobj(spool, sys.stdout.buffer)
        return
    suffix = Path(path).suffix.lower()
    with atomic_write(path, "wb") as stream, ExitStack() as stack:
        if suffix in _COMPRESSORS:
            stream = stack.enter_context(import_module(_COMPRESSORS[suffix]).open(stream, "wb"))
        yield _ParquetWriter(stream, stack) if suffix in PARQUET_SUFFIXES else _CsvWriter(stream)


class _ParquetWriter:
    """The first batch gives the types. `stack` finishes the file."""

    def __init__(self, stream: IO[bytes], stack: ExitStack) -> None:
        self._stream, self._stack = stream, stack
        self._writer: Any = None

    def __call__(self, batch: NamedValues) -> None:
        columns = [column for values in batch.values() for column in _typed(values)]
        table = pa.Table.from_arrays(columns, _names(batch))
        if self._writer is None:
            from pyarrow.parquet import ParquetWriter  # takes 12 ms

            self._writer = self._stack.enter_context(ParquetWriter(self._stream, table.schema))
        try:
            self._writer.write_table(table.cast(self._writer.schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(
                f"a column of {option('keep')} has another type in a later part, and Parquet "
                f"takes only one ({error}); write CSV instead"
            ) from None


class _CsvWriter:
    """UTF-8, with quotes only where they are needed; pyarrow's writer quotes all text or none."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._has_header = stream, False

    def __call__(self, batch: NamedValues) -> None:
        if not self._has_header:
            names, self._has_header = _names(batch), True
            self._write([(arrow.from_texts(names), np.arange(len(names))[np.newaxis])])
        self._write([_coded(values) for values in batch.values()])

    def _write(self, blocks: list[tuple[pa.Array, Codes]]) -> None:
        """The blocks' texts go into one pool. Taken row by row, they are the lines."""
        pool, cells = [arrow.from_texts([""])], []  # first comes that of a missing value
        for texts, codes in blocks:
            codes = codes[:, np.newaxis] if codes.ndim == 1 else codes
            cells.append(np.where(codes < 0, 0, codes + sum(map(len, pool))))
            pool.append(texts)
        width = sum(codes.shape[1] for codes in cells)
        pool[1:] = [_escaped(texts, is_alone=width == 1) for texts in pool[1:]]
        taken = arrow.take(with_suffix(pa.concat_arrays(pool), ","), np.hstack(cells).ravel())
        data, ends = arrow.text_buffers(taken)
        lines = data[: ends[-1]].copy()
        lines[ends[width::width] - 1] = ord("\n")
        self._stream.write(lines.data)


def _escaped(texts: pa.Array, is_alone: bool) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    An empty text that `is_alone` in its line gets quotes, or the line would be blank.
    """
    content = arrow.text_buffers(texts)[0].tobytes()  # shows at little cost that most need neither
    if any(byte in content for byte in b"=+-@\t\r"):
        is_number = pc.match_substring_regex(texts, _SIGNED_NUMBER)
        is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), is_number)
        texts = pc.if_else(is_formula, pc.binary_replace_slice(texts, 0, 0, "'"), texts)
    if is_alone or any(byte in content for byte in b',"\r\n'):
        opened = pc.binary_replace_slice(pc.replace_substring(texts, '"', '""'), 0, 0, '"')
        needs_quotes = pc.match_substring_regex(texts, r'[,"\r\n]' + "|^$" * is_alone)
        texts = pc.if_else(needs_quotes, with_suffix(opened, '"'), texts)
    return texts


def _names(batch: NamedValues) -> list[str]:
    return [name for key in batch for name in (key if isinstance(key, tuple) else [key])]


def _coded(values: Any) -> tuple[pa.Array, Codes]:
    """Some texts, and each value's index among them, or -1 for a missing value."""
    if isinstance(values, pa.Array):
        return spell(values)
    array = as_array(values)
    distinct, codes = factorize(array.ravel())
    items: Any = distinct if array.dtype.kind == "M" else distinct.tolist()
    if array.dtype.kind == "O" and None in items:
        codes[codes == items.index(None)] = -1
    return arrow.from_texts(map(str, items)), codes.reshape(array.shape)


def _typed(values: Any) -> list[pa.Array]:
    if isinstance(values, pa.Array):
        is_text = arrow.source_type_of(values.type) in ("text", None)
        return [values.cast(pa.string()) if is_text else values]
    array = as_array(values)
    if array.dtype.kind not in _PARQUET_TYPES:
        return [arrow.take(*_coded(array)).cast(pa.string())]
    array = array.astype(_PARQUET_TYPES[array.dtype.kind], copy=False)
    return list(map(arrow.from_numpy, np.atleast_2d(array.T)))
