"""Where a command's table lives: in memory, or in partitions on a Dask cluster."""

import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import click

from fasttree.cli.flags import usage_errors
from fasttree.cli.screen import note
from fasttree.io import Table


def start_cluster(
    cluster: dict[str, str],
    n_jobs: int | None,
    paths: list[str | None],
    in_memory_flags: Mapping[str, Any],
    sends_splits: bool = False,
) -> bool:
    """Whether the tables at `paths` are read in partitions. A cluster lasts as long as the command.

    `in_memory_flags` maps the flags that do not work there to their values. With `sends_splits`,
    --scheduler runs whole splits of a table that is in memory.
    """
    if not cluster:
        return False
    if len(cluster) > 1:
        raise click.UsageError("--memory-limit and --scheduler exclude each other")
    cause = "--memory-limit" if "memory_limit" in cluster else "--scheduler"
    is_partitioned = "memory_limit" in cluster or not sends_splits
    if is_partitioned and (used := [flag for flag, value in in_memory_flags.items() if value]):
        raise click.UsageError(f"{used[0]} does not work on the partitions of {cause}")
    if is_partitioned and "-" in paths:
        raise click.UsageError("workers cannot read standard input: name a folder, glob or file")

    from fasttree.workflow.clusters import cluster_at, cluster_within

    workers: AbstractContextManager[object]
    if "scheduler" in cluster:
        workers = cluster_at(cluster["scheduler"], is_partitioned)
    else:
        with usage_errors():
            workers = cluster_within(cluster["memory_limit"], n_jobs)
    # After Ctrl-C, it would print the tracebacks of the waits that Dask abandons.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    click.get_current_context().with_resource(workers)
    return is_partitioned


def tell_read(table: Table, tell: Callable[[str], None] = note) -> None:
    """`tell` what was read, and note what was left out or decided."""
    for line in table.describe():
        tell(line)
    for line in table.notes:
        note(line, "yellow")
