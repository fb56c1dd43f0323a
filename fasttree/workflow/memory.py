"""Refusing a table that cannot fit in memory, before it is read."""

import os

from fasttree._wording import option
from fasttree.harness.free_memory import free_memory
from fasttree.io import estimate_memory

_FIT_FACTOR = 1.5  # the least that a fit in memory takes, in sizes of the typed table
_MOST_COMPRESSION = 1000  # a file this many times smaller than the memory is not measured


def check_fits(data: str) -> None:
    """Stops before reading a table that evidently cannot fit in memory."""
    if data == "-" or (limit := free_memory()) is None:
        return
    if os.path.isfile(data) and os.path.getsize(data) * _MOST_COMPRESSION < limit:
        return
    if (needed := estimate_memory(data) * _FIT_FACTOR) > limit:
        raise ValueError(
            f"{data} needs at least {needed / 1e9:,.1f} GB of memory, and "
            f"{limit / 1e9:,.1f} GB are free; work in partitions with "
            f"{option('memory_limit', 'SIZE')}, or on a Dask cluster with "
            f"{option('scheduler', 'ADDRESS')}"
        )
