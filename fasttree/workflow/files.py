"""Checks of files before the work, and writing a file so that it appears only when whole."""

import errno
import os
from collections.abc import Iterable
from inspect import signature

from fasttree.io import list_parts, read_table
from fasttree.io.addresses import refuse_address
from fasttree.io.output import atomic_write


def check_reading(function: str, keywords: Iterable[str]) -> None:
    """For a function that passes them on to the reader."""
    if unknown := set(keywords) - (signature(read_table).parameters.keys() - {"like"}):
        raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")


def check_outputs(outputs: Iterable[str | None], *inputs: str, table: str | None = None) -> None:
    """Fail before the work, not after it, and never write over what is being read.

    `table` is a further output, whose name must promise a format in which tables are written.
    """
    taken = {os.path.realpath(file) for path in inputs for file in _files_of(path)}
    for path in table, *outputs:
        if path is None or path == "-":
            continue
        refuse_address(path)
        real = os.path.realpath(path)
        if real in taken:
            raise ValueError(f"{path} is already in use as input or output; write to another file")
        taken.add(real)
        if os.path.isdir(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        folder = os.path.dirname(real)
        is_device = os.path.exists(path) and not os.path.isfile(path)
        if not is_device and not os.access(folder, os.W_OK):
            code = errno.EACCES if os.path.isdir(folder) else errno.ENOENT
            raise OSError(code, os.strerror(code), path)
    if table is not None:
        from fasttree.io.table_writer import check_format

        check_format(table)


def write_file(path: str, content: bytes) -> None:
    with atomic_write(path, "wb") as file:
        file.write(content)


def _files_of(path: str) -> list[str]:
    """A file itself, or the parts of a folder or a glob."""
    if os.path.isfile(path):
        return [path]
    return [part.path for part in list_parts(path) if os.path.isfile(part.path)]
