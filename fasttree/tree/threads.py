"""Threads over kernels that release the GIL."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 512  # each has its own buffers, so a mistyped `n_jobs` would fill the memory
CELLS_PER_THREAD = 100_000  # below this, starting a thread costs more than it saves


class _Local(threading.local):
    stops: tuple[threading.Event, ...] = ()  # of the calls of `run_all` that this thread works for


_local = _Local()


def thread_count(n_jobs: int | None, n_cells: int) -> int:
    """How many threads to use. A negative `n_jobs` counts back from all cores, as in joblib."""
    if n_jobs is None:
        return 1 if n_cells < 2 * CELLS_PER_THREAD else min(n_cores(), n_cells // CELLS_PER_THREAD)
    return min(n_jobs, MAX_THREADS) if n_jobs > 0 else max(1, n_cores() + 1 + n_jobs)


def n_cores() -> int:
    """The cores that this process may use. Workers of joblib and Dask set OMP_NUM_THREADS."""
    from joblib import cpu_count  # it knows of CPU quotas and of LOKY_MAX_CPU_COUNT

    cores, allowed = int(cpu_count()), os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(allowed))) if allowed.isdecimal() else cores


def run_all(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """`function` of each item, in order. An error or Ctrl-C stops the rest at their next step."""
    if n_threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    stop = threading.Event()
    outer_stops = _local.stops
    waiting = iter(range(len(items)))  # taking from it is atomic
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def work() -> None:
        _local.stops = (*outer_stops, stop)
        try:
            for index in waiting:
                checkpoint()
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            _local.stops = outer_stops

    # The caller works too, so the others start on other cores. Threads that outlived the call
    # would hang a forked child.
    others: list[threading.Thread] = []
    try:
        with suppress(RuntimeError):  # no room for another thread; fewer give the same result
            for _ in range(min(n_threads, len(items)) - 1):
                others.append(threading.Thread(target=work, name="fasttree"))
                others[-1].start()  # after it is listed, since Ctrl-C can arrive in here
        work()
        _join(others)
    finally:
        stop.set()
        _join(others)
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]


def _join(threads: Sequence[threading.Thread]) -> None:
    for thread in threads:
        if thread.is_alive():  # one that never started cannot be joined
            thread.join()


def run_branching(steps: Sequence[Callable[[Item], list[Item]]], first: Item) -> None:
    """Works off a stack to which each item may add more, with one thread for each of `steps`."""
    stack = [first]
    if len(steps) == 1:
        while stack:
            stack += steps[0](stack.pop())
        return
    changed = threading.Condition()
    n_unfinished = 1

    def work(step: Callable[[Item], list[Item]]) -> None:
        nonlocal n_unfinished
        while True:
            with changed:
                while n_unfinished and not stack:
                    changed.wait(0.05)
                    checkpoint()
                if not stack:
                    return
                item = stack.pop()
            more = step(item)
            with changed:
                stack.extend(more)
                n_unfinished += len(more) - 1
                changed.notify_all()

    run_all(work, steps, len(steps))


def checkpoint() -> None:
    """Ends work whose result nobody waits for any more. Long jobs call it between steps."""
    for stop in _local.stops:
        if stop.is_set():
            raise CancelledError
