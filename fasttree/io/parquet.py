"""Parquet, whose numbers keep their narrow types."""

import json
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from fasttree.io.arrow_schema import duration_ticks
from fasttree.io.database import path_literal, plain_errors
from fasttree.io.options import Options
from fasttree.io.source import Chunks, Request, Source
from fasttree.schema.arrow import read_chunks
from fasttree.schema.columns import Kind, SourceType
from fasttree.schema.file_column import FileColumn, text_column
from fasttree.schema.texts import Texts

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The bytes that a cell of each type takes in memory; any other type takes 8.
_WIDTHS = {
    **dict.fromkeys(("BOOLEAN", "TINYINT", "UTINYINT"), 1),
    **dict.fromkeys(("SMALLINT", "USMALLINT", "VARCHAR"), 2),
    **dict.fromkeys(("INTEGER", "UINTEGER", "FLOAT"), 4),
}
_CHUNK_ROWS = 2**17  # that DuckDB hands over at once, however wide they are
_CHUNK_BYTES = 2**25
_WHOLE_MICROSECONDS = "({0} // 1000 - ({0} % 1000 < 0)::INT)"  # rounded down, as NumPy does
_MANY_ROWS = 20_000
_LONG_TEXT = 20  # bytes; shorter text is copied faster than it is cast to an enum
_CODED_BYTES = 3  # a row; with fewer, the file holds a column as codes into a short dictionary


def _reading(stored: str) -> tuple[SourceType, str]:
    """What a column of one of DuckDB's types holds, and the SQL that gives its values."""
    if stored == "BOOLEAN":
        return "boolean", "{}"
    if stored.endswith("]") or stored.startswith(("STRUCT", "MAP", "UNION")):
        return "other", "{}::VARCHAR"
    if stored.startswith("DECIMAL") or stored.endswith("HUGEINT"):
        return "number", "{}::VARCHAR::DOUBLE"  # a direct cast may round differently
    if stored.endswith(("INT", "INTEGER")) or stored in ("FLOAT", "DOUBLE", '"NULL"'):
        return "number", "{}::FLOAT" if stored == '"NULL"' else "{}"
    if stored in ("TIMESTAMP_NS", "TIMESTAMPTZ_NS"):
        return "date", _WHOLE_MICROSECONDS.format("epoch_ns({0}::TIMESTAMP_NS)") + "::DOUBLE"
    if stored.startswith(("DATE", "TIMESTAMP")):
        return "date", "epoch_us({})::DOUBLE"
    if stored.startswith("TIME"):
        return "time", "epoch_us({}) / 3.6e9"
    if stored == "INTERVAL":
        return "duration", "epoch_us({}) / 1e6"
    return "text" if stored.startswith(("VARCHAR", "ENUM", "UUID")) else "other", "{}::VARCHAR"


