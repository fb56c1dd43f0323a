"""Delta tables. deltalake follows the log, and each live file is then read as a part.

Its own scan gives the rows in another order each time, and cannot be shared among workers.
"""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa

from fasttree._extras import require
from fasttree._types import Rows
from fasttree._wording import listed
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.options import Options
from fasttree.io.parquet import ParquetFile
from fasttree.schema import arrow

_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"}
_FEATURES |= {"vacuumProtocolCheck", "variantType"}  # the others may change what a file means


@dataclass(frozen=True, eq=False)
class DeltaFile:
    """What a table's log says of one of its Parquet files."""

    schema: pa.Schema  # the table's
    stored_names: list[str]  # of those columns, in the files
    constants: dict[str, pa.Scalar]  # the columns that the table is partitioned by
    deleted: Rows

    def source(self, file: ParquetFile, options: Options) -> ArrowSource:
        places = {name: place for place, name in enumerate(file.schema.names)}

        def read(indexes: list[int]) -> Generator[pa.RecordBatch]:
            names, start = [self.stored_names[index] for index in indexes], file.rows.start
            for batch in file.read([places[name] for name in names if name in places] or [0]):
                columns = [self._column(batch, index) for index in indexes]
                rows = np.arange(start, start := start + len(batch))
                whole, is_live = pa.record_batch(columns, names), ~np.isin(rows, self.deleted)
                yield whole if is_live.all() else whole.filter(arrow.from_numpy(is_live))

        return ArrowSource(self.schema, read, options, len(file.rows))

    def _column(self, batch: pa.RecordBatch, index: int) -> pa.Array:
        field, name = self.schema.field(index), self.stored_names[index]
        if field.name in self.constants:
            return pa.repeat(self.constants[field.name], len(batch))
        # A file that was written before a column was added lacks it.
        return batch[name] if name in batch.schema.names else pa.nulls(len(batch), field.type)


def live_files(folder: Path) -> dict[Path, DeltaFile]:
    """The files of a table's latest version, the oldest first."""
    deltalake = require("deltalake", "delta")
    try:
        table = deltalake.DeltaTable(folder)
        schema, keys = pa.schema(table.schema().to_arrow()), table.metadata().partition_columns
        mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
        unknown = {*(table.protocol().reader_features or ())} - _FEATURES
        if unknown or mapping == "id":
            raise ValueError(f"it uses {listed(sorted(unknown)) or 'columns mapped by id'}")
        added = pa.table(table.get_add_actions(flatten=True))
        deleted = {
            _name(batch["filepath"][row].as_py()): np.flatnonzero(~arrow.to_numpy(is_live.values))
            for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
            for row, is_live in enumerate(batch["selection_vector"])
        }
    except (deltalake.exceptions.DeltaError, OSError, ValueError) as error:
        raise _refusal(folder, str(error).partition("\n")[0]) from error
    key = b"delta.columnMapping.physicalName"
    names = schema.names if mapping == "none" else [one.metadata[key].decode() for one in schema]
    added = added.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    files = {}
    for row, path in enumerate(added["path"].to_pylist()):
        file = folder / unquote(path)
        if not (file.is_file() and file.is_relative_to(folder)):
            raise _refusal(folder, f"it does not hold the file {path}")
        constants = {key: added[f"partition.{key}"][row] for key in keys}
        files[file] = DeltaFile(schema, names, constants, deleted.get(file.name, np.arange(0)))
    return files


def _name(uri: str) -> str:
    return Path(unquote(urlsplit(uri).path)).name


def _refusal(folder: Path, cause: str) -> ValueError:
    return ValueError(
        f"{folder} is a Delta table whose log cannot be followed, and its files may hold deleted "
        f"rows: {cause}"
    )
