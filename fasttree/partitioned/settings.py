"""Choices that change the time, the memory and the bytes sent, never the tree."""

from fasttree.partitioned.loading import CellStore

MIN_GATHER_CELLS = 1 << 20  # a round takes longer than growing a node of this size
GATHER_SHARE = 0.1  # of a worker thread's memory; growing takes about three times the cells
GROWING_ROW_BYTES = 24  # the target, the weight and the row's index
UNKNOWN_MEMORY = 4e9

# A node with up to this many unresolved rows fetches their values. They weigh about as much as a
# histogram or two, and save further rounds of slices.
FETCH_ROWS = 8192
MAX_BINS = 255  # with the bin for missing values, a cell's bin takes one byte


def gather_rows(store: CellStore) -> int:
    """A node of up to this many rows is finished on one worker."""
    import dask

    rows = dask.config.get("fasttree.gather-rows", None)
    if rows is not None and (not isinstance(rows, int) or rows < 1):
        raise ValueError(f"fasttree.gather-rows must be a whole number from 1, not {rows!r}")
    return rows or _fitting_rows(store)


def _fitting_rows(store: CellStore) -> int:
    """What fits one worker thread, but small enough for each thread to get two nodes or more."""
    threads = [memory or UNKNOWN_MEMORY for memory in store.tasks.thread_memory() or [None]]
    memory, n_threads = min(threads), len(threads)
    fitting = int(memory * GATHER_SHARE / (store.row_bytes + GROWING_ROW_BYTES))
    shared = max(store.n_rows // (2 * n_threads), MIN_GATHER_CELLS // len(store.columns))
    return max(1, min(fitting, shared))
