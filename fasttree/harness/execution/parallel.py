"""Where the splits run: in turn, on threads, in joblib's processes or on a cluster."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

from fasttree.harness.execution.cluster import run_on_cluster
from fasttree.harness.execution.learners import NativeLearner
from fasttree.harness.execution.trial import Outcome, Trial
from fasttree.harness.wording import BASELINE
from fasttree.splits.split import Split
from fasttree.tree.requests import LazyRequest
from fasttree.tree.threads import run_all

Results = list[tuple[list[Outcome], Any]]  # for each trial, its outcomes and its model of all rows


def run_in_memory(
    trials: Sequence[Trial],
    splits: Sequence[Split],
    n_jobs: int | None,
    refit: bool,
    advance: Callable[[], None],
    meanwhile: Callable[[], object],
) -> Results:
    """Runs each trial on each split and, with `refit`, fits it on all rows too.

    Our own estimators release the GIL and share their prepared data, so they get threads. Others
    may be neither safe nor quick on threads, so they run in turn unless joblib is asked for.
    `meanwhile` is work that may share the threads. It may be called any number of times, or never.
    """
    backend, configured_jobs = _joblib_settings()
    client = cluster_client()
    from_cluster = None if client is None else run_on_cluster(client, trials, splits, advance)
    n_jobs = configured_jobs if n_jobs is None else n_jobs
    results = []
    for index, trial in enumerate(trials):
        learner = trial.learner
        is_native = isinstance(learner, NativeLearner)
        shares_threads = is_native and (backend is None or getattr(backend, "uses_threads", False))
        pool = learner.threads(n_jobs, len(splits)) if is_native else nullcontext(1)  # type: ignore[attr-defined]
        with pool as n_threads:
            if from_cluster is not None:
                outcomes = from_cluster[index]
            elif shares_threads or n_jobs is None or n_jobs == 1:
                n_shared = n_threads if shares_threads else 1
                outcomes = _on_threads(trial, splits, n_shared, advance, meanwhile)
            else:
                outcomes = _through_joblib(trial, splits, n_jobs, advance)
            model = _fit_all_rows(trial, n_threads) if refit else None
        if refit and trial.name != BASELINE:
            advance()
        results.append((outcomes, model))
    return results


def run_on_partitions(
    trials: Sequence[Trial],
    splits: Sequence[Split],
    n_jobs: int | None,
    refit: bool,
    advance: Callable[[], None],
    meanwhile: Callable[[], object],
) -> Results:
    """The single trees of all splits share their passes. A forest's trees do that anyway."""
    learners: list[Any] = [trial.learner for trial in trials]
    sharing = {t.name: own for t, own in zip(trials, learners, strict=True) if not own.is_forest}

    def requests() -> Iterator[LazyRequest]:
        """Each plan is dropped at once: together they might hold the rows of all splits."""
        for name, learner in sharing.items():
            for split in splits:
                yield from learner.requests(split.train())
            if refit and name != BASELINE:
                yield from learner.requests(None)

    grown = learners[0].prepared.table.grow_in_waves(requests())
    for learner in sharing.values():
        learner.take_trees_from(grown)
    results = [
        (_on_threads(trial, splits, 1, advance, meanwhile), refit and _fit_all_rows(trial, 1))
        for trial in trials
    ]
    # Whichever fit first needs a wave waits for it, so they share their time evenly.
    timed = [own for t, (own, _) in zip(trials[:-1], results, strict=False) if t.name in sharing]
    seconds = [outcome.fit_seconds for outcomes in timed for outcome in outcomes]
    for outcomes in timed:
        outcomes[:] = [replace(each, fit_seconds=sum(seconds) / len(seconds)) for each in outcomes]
    return [(outcomes, model if refit else None) for outcomes, model in results]


def cluster_client() -> Any:
    """The Dask client whose workers are to run the splits, if there is one."""
    return getattr(_joblib_settings()[0], "client", None)


def _joblib_settings() -> tuple[Any, int | None]:
    """The backend and the number of jobs that an enclosing `joblib.parallel_config` names."""
    if "joblib" not in sys.modules:
        return None, None
    import joblib

    with joblib.parallel_config() as settings:
        backend, n_jobs = settings["backend"], settings["n_jobs"]
    is_named = hasattr(backend, "effective_n_jobs")
    return backend if is_named else None, n_jobs if isinstance(n_jobs, int) else None


def _fit_all_rows(trial: Trial, n_threads: int) -> Any:
    if trial.name == BASELINE:  # it runs on a blank table, so its model would not take `X`
        return None
    with trial.blaming(None):
        return trial.learner.fit(None, n_threads).model


def _on_threads(
    trial: Trial,
    splits: Sequence[Split],
    n_threads: int,
    advance: Callable[[], None],
    meanwhile: Callable[[], object],
) -> list[Outcome]:
    # A forest is large, so all threads grow the trees of one, and it goes before the next comes.
    is_forest = isinstance(trial.learner, NativeLearner) and trial.learner.is_forest
    own_threads = n_threads if is_forest else max(1, n_threads // len(splits))

    def run(number: int) -> Outcome:
        outcome = trial.run(splits[number], number, own_threads)
        advance()
        return outcome

    jobs: list[Callable[[], Any]] = [meanwhile, *(partial(run, i) for i in range(len(splits)))]
    return run_all(call, jobs, 1 if is_forest else n_threads)[1:]


def _through_joblib(
    trial: Trial, splits: Sequence[Split], n_jobs: int, advance: Callable[[], None]
) -> list[Outcome]:
    from joblib import Parallel, delayed

    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # some backends, such as "multiprocessing", give all results at the end
        parallel = Parallel(n_jobs)
    outcomes = []
    jobs = (delayed(_in_worker)(trial, split, i, os.getpid()) for i, split in enumerate(splits))
    for outcome, caught in parallel(jobs):
        for message, category in caught:
            warnings.warn(message, category, stacklevel=1)
        outcomes.append(outcome)
        advance()
    return outcomes


def _in_worker(trial: Trial, split: Split, number: int, caller: int) -> tuple[Outcome, list[Any]]:
    """Another process hands its warnings back: it would print them itself, for each split."""
    with nullcontext([]) if os.getpid() == caller else warnings.catch_warnings(record=True) as seen:
        return trial.run(split, number, 1), [(str(each.message), each.category) for each in seen]
