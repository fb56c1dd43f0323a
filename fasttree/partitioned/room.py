"""Refusing work that the driver has no room for. Dask itself keeps the workers to their limits."""

import math

from fasttree._wording import names_flags, option
from fasttree.partitioned import settings

LIMIT_SETTING = "fasttree.driver-memory"  # in Dask's configuration
DRIVER_SHARE = 0.43  # of `--memory-limit`, at least; the scheduler runs in the driver too
BASE_BYTES = 300_000_000  # its imports, and the sums of a round
ROW_BYTES = 180  # all that a run may make of a row, once the driver has any value of it
NODE_BYTES = 250  # to join a tree, and to prune it
_ALWAYS_BYTES, _FEW_BYTES = 90_000_000, 10_000_000


def driver_room() -> int | None:
    """What the driver may take for rows and trees; None if no limit is set."""
    import dask

    if (limit := dask.config.get(LIMIT_SETTING, None)) is None:
        return None
    return max(dask.utils.parse_bytes(limit) - BASE_BYTES, _ALWAYS_BYTES)


def driver_rows() -> int:
    """The driver holds the target of a table of so few, which saves many passes."""
    room = driver_room()
    return settings.DRIVER_ROWS if room is None else min(settings.DRIVER_ROWS, room // ROW_BYTES)


def check_room(n_bytes: float, need: str, remedy: str = "") -> None:
    """`need` is the start of a sentence: what takes so many bytes."""
    if n_bytes <= _ALWAYS_BYTES or (room := driver_room()) is None or n_bytes <= room:
        return
    enough = (n_bytes + BASE_BYTES) / (DRIVER_SHARE if names_flags() else 1)
    limit = option("memory_limit") if names_flags() else LIMIT_SETTING
    raise ValueError(
        f"{need} about {n_bytes / 1e9:.2g} GB of the driver's memory, and {limit} leaves "
        f"{room / 1e9:.2g} GB; raise it to {math.ceil(enough / 1e9)}GB{remedy and ', or '}{remedy}"
    )


def check_nodes(n_nodes: int) -> None:
    """For trees that have just grown to so many. Earlier ones may still take their room."""
    import psutil

    taken = max(0, psutil.Process().memory_info().rss - BASE_BYTES)
    need, n_bytes = f"the trees have reached {n_nodes:,} nodes, and need", n_nodes * NODE_BYTES
    if n_bytes > _FEW_BYTES:
        check_room(n_bytes + taken, need, f"set {option('max_depth')}")


def check_rows(n_rows: int, purpose: str, row_bytes: int = 0) -> None:
    """For values of so many rows. `row_bytes` are a row's beyond the usual."""
    check_room(n_rows * (ROW_BYTES + row_bytes), f"{purpose} needs {n_rows:,} rows at hand, in")
