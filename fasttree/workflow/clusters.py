"""The Dask clusters on which a table is held in partitions, or whole splits are run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from fasttree._extras import require
from fasttree._wording import option
from fasttree.partitioned.clusters import MIN_LIMIT, connect, local_cluster, wait_for_worker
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


@contextmanager
def cluster_at(scheduler: str, is_partitioned: bool) -> Iterator[None]:
    """A running cluster, for partitions or else for whole splits of a table in memory."""
    with connect(scheduler, is_current=is_partitioned) as client:
        wait_for_worker(client)
        import joblib

        with nullcontext() if is_partitioned else joblib.parallel_config("dask", client=client):
            yield
