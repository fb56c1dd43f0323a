"""Splits on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any

from fasttree._extras import require
from fasttree.harness.execution.trial import AlgorithmError, Outcome, Trial
from fasttree.harness.resampling.splits import Split

_Place = tuple[int, int]  # which trial, and which split

_CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Evaluations inside the block run on the workers of the Dask scheduler at `address`."""
    distributed = require("distributed", "dask")
    import joblib

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask", client=client):
        yield


def run_on_cluster(
    backend: Any, trials: Sequence[Trial], splits: Sequence[Split], advance: Callable[[], None]
) -> list[list[Outcome]]:
    """Works through the client of joblib's Dask backend.

    The backend itself would scatter the data, and what is scattered is lost with the worker that
    holds it. As the result of a task, it is fetched once by each worker and can be made again.
    """
    from distributed import KilledWorker, as_completed

    client = backend.client
    backend.effective_n_jobs(-1)  # waits for a first worker, but not for ever

    def submit(task: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(task, *arguments, pure=False, **backend.submit_kwargs)

    parcel = submit(_Parcel(trials))
    outcomes: dict[_Place, Outcome] = {}

    def run(places: Sequence[_Place]) -> None:
        futures = {}
        try:
            for which, number in places:
                errand = _Errand(which, splits[number], number)
                futures[submit(errand, parcel)] = which, number
            for future in as_completed(futures, loop=client.loop):
                outcomes[futures[future]] = future.result()
                advance()
        finally:
            _release(futures)

    places = list(product(range(len(trials)), range(len(splits))))
    try:
        with backend.retrieval_context():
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
        _release([parcel])
    return [[outcomes[i, j] for j in range(len(splits))] for i in range(len(trials))]


def _release(futures: Iterable[Any]) -> None:
    """Not `cancel`: Dask announces that to every client, and one that is connecting then fails."""
    for future in futures:
        future.release()


class _Parcel:
    """Trials that share their data, as one object that Dask does not look into."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials

    def __call__(self) -> "_Parcel":
        return self


class _Errand:
    def __init__(self, which: int, split: Split, number: int) -> None:
        self.which, self.split, self.number = which, split, number
        self.__name__ = f"fasttree_split_of_{which}"  # Dask learns durations by name

    def __call__(self, parcel: _Parcel) -> Outcome:
        return parcel.trials[self.which].run(self.split, self.number, n_threads=1)
