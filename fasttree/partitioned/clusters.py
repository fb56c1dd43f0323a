"""Starting a cluster on this machine within a memory limit, or joining one that is running."""

import logging
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

from fasttree._extras import require
from fasttree.partitioned.room import LIMIT_SETTING
from fasttree.tree.threads import n_cores

MIN_LIMIT = 1_000_000_000  # for one worker: its imports, and a partition a few times over
CONNECT_SECONDS = 10
_WORKERS_SHARE = (
    2 / 3
)  # of the limit. They may need it while they read, before the driver needs any
# Later a worker holds its imports, its stored arrays and a gathered node. The rest is the driver's.
_IMPORTS_BYTES, _HELD_SHARE = 200_000_000, 0.55

_SETTINGS = {
    # `Stored` sends large arrays to disk. Dask would spill those files again, and a worker that it
    # paused would wait for ever for its memory to fall.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.transfer.message-bytes-limit": "16MB",
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.work-stealing": False,  # each partition has its home
    # Dask has glibc give back all freed memory at once, and paging it in again doubles the time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
}


@contextmanager
def local_cluster(memory_limit: int, n_threads: int | None = None) -> Iterator[Any]:
    """The current client of worker processes on loopback. Their spill folder is removed after."""
    distributed = require("distributed", "dask")
    import dask

    n_workers = max(1, min(n_threads or n_cores(), memory_limit // MIN_LIMIT))
    worker_limit = int(memory_limit * _WORKERS_SHARE / n_workers)
    worker_bytes = min(worker_limit, _IMPORTS_BYTES + int(_HELD_SHARE * worker_limit))
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fasttree-spill-"))
        own = {
            "temporary-directory": folder,
            LIMIT_SETTING: memory_limit - n_workers * worker_bytes,
        }
        stack.enter_context(dask.config.set(_SETTINGS | own))
        with _blocking_ctrl_c():
            cluster = distributed.LocalCluster(
                n_workers=n_workers,
                threads_per_worker=1,
                memory_limit=worker_limit,
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(distributed.Client(cluster))


@contextmanager
def _blocking_ctrl_c() -> Iterator[None]:
    """Workers that start meanwhile never hear Ctrl-C, and so print no traceback: we end them."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def connect(address: str, is_current: bool) -> Any:
    """A client of the scheduler at `address`."""
    distributed = require("distributed", "dask")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=is_current)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from error


def wait_for_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise OSError(f"the Dask scheduler at {client.scheduler.address} has no workers") from None
