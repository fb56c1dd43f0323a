"""Rows of Python's values, from a format in which only the last row settles a column's type."""

from collections import defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from json import dumps
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from fasttree.io.arrow_source import ArrowSource
from fasttree.io.options import Options
from fasttree.io.spool import Spool
from fasttree.schema.file_column import LARGEST_EXACT

_BATCH_CELLS = 2**18
_PLAIN_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.large_string()}

Row = TypeVar("Row", bound=Sequence[Any] | Mapping[str, Any])
Values = Mapping[Any, Sequence[Any]]  # a batch: each column's values under its key


def in_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    for first in rows:
        yield [first, *islice(rows, _BATCH_CELLS // (len(first) or 1))]


def by_position(rows: Iterator[Sequence[Any]]) -> Iterator[Values]:
    return (dict(enumerate(zip(*batch, strict=True))) for batch in in_batches(rows))


class Records:
    """Takes in all batches, and sees which types each column holds. A batch may lack columns."""

    def __init__(self, batches: Iterable[Values], folder: Path) -> None:
        self._types: defaultdict[Hashable, set[type]] = defaultdict(set)
        self._largest: defaultdict[Hashable, int] = defaultdict(int)  # of the whole numbers
        self._spool = Spool(map(self._seen, batches), folder)

    def source(
        self, names: Mapping[Any, str], options: Options, is_declared: bool = False
    ) -> ArrowSource:
        """The columns under the keys of `names`. Where text `is_declared`, it is never numbers.

        A column that mixes types is read as the cells of a CSV file are. So is a table of nothing
        but text, which is what importing a CSV file makes.
        """
        keys = list(names)
        types = [self._arrow_type(key) for key in keys]

        def read(indexes: list[int]) -> Generator[pa.RecordBatch]:
            for batch in self._spool:
                blank = [None] * len(next(iter(batch.values())))
                columns = [_array(batch.get(keys[at], blank), types[at]) for at in indexes]
                yield pa.record_batch(columns, list(map(str, indexes)))

        stored = (pa.large_string() if one is None else one for one in types)
        source = ArrowSource(pa.schema(zip(names.values(), stored, strict=True)), read, options)
        is_all_text = not is_declared and all(found <= {str} for found in self._types.values())
        source.untyped_columns = {
            at
            for at, key in enumerate(keys)
            if types[at] is None or (is_all_text and self._types[key])
        }
        return source

    def _seen(self, batch: Values) -> Values:
        for key, values in batch.items():
            self._types[key] |= (found := set(map(type, values))) - {type(None)}
            if int in found:
                whole = values if len(found) == 1 else [v for v in values if type(v) is int]
                self._largest[key] = max(self._largest[key], max(whole), -min(whole))
        return batch

    def _arrow_type(self, key: Hashable) -> pa.DataType | None:
        """None if no one type holds all values exactly. Blobs, lists and objects are binary."""
        found = self._types[key] or {str}
        if found.isdisjoint(_PLAIN_TYPES):
            return pa.large_binary()
        if found == {int, float} and self._largest[key] <= LARGEST_EXACT:
            return pa.float64()
        only, *others = found
        return _PLAIN_TYPES[only] if not others and self._largest[key] < 2**63 else None


def _array(values: Sequence[Any], stored: pa.DataType | None) -> pa.Array:
    if stored is None or stored == pa.large_binary():
        values = [value if value is None else _spelled(value) for value in values]
    return pa.array(values, pa.large_string() if stored is None else stored)


def _spelled(value: Any) -> str:
    if isinstance(value, bytes):
        return f"x{value.hex()}"
    return value if isinstance(value, str) else dumps(value).removesuffix(".0")
