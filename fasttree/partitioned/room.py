"""Refusing work that the driver has no room for. Dask itself keeps the workers to their limits."""

import math

from fasttree._wording import names_flags, option

LIMIT_SETTING = "fasttree.driver-memory"  # in Dask's configuration
DRIVER_SHARE = 1 / 3  # of `--memory-limit`; the scheduler runs in the driver too
BASE_BYTES = 300_000_000  # its imports, and the sums of a round
ROW_BYTES = 80  # all that a run makes of a row, once the driver has any value of it
_ALWAYS_BYTES = 90_000_000


def driver_room() -> int | None:
    """What the driver may take for rows and trees; None if no limit is set."""
    import dask

    if (limit := dask.config.get(LIMIT_SETTING, None)) is None:
        return None
    return max(dask.utils.parse_bytes(limit) - BASE_BYTES, _ALWAYS_BYTES)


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


def check_rows(n_rows: int, purpose: str, row_bytes: int = 0) -> None:
    """For values of so many rows. `row_bytes` are a row's beyond the usual."""
    check_room(n_rows * (ROW_BYTES + row_bytes), f"{purpose} needs {n_rows:,} rows at hand, in")
