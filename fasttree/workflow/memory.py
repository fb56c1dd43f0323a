"""Refusing a table that cannot fit in memory, before it is read."""

import os
from contextlib import suppress
from pathlib import Path

from fasttree._wording import option
from fasttree.io import estimate_memory

_FIT_FACTOR = 1.5  # the least that a fit in memory takes, in sizes of the typed table
_MOST_COMPRESSION = 1000  # a file this many times smaller than the memory is not measured


def check_fits(data: str) -> None:
    """Stops before reading a table that evidently cannot fit in memory."""
    if data == "-" or (limit := _memory_of_process()) is None:
        return
    if os.path.isfile(data) and os.path.getsize(data) * _MOST_COMPRESSION < limit:
        return
    if (needed := estimate_memory(data) * _FIT_FACTOR) > limit:
        raise ValueError(
            f"{data} needs at least {needed / 1e9:,.1f} GB of memory, and there are "
            f"{limit / 1e9:,.1f} GB; work in partitions with {option('memory_limit', 'SIZE')}, or "
            f"on a Dask cluster with {option('scheduler', 'ADDRESS')}"
        )


def _memory_of_process() -> int | None:
    """The lowest of the machine's, the container's and the process's own limit, where known."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    with suppress(ImportError):
        import resource

        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    return min((limit for limit in limits if limit > 0), default=None)
