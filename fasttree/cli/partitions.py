"""--memory-limit and --scheduler: a table that Dask's workers read and hold in partitions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from fasttree._extras import require
from fasttree.cli.screen import busy, note

if TYPE_CHECKING:
    from fasttree.io import Table
    from fasttree.partitioned import PartitionedTable

_FIT_FACTOR = 1.5  # the least that a fit in memory takes, in sizes of the typed table
_MOST_COMPRESSION = 1000  # a file this many times smaller than the memory is not measured


@contextmanager
def cluster(memory_limit: str | None, scheduler: str | None, n_jobs: int | None) -> Iterator[None]:
    """Makes the current Dask client: of `scheduler`, or of a local cluster within the limit."""
    from fasttree.partitioned.clusters import local_cluster, remote_cluster
    from fasttree.tree.threads import thread_count

    if scheduler is None:
        client = local_cluster(_limit_in_bytes(memory_limit), thread_count(n_jobs or -1, 0))
    else:
        client = remote_cluster(scheduler)
    with client:
        yield


def _limit_in_bytes(text: str | None) -> int:
    from fasttree.partitioned.clusters import MIN_LIMIT

    with suppress(ValueError, OverflowError):
        if (n_bytes := require("dask.utils", "dask").parse_bytes(text)) >= MIN_LIMIT:
            return n_bytes
    raise click.UsageError(
        f"--memory-limit is a size of at least {MIN_LIMIT / 1e9:g}GB, such as 3GB, not {text!r}"
    )


def read_parts(
    data: str,
    reading: dict[str, Any],
    tell: Callable[[str], None] = note,
    **keywords: Any,
) -> Table:
    """Has the workers read the table."""
    from fasttree.io import plan_table
    from fasttree.partitioned.files import read_partitioned

    if data == "-":
        raise click.UsageError("workers cannot read standard input: name a folder, glob or file")
    with busy("Reading"):
        # The workers may run in another folder.
        table = read_partitioned(plan_table(os.path.abspath(data), **reading, **keywords))
    for line in table.describe():
        tell(line)
    for line in table.notes:
        note(line, "yellow")
    cast("PartitionedTable", table.X).book.progress = _showing_depth
    return table


@contextmanager
def _showing_depth() -> Iterator[Callable[[str], None]]:
    with busy("Growing") as display:
        yield lambda doing: display and display.update(display.task_ids[0], description=doing)


def check_fits(data: str) -> None:
    """Stops before reading a table that evidently cannot fit in memory."""
    if data == "-" or (limit := _memory_of_process()) is None:
        return
    if os.path.isfile(data) and os.path.getsize(data) * _MOST_COMPRESSION < limit:
        return
    from fasttree.io import estimate_memory

    if (needed := estimate_memory(data) * _FIT_FACTOR) > limit:
        raise ValueError(
            f"{data} needs at least {needed / 1e9:,.1f} GB of memory, and there are "
            f"{limit / 1e9:,.1f} GB; work in partitions with --memory-limit SIZE, or on a Dask "
            "cluster with --scheduler ADDRESS"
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
