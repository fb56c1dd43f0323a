"""Feather, which is Arrow's own file format, and ORC."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from fasttree.io.arrow_source import ArrowSource
from fasttree.io.options import Options


def open_feather(file: Path, options: Options, folder: Path) -> ArrowSource:
    def read(indexes: list[int]) -> Generator[pa.RecordBatch]:
        with pa.OSFile(str(file)) as stream:
            reader = pa.ipc.open_file(stream)
            for batch in map(reader.get_batch, range(reader.num_record_batches)):
                chosen = batch.select(indexes)
                chosen.validate(full=True)  # or a damaged offset would reach the kernels
                yield chosen

    with pa.OSFile(str(file)) as stream:
        return ArrowSource(pa.ipc.open_file(stream).schema, read, options)


def open_orc(file: Path, options: Options, folder: Path) -> ArrowSource:
    from pyarrow.orc import ORCFile

    def read(indexes: list[int]) -> Generator[pa.RecordBatch]:
        with pa.OSFile(str(file)) as stream:
            reader = ORCFile(stream)
            for stripe in range(reader.nstripes):
                yield reader.read_stripe(stripe).select(indexes)

    with pa.OSFile(str(file)) as stream:
        return ArrowSource(ORCFile(stream).schema, read, options)
