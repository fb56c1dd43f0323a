"""The files that commands write."""

import csv
import errno
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import SimpleNamespace
from typing import IO, Any

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?[\d.,]*(?:\d[eE][+-]?\d+)? *")  # numbers, and a lone sign


def check_outputs(outputs: Iterable[str | None], *inputs: str) -> None:
    """Fail before the work, not after it, and never write over what is being read."""
    taken = {os.path.realpath(path) for path in inputs if os.path.isfile(path)}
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


def _inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if runs else cell


@contextmanager
def csv_output(path: str | None) -> Iterator[Callable[[dict[str, list[Any]]], None]]:
    """Give a function that appends columns to a CSV file, or to standard output, as UTF-8."""
    from fasttree.data.output import atomic_write

    destination: AbstractContextManager[IO[str]]
    if path is None or path == "-":
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        destination = nullcontext(sys.stdout)
    else:
        destination = atomic_write(path)
    with destination as stream:
        # Only with its own line end, \r\n, does the writer quote a cell that holds a lone \r.
        writer = csv.writer(SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n")))
        has_header = False

        def append(columns: dict[str, list[Any]]) -> None:
            nonlocal has_header
            if not has_header:
                writer.writerow(map(_inert, columns))
                has_header = True
            writer.writerows(zip(*(map(_inert, cells) for cells in columns.values()), strict=True))

        yield append
