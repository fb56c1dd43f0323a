"""The files that commands write."""

import errno
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any


def check_outputs(outputs: Iterable[str | None], *inputs: str) -> None:
    """Fail before the work, not after it, and never write over what is being read."""
    taken = {os.path.realpath(file) for path in inputs for file in _files_of(path)}
    for path in outputs:
        if path is None or path == "-":
            continue
        real = os.path.realpath(path)
        if real in taken:
            raise ValueError(f"{path} is already in use by this command; write to another file")
        taken.add(real)
        if os.path.isdir(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        folder = os.path.dirname(real)
        is_device = os.path.exists(path) and not os.path.isfile(path)
        if not is_device and not os.access(folder, os.W_OK):
            code = errno.EACCES if os.path.isdir(folder) else errno.ENOENT
            raise OSError(code, os.strerror(code), path)


def _files_of(path: str) -> list[str]:
    """A file itself, or the parts of a folder or a glob."""
    if os.path.isfile(path):
        return [path]
    from fasttree.io import list_parts

    return [part.path for part in list_parts(path) if os.path.isfile(part.path)]


def table_output(path: str | None) -> AbstractContextManager[Callable[[Mapping[Any, Any]], None]]:
    """Give a function that appends columns to a CSV or Parquet file, or to standard output."""
    from fasttree.io.table_writer import write_table

    return write_table(path)
