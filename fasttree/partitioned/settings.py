"""Choices that change the time, the memory and the bytes sent, never the tree."""

from dataclasses import dataclass

from fasttree.partitioned.loading import Store

MIN_GATHER_CELLS = 1 << 20  # a round takes longer than growing a node of this size
GATHER_SHARE = 0.1  # of a worker thread's memory; growing takes about three times the cells
GROWING_ROW_BYTES = 24  # the target, the weight and the row's index
UNKNOWN_MEMORY = 4e9


@dataclass(frozen=True)
class Settings:
    """Dask's configuration overrides each, as in `fasttree.gather-rows`."""

    gather_rows: int  # a node of up to this many rows is finished on one worker
    fetch_rows: int  # a node with up to this many unresolved rows fetches their values
    max_bins: int

    @classmethod
    def of(cls, store: Store) -> "Settings":
        import dask

        # 8,192 rows weigh about as much as a histogram or two, and save further rounds of slices.
        defaults = {"gather-rows": _gather_rows(store), "fetch-rows": 8192, "max-bins": 255}
        chosen = {key: dask.config.get(f"fasttree.{key}", value) for key, value in defaults.items()}
        for key, value in chosen.items():
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"fasttree.{key} must be a whole number from 1, not {value!r}")
        return cls(*chosen.values())


def _gather_rows(store: Store) -> int:
    """What fits one worker thread, but small enough for each thread to get two nodes or more."""
    threads = [memory or UNKNOWN_MEMORY for memory in store.tasks.thread_memory() or [None]]
    memory, n_threads = min(threads), len(threads)
    fitting = int(memory * GATHER_SHARE / (store.row_bytes + GROWING_ROW_BYTES))
    shared = max(store.n_rows // (2 * n_threads), MIN_GATHER_CELLS // len(store.columns))
    return max(1, min(fitting, shared))
