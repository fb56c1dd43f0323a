"""Parquet, whose numbers keep their narrow types."""

import glob
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fasttree.data.reading.options import Options
from fasttree.data.reading.source import Source
from fasttree.data.schema import Kind

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SCAN = "read_parquet(?, hive_partitioning = false)"
_NATIVE = "boolean tinyint smallint integer bigint utinyint usmallint uinteger ubigint float double"
_DATES = ("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns")
# For each of DuckDB's types, the column's kind and the SQL that gives its values.
_READINGS: dict[str, tuple[Kind | None, str]] = {
    **dict.fromkeys(_NATIVE.split(), ("numeric", "{}")),
    **dict.fromkeys(("decimal", "hugeint", "uhugeint"), ("numeric", "{}::DOUBLE")),
    **dict.fromkeys((*_DATES, "timestamp with time zone"), ("date", "epoch_us({})::DOUBLE")),
    **dict.fromkeys(("time", "time_ns", "time with time zone"), ("numeric", "epoch({}) / 3600")),
    "interval": ("numeric", "epoch({})"),
}
_TEXTS = ("varchar", "enum", "uuid")


class Parquet(Source):
    typed = True

    def __init__(self, database: "DuckDBPyConnection", path: Path, options: Options) -> None:
        super().__init__(database, options)
        self._pattern = glob.escape(str(path))
        schema = database.execute(f"FROM {_SCAN} LIMIT 0", [self._pattern]).description
        # pandas stores an unnamed index as a last column, which must not pass for the target.
        self.first_row = [
            "" if column[0].startswith("__index_level_") else column[0] for column in schema
        ]
        self._types = [str(column[1].id) for column in schema]
        self.booleans = {index for index, name in enumerate(self._types) if name == "boolean"}
        self.kinds = [
            "categorical" if name in _TEXTS else _READINGS.get(name, (None, ""))[0]
            for name in self._types
        ]

    def _select(self, wanted: Sequence[int], as_text: Collection[int]) -> "DuckDBPyConnection":
        columns: list[str] = []
        for index in wanted:
            stored = self._types[index]
            if index not in as_text and stored in _READINGS:
                values = _READINGS[stored][1]
            elif stored in ("float", "double"):
                values = r"nullif(regexp_replace({}::VARCHAR, '\.0$', ''), 'nan')"
            else:
                values = "{}::VARCHAR"
            columns.append(f"{values.format(f'#{index + 1}')} AS c{len(columns)}")
        return self.database.execute(f"SELECT {', '.join(columns)} FROM {_SCAN}", [self._pattern])
