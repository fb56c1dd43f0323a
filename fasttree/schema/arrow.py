"""Numbers and text from any library that exports an Arrow stream."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.arrow import ArrowStream
from fasttree._core.data.coding import Dictionary
from fasttree.schema.texts import Texts

# Arrow's formats as NumPy's type codes; for text, that of its offsets.
_DTYPES = dict(zip("cCsSiIlLfguU", "bBhHiIqQfdiq", strict=True))
_VIEW_BYTES = 16

Buffers = list[NDArray[np.uint8]]


def read_chunks(table: Any) -> Iterator[list[NDArray[Any] | Texts]]:
    """The columns of each chunk of a table. Numbers with nulls become floats with NaN."""
    for chunk in ArrowStream(table):
        yield [_column(*column) for column in chunk]


def factorize_texts(series: Any) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct texts of a series, and each row's code, or -1 for a null."""
    seen, codes, n_done = Dictionary(), np.empty(len(series), np.int32), 0
    for [(layout, offset, length, buffers)] in ArrowStream(series):
        out = codes[n_done : n_done + length]
        if layout == "vu":
            is_valid = _validity(buffers, offset, length)
            seen.code_views(buffers[1][offset * _VIEW_BYTES :], buffers[2:], is_valid, out)
        elif isinstance(texts := _column(layout, offset, length, buffers), Texts):
            seen.code_texts(texts.data, texts.offsets, texts.is_valid, out)
        else:
            raise TypeError("expected a column of text")
        n_done += length
    if n_done < len(codes):
        raise ValueError("the column cannot be read to its end")
    return list(Texts(*seen.items())), codes


def _column(layout: str, offset: int, length: int, buffers: Buffers) -> NDArray[Any] | Texts:
    is_valid = _validity(buffers, offset, length)
    values: NDArray[Any]
    if layout == "b":
        values = _bits(buffers[1], offset, length)
    else:
        values = buffers[1].view(_DTYPES[layout])[offset:]
        if layout in "uU":
            return Texts(buffers[2], values, is_valid)
    if is_valid is None:
        return values
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    floats[~is_valid] = np.nan
    return floats


def _validity(buffers: Buffers, offset: int, length: int) -> NDArray[np.bool_] | None:
    if not len(buffers[0]):
        return None
    is_valid = _bits(buffers[0], offset, length)
    return None if is_valid.all() else is_valid


def _bits(buffer: NDArray[np.uint8], offset: int, length: int) -> NDArray[np.bool_]:
    bits = np.unpackbits(buffer[offset // 8 :], bitorder="little")
    return bits[offset % 8 :][:length].view(np.bool_)
