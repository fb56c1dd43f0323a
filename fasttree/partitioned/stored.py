"""Arrays that a worker keeps for later tasks: in its memory while there is room, else in a file.

Dask would spill a result whole, read it back whole, and write it out again. A file here is written
once, and a task maps it, so that it reads only the pages that it touches.
"""

import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of what a worker's limit leaves beyond its imports and its work. Dask would spill only at more.
MEMORY_SHARE, WORKING_BYTES = 0.25, 600_000_000
MIN_FILE_BYTES = 1 << 16
_ALIGNMENT = 64

Arrays = Mapping[Any, NDArray[Any]]


class _Shelf:
    """This process's room. Outside a worker there is no folder, and all stays in memory."""

    folder: str | None = None
    room = held = 0
    dask_spills = True
    lock = threading.RLock()  # an object may be collected while it is held

    @classmethod
    def takes(cls, n_bytes: int, must: bool) -> bool:
        with cls.lock:
            fits = must or cls.folder is None or cls.held + n_bytes <= cls.room
            cls.held += n_bytes * fits
            return fits


def use_folder(folder: str, memory_limit: float, dask_spills: bool) -> None:
    _Shelf.dask_spills = dask_spills
    _Shelf.folder, _Shelf.room = folder, int(MEMORY_SHARE * (memory_limit - WORKING_BYTES))


class Stored:
    """Some arrays by name. They must not change. Sent to another worker, it is stored anew.

    Dask divides transfers by the size that it is told, but would also spill by it. So a file counts
    only if it `travels`, or Dask does not spill.
    """

    def __init__(self, arrays: Arrays, travels: bool = False) -> None:
        self._n_bytes = n_bytes = sum(array.nbytes for array in arrays.values())
        self._travels = travels
        must_stay = n_bytes < MIN_FILE_BYTES or any(a.dtype.hasobject for a in arrays.values())
        self._arrays: dict[Hashable, NDArray[Any]] | None = None
        if _Shelf.takes(n_bytes, must_stay):
            self._arrays = {name: _own(array) for name, array in arrays.items()}
            weakref.finalize(self, _Shelf.takes, -n_bytes, True)
        else:
            self._write(arrays)

    def __sizeof__(self) -> int:
        counts = self._arrays is not None or self._travels or not _Shelf.dask_spills
        return self._n_bytes * counts

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.get(), self._travels)

    def get(self) -> dict[Any, NDArray[Any]]:
        if self._arrays is not None:
            return dict(self._arrays)
        with open(self._path, "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return {
            name: np.ndarray(shape, dtype, mapped, start)
            for name, (shape, dtype, start) in self._places.items()
        }

    def _write(self, arrays: Arrays) -> None:
        self._places = {}
        try:
            handle, self._path = tempfile.mkstemp(prefix="fasttree-", dir=_Shelf.folder)
            weakref.finalize(self, _remove, self._path)
            with open(handle, "wb") as file:
                for name, array in arrays.items():
                    file.write(bytes(-file.tell() % _ALIGNMENT))
                    self._places[name] = array.shape, array.dtype, file.tell()
                    file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        except OSError as error:
            raise OSError(
                f"a worker cannot write to its folder {_Shelf.folder}: {error.strerror}; make room "
                "there, or name another with TMPDIR"
            ) from error


def _own(array: NDArray[Any]) -> NDArray[Any]:
    """A view would keep all of a larger array in memory, or a file mapped."""
    base = array.base
    is_whole = base is None or (isinstance(base, np.ndarray) and base.nbytes == array.nbytes)
    is_whole = is_whole and getattr(base, "base", None) is None
    return array if is_whole and array.flags.c_contiguous else array.copy()


def _remove(path: str) -> None:
    with suppress(OSError):  # a worker that closes removes its whole folder
        os.remove(path)