class Parquet(Source):
    """One file, or the `rows` of it."""

    typed = True

    def __init__(
        self,
        database: "DuckDBPyConnection",
        path: Path,
        options: Options,
        label: str,
        rows: range | None = None,
    ) -> None:
        super().__init__(options)
        self._database, self._label = database, label
        self._file = file = path_literal(path)
        self._scan = f"read_parquet({file}, hive_partitioning = false)"
        with plain_errors(f"{label} cannot be read"):
            self._types = list(map(str, database.sql(f"FROM {self._scan}").types))
            tree = database.execute(f"SELECT name, num_children FROM parquet_schema({file})")
            self._stored_names = list(_top_level(tree.fetchall()))
            query = f"SELECT key, value FROM parquet_kv_metadata({file})"
            metadata = dict(database.execute(query).fetchall())
            query = f"SELECT num_rows FROM parquet_file_metadata({file})"
            self._all_rows = range(database.execute(query).fetchall()[0][0])
        self._rows = self._all_rows if rows is None else rows
        self.n_rows = len(self._rows)
        self._readings = list(map(_reading, self._types))
        self._ticks: dict[int, int] = {}  # a second, in each column of Arrow's durations
        self.sql_types = {
            index: stored
            for index, stored in enumerate(self._types)
            if self._readings[index][0] != "other" and stored != '"NULL"'
        }
        try:
            self._apply_metadata(metadata)
        except (ValueError, LookupError, TypeError, struct.error) as error:
            raise ValueError(f"{label} cannot be read: its metadata is damaged") from error
        self.first_row = [
            "" if name.startswith("__index_level_") else name for name in self._stored_names
        ]
        self.stored_types = [
            None if stored == '"NULL"' else reading[0]
            for stored, reading in zip(self._types, self._readings, strict=True)
        ]
        self.unreadable = {i for i, stored in enumerate(self.stored_types) if stored == "other"}
        self.n_bytes = self.n_rows * sum(_WIDTHS.get(stored, 8) for stored in self._types)

    def _apply_metadata(self, metadata: dict[bytes, bytes]) -> None:
        if b"pandas" in metadata:
            stored = json.loads(metadata[b"pandas"])["index_columns"]
            self.index_columns = {i for i, name in enumerate(self._stored_names) if name in stored}
        if b"ARROW:schema" in metadata and "BIGINT" in self._types:
            self._ticks = duration_ticks(metadata[b"ARROW:schema"])
            for index, ticks in self._ticks.items():
                whole = _WHOLE_MICROSECONDS if ticks > 10**6 else f"{{}}::DOUBLE * {10**6 // ticks}"
                self._readings[index] = "duration", f"({whole}) / 1e6"
                self.sql_types = {**self.sql_types, index: "DOUBLE"}

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        with plain_errors(f"{self._label} cannot be read"), self._database.cursor() as cursor:
            lengths = self._text_lengths([index for index, _ in requests])
            levels = self._long_levels(cursor, lengths)
            columns, row_bytes = [], 0
            for index, as_text in requests:
                if index in levels:
                    columns.append(f"coalesce(enum_code(#{index + 1}::levels{index})::INT, -1)")
                    row_bytes += 4
                else:
                    columns.append(self._sql(index, as_text))
                    width = 16 if as_text else _WIDTHS.get(self._types[index], 8)
                    row_bytes += lengths.get(index, 0) + width
            listing = ", ".join(f"{sql} AS a{at}" for at, sql in enumerate(columns))
            for clause in self._windows(row_bytes):
                query = f"SELECT {listing} FROM {self._scan} {clause}"
                for chunk in read_chunks(cursor.sql(query)):
                    yield [
                        self._column(index, cells, levels.get(index))
                        for (index, _), cells in zip(requests, chunk, strict=True)
                    ]

    def _text_lengths(self, indexes: list[int]) -> dict[int, int]:
        """The mean length of the first texts of each column of long ones, in a large file."""
        texts = [index for index in indexes if self._types[index] == "VARCHAR"]
        if not texts or self.n_rows < _MANY_ROWS:
            return {}
        listing = ", ".join(f"strlen(#{index + 1})" for index in texts)
        query = f"SELECT avg(COLUMNS(*)) FROM (SELECT {listing} FROM {self._scan} LIMIT 2048)"
        means = zip(texts, self._database.execute(query).fetchall()[0], strict=True)
        return {index: int(mean) for index, mean in means if mean and mean > _LONG_TEXT}

    def _long_levels(
        self, cursor: "DuckDBPyConnection", lengths: dict[int, int]
    ) -> dict[int, list[str]]:
        """The levels of long texts that repeat. An enum of each lets DuckDB send codes instead."""
        if not lengths:
            return {}
        query = (
            "SELECT path_in_schema, sum(total_uncompressed_size) / sum(num_values) "
            f"FROM parquet_metadata({self._file}) GROUP BY 1"
        )
        stored_bytes, levels = dict(cursor.execute(query).fetchall()), {}
        for index, length in lengths.items():
            if stored_bytes.get(self._stored_names[index], length) < _CODED_BYTES:
                text = f"SELECT #{index + 1} AS text FROM {self._scan} {self._clause(self._rows)}"
                distinct = f"SELECT DISTINCT text FROM ({text}) WHERE text IS NOT NULL"
                cursor.execute(f"CREATE TEMP TYPE levels{index} AS ENUM ({distinct})")
                query = f"SELECT enum_range(NULL::levels{index})"
                levels[index] = cursor.execute(query).fetchall()[0][0]
        return levels

    def _sql(self, index: int, as_text: bool) -> str:
        source_type, values = self._readings[index]
        if not as_text:
            return values.format(f"#{index + 1}")
        text = f"({values if source_type == 'duration' else '{}'})::VARCHAR".format(f"#{index + 1}")
        if source_type == "duration" or self._types[index] in ("FLOAT", "DOUBLE"):
            return rf"nullif(regexp_replace({text}, '\.0$', ''), 'nan')"
        return text

    def _windows(self, row_bytes: int) -> Iterator[str]:
        """The SQL clauses that choose the rows: one, or several where they are very wide."""
        step = max(2048, _CHUNK_BYTES // row_bytes)
        step = step if step < _CHUNK_ROWS else max(1, self.n_rows)
        return (self._clause(self._rows[at : at + step]) for at in range(0, self.n_rows, step))

    def _clause(self, rows: range) -> str:
        if rows == self._all_rows:
            return ""
        if "file_row_number" in map(str.lower, self._stored_names):  # it hides DuckDB's own
            return f"LIMIT {len(rows)} OFFSET {rows.start}"
        return f"WHERE file_row_number >= {rows.start} AND file_row_number < {rows.stop}"

    def _column(
        self, index: int, cells: NDArray[Any] | Texts, levels: list[str] | None
    ) -> Texts | FileColumn:
        if isinstance(cells, Texts):
            return cells
        if levels is not None:
            return text_column(levels, cells)
        source_type = self._readings[index][0]
        kind: Kind = "date" if source_type == "date" else "numeric"
        scale = self._ticks.get(index, 1)
        return FileColumn(cells, kind, source_type=source_type, version_1_scale=scale)


def _top_level(tree: list[tuple[str, int | None]]) -> Iterator[str]:
    """The columns' names as stored; DuckDB renames those that differ only in letter case."""
    n_nested = 0
    for name, n_children in tree[1:]:
        if not n_nested:
            yield name
        n_nested += (n_children or 0) - bool(n_nested)
