"""The Dask clusters on which a table is held in partitions, or whole splits are run."""

from contextlib import AbstractContextManager, suppress
from typing import Any

from fasttree._extras import require
from fasttree._wording import option
from fasttree.harness.execution.cluster import on_cluster
from fasttree.partitioned.clusters import MIN_LIMIT, local_cluster, remote_cluster
from fasttree.tree.threads import thread_count


def cluster_within(memory_limit: str, n_jobs: int | None) -> AbstractContextManager[Any]:
    """A local cluster for partitions, within a size such as "3GB"."""
    with suppress(ValueError, OverflowError):
        if (n_bytes := require("dask.utils", "dask").parse_bytes(memory_limit)) >= MIN_LIMIT:
            return local_cluster(n_bytes, thread_count(n_jobs or -1, 0))
    raise ValueError(
        f"{option('memory_limit')} is a size of at least {MIN_LIMIT / 1e9:g}GB, such as 3GB, "
        f"not {memory_limit!r}"
    )


def cluster_at(scheduler: str, is_partitioned: bool) -> AbstractContextManager[Any]:
    """A running cluster, for partitions or else for whole splits of a table in memory."""
    return remote_cluster(scheduler) if is_partitioned else on_cluster(scheduler)
