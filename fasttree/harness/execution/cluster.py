"""Splits on a Dask cluster."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from fasttree.harness.execution.trial import AlgorithmError, Outcome, Trial
from fasttree.partitioned.clusters import wait_for_worker
from fasttree.splits.split import Split

_Place = tuple[int, int]  # which trial, and which split


def run_on_cluster(
    client: Any, trials: Sequence[Trial], splits: Sequence[Split], advance: Callable[[], None]
) -> list[list[Outcome]]:
    """Each trial's outcome on each split.

    joblib's Dask backend would scatter the data, and what is scattered is lost with the worker that
    holds it. As the result of a task, it is fetched once by each worker and can be made again.
    """
    from distributed import KilledWorker, as_completed

    wait_for_worker(client)

    def submit(task: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(task, *arguments, pure=False)

    shared = submit(SharedData(trials))
    outcomes: dict[_Place, Outcome] = {}

    def run(places: Sequence[_Place]) -> None:
        futures = {}
        try:
            for which, number in places:
                task = SplitTask(which, splits[number], number)
                futures[submit(task, shared)] = which, number
            for future in as_completed(futures, loop=client.loop):
                outcomes[futures[future]] = future.result()
                advance()
        finally:
            _release(futures)

    places = list(product(range(len(trials)), range(len(splits))))
    try:
        with suppress(KilledWorker):
            run(places)
        # Dask blames all that waited on a worker when it died. Alone, only the culprit fails.
        for which, number in [place for place in places if place not in outcomes]:
            try:
                run([(which, number)])
            except KilledWorker as error:
                failure = trials[which].failure(number, "it ended every worker that ran it")
                raise AlgorithmError(failure) from error
    finally:
        _release([shared])
    return [[outcomes[i, j] for j in range(len(splits))] for i in range(len(trials))]


def _release(futures: Iterable[Any]) -> None:
    """Not `cancel`: Dask announces that to every client, and one that is connecting then fails."""
    for future in futures:
        future.release()


class SharedData:
    """Trials that share their data, as one object that Dask does not look into.

    They are unpickled only inside a task, where a missing module is an ordinary error. In Dask's
    own unpickling it would fail on the scheduler, or leave the task waiting for ever.
    """

    def __init__(self, trials: Sequence[Trial] | bytes) -> None:
        self._trials, self._unpickling = trials, threading.Lock()

    def __call__(self) -> "SharedData":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        trials = self._trials
        return SharedData, (trials if isinstance(trials, bytes) else cloudpickle.dumps(trials),)

    def trial(self, which: int) -> Trial:
        with self._unpickling:
            if isinstance(self._trials, bytes):
                try:
                    self._trials = list(pickle.loads(self._trials))
                except (ImportError, AttributeError) as error:
                    raise AlgorithmError(
                        f"the cluster's workers cannot load an algorithm or a metric: {error}; "
                        "install the same code on them"
                    ) from None
            return self._trials[which]


class SplitTask:
    def __init__(self, which: int, split: Split, number: int) -> None:
        self.which, self.split, self.number = which, split, number
        self.__name__ = f"fasttree_split_of_{which}"  # Dask learns durations by name

    def __call__(self, shared: SharedData) -> Outcome:
        return shared.trial(self.which).run(self.split, self.number, n_threads=1)
